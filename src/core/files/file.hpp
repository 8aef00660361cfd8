#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

// Files as one rank sees them. Failures throw an Error that names the path and the cause, on this
// rank alone, so call these under Communicator::agree.
namespace talus::io {

enum class LockResult : std::uint8_t { acquired, busy, unsupported };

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
  /// A file without a path, which holds a copy of `bytes`.
  static Descriptor in_memory(std::string_view bytes);

  const std::string& name() const { return name_; }
  std::int64_t size() const;
  bool is_terminal() const;
  /// Whether `path` still leads to this file.
  bool is_at(const std::filesystem::path& path) const;

  /// The first `count` bytes, or all if there are fewer.
  std::string head(std::int64_t count) const;
  /// Fills all of `bytes`. Several threads may read at once.
  void read_at(std::int64_t offset, std::span<std::byte> bytes) const;
  void write_at(std::int64_t offset, std::span<const std::byte> bytes) const;
  void write(std::string_view text) const;
  /// Waits until what was written is on the disk.
  void flush() const;
  /// After `flush`: makes this node read from the disk or the server, and not from its memory.
  void drop_cached_pages() const;

  /// Tries to take the file's lock, which lasts until this is closed or its process has ended.
  /// It hinders no reading or writing. The file must be open for writing.
  LockResult try_lock() const;

private:
  int number_ = -1;
  std::string name_;
};

/// Throws "NAME: cannot ACTION: ...", with the text of the `errno` value `code`.
[[noreturn]] void fail_on_file(std::string_view name, std::string_view action, int code);

/// Opens the regular file that is at `path` now, whatever this node has cached, for reading.
Descriptor open_input(const std::string& path, const std::string& shown_name);

inline Descriptor open_input(const std::string& path) {
  return open_input(path, path);
}

} // namespace talus::io
