#pragma once

#include <memory>
#include <string>

// Text that must be read from its start. On this rank alone.
namespace talus::io {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Whether `path` is a regular file whose bytes are its text.
bool is_plain_text(const std::string& path, const std::string& encoding);

/// A file or a pipe as UTF-8 without a byte order mark: unpacked and decoded, if need be.
class TextStream {
public:
  /// "-" is standard input. An empty `encoding` goes by the byte order mark.
  TextStream(const std::string& path, const std::string& encoding);
  TextStream(const TextStream&) = delete;
  TextStream& operator=(const TextStream&) = delete;
  ~TextStream();

  /// The next piece, or nothing at the end.
  std::string read();

private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

} // namespace talus::io
