#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

// Files as one rank sees them. Failures throw an Error that names the path and the cause, on this
// rank alone, so call these under Communicator::agree.
namespace talus::detail {

class Descriptor {
public:
  Descriptor() = default;
  /// Opens `path` with the flags of open(2). Messages speak of `shown_name`.
  Descriptor(const std::filesystem::path& path, int flags, std::string shown_name);
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  static Descriptor standard_output();

  const std::string& name() const { return name_; }
  std::int64_t size() const;

  /// The first `count` bytes, or all if there are fewer.
  std::string head(std::int64_t count) const;
  /// Fills all of `bytes`. Several threads may read at once.
  void read_at(std::int64_t offset, std::span<std::byte> bytes) const;
  void write_at(std::int64_t offset, std::span<const std::byte> bytes) const;
  void write(std::string_view text) const;
  /// Waits until what was written is on the disk.
  void flush() const;

private:
  int number_ = -1;
  std::string name_;
};

/// Whether `path` is a device, a pipe, or "-" for standard input or output.
bool is_stream(const std::string& path);

bool is_folder(const std::string& path);

/// Opens a regular file for reading.
Descriptor open_input(const std::string& path);

/// A file that appears whole or not at all: it is written under a temporary name, and takes the
/// place of `path` on `commit`. A stream is written directly.
class OutputFile {
public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const Descriptor& descriptor() const { return descriptor_; }
  /// Empty if the output is written directly.
  const std::filesystem::path& temporary_path() const { return temporary_; }
  void commit();

private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  Descriptor descriptor_;
};

/// Removes the temporary files that killed writers of `path` have left.
void remove_abandoned_outputs(const std::string& path);

/// Throws unless a regular file can be put at `path`. Leaves nothing behind.
void require_replaceable(const std::string& path);

/// Whether writing to `output` would destroy the regular file, present or future, at `other`.
bool same_file(const std::string& output, const std::string& other);

} // namespace talus::detail
