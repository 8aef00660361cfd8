#pragma once

#include "core/files/tensor_reader.hpp"
#include "io/bytes/output_file.hpp"
#include "io/tensors/checksum.hpp"

#include <variant>

namespace talus::io {

/// Whether a new file must pass a reader's checks before it replaces the old one.
enum class ReadBack : std::uint8_t { no, yes };

/// A file, or a string that every rank gets.
using TensorTarget = std::variant<Destination, std::string*>;

/// Writes a safetensors file to which each rank contributes its part of every tensor. The file
/// appears whole or not at all. Collective.
void write_tensor_file(const Communicator& comm, const TensorTarget& target, FileFormat format,
                       std::vector<TensorPart> parts, Metadata metadata,
                       ReadBack read_back = ReadBack::no);

/// A file that all ranks read, and check together.
class TensorFile : public TensorReader {
public:
  /// Refuses a file of another format or a newer version, and one that is damaged. Collective.
  TensorFile(const Communicator& comm, const std::string& path, FileFormat format);
  /// The same, for a file that all ranks have open.
  TensorFile(const Communicator& comm, Descriptor file, FileFormat format);

  /// The same, for the `bytes` of a file, which all ranks have.
  static TensorFile of_bytes(const Communicator& comm, std::string_view bytes, FileFormat format);

  /// Reads and checks the header alone. Collective.
  static Metadata metadata_of(const Communicator& comm, const std::string& path, FileFormat format);

private:
  explicit TensorFile(Descriptor file) : TensorReader(std::move(file)) {}
};

} // namespace talus::io
