#pragma once

#include "io/bytes/output_file.hpp"
#include "io/tensors/tensor.hpp"

#include <variant>

namespace talus::io {

/// What a safetensors file of Talus holds, and in which version of its layout.
struct FileFormat {
  const char* name;
  int version;
};

/// Whether a new file must pass a reader's checks before it replaces the old one.
enum class ReadBack : std::uint8_t { no, yes };

/// A file, or a string that every rank gets.
using TensorTarget = std::variant<Destination, std::string*>;

/// Writes a safetensors file to which each rank contributes its part of every tensor. The file
/// appears whole or not at all. Collective.
void write_tensor_file(const Communicator& comm, const TensorTarget& target, FileFormat format,
                       std::vector<TensorPart> parts, Metadata metadata,
                       ReadBack read_back = ReadBack::no);

/// What a tensor file of Talus's says that it is, even if it is damaged. Otherwise empty.
std::string format_named_in(const Descriptor& file);

class TensorFile {
public:
  /// Refuses a file of another format or a newer version, and one that is damaged. Collective.
  TensorFile(const Communicator& comm, const std::string& path, FileFormat format);
  /// The same, for a file that all ranks have open.
  TensorFile(const Communicator& comm, Descriptor file, FileFormat format);

  /// The same, for the `bytes` of a file, which all ranks have.
  static TensorFile of_bytes(const Communicator& comm, std::string_view bytes, FileFormat format);

  /// Reads and checks the header alone. Collective.
  static Metadata metadata_of(const Communicator& comm, const std::string& path, FileFormat format);

  // The rest is local, and throws an Error if the file lacks what is asked for.
  const std::string& name() const { return file_.name(); }
  const Metadata& metadata() const { return metadata_; }
  bool has(const std::string& name) const { return tensors_.contains(name); }
  const TensorInfo& info(const std::string& name) const;
  std::vector<TensorInfo> infos() const;

  /// Reads consecutive elements of a tensor that must have this type and shape.
  template <class T>
  void read(const std::string& name, const std::vector<std::int64_t>& shape, std::int64_t first,
            std::span<T> values) const {
    read_bytes({name, dtype_of<T>(), shape}, first, std::as_writable_bytes(values));
  }

  [[noreturn]] void fail_as_damaged(std::string_view cause) const;

private:
  struct Located {
    TensorInfo info;
    std::int64_t offset = 0;
  };

  explicit TensorFile(Descriptor file) : file_(std::move(file)) {}
  void read_header(FileFormat format);
  Checksum checksum_of_share(const Communicator& comm) const;
  void read_bytes(const TensorInfo& expected, std::int64_t first, std::span<std::byte> bytes) const;

  Descriptor file_;
  Metadata metadata_;
  std::map<std::string, Located> tensors_;
};

} // namespace talus::io
