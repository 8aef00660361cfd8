#pragma once

#include "core/files/file.hpp"
#include "core/files/tensor.hpp"

#include <functional>

namespace talus::io {

/// What a safetensors file of Talus holds, and in which version of its layout.
struct FileFormat {
  const char* name;
  int version;
};

/// A file starts with the length of its JSON header, in so many bytes.
inline constexpr std::int64_t header_length_bytes = 8;

/// What a tensor file of Talus's says that it is, even if it is damaged. Otherwise empty.
std::string format_named_in(const Descriptor& file);

/// One process's view of a safetensors file. It throws an Error if that lacks what is asked for.
class TensorReader {
public:
  /// Refuses a file of another format or a newer version, and one that is damaged.
  TensorReader(Descriptor file, FileFormat format);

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

protected:
  explicit TensorReader(Descriptor file) : file_(std::move(file)) {}
  void read_header(FileFormat format);
  /// Visits one of so many even `shares` of each tensor, a piece at a time.
  void read_share(int own, int shares, const std::function<void(const TensorPart&)>& visit) const;
  void require_checksum(const std::string& found);

private:
  struct Located {
    TensorInfo info;
    std::int64_t offset = 0;
  };

  void read_bytes(const TensorInfo& expected, std::int64_t first, std::span<std::byte> bytes) const;

  Descriptor file_;
  Metadata metadata_;
  std::map<std::string, Located> tensors_;
};

} // namespace talus::io
