#pragma once

#include "comm/communicator.hpp"
#include "io/file.hpp"

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace talus::detail {

/// A fault in the line that was read last. Whoever knows the line's number adds file and line.
class LineError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The start of a line.
struct TextPosition {
  std::int64_t offset = 0;
  std::int64_t lines_before = 0;
};

/// UTF-8 text with any kind of line end. Refuses, by name, what is plainly something else.
class TextFile {
public:
  explicit TextFile(const std::string& path);

  const std::string& path() const { return descriptor_.name(); }
  const Descriptor& descriptor() const { return descriptor_; }
  std::int64_t size() const { return size_; }
  char line_end() const { return line_end_; }
  /// Just after the byte order mark, if there is one.
  TextPosition start() const { return start_; }

  /// Throws an Error about the 1-based `line`.
  [[noreturn]] void fail(std::int64_t line, std::string_view cause) const;

private:
  Descriptor descriptor_;
  std::int64_t size_;
  char line_end_ = '\n';
  TextPosition start_;
};

/// Gives the lines that begin inside a range of bytes, holding a bounded chunk at a time.
class LineReader {
public:
  static constexpr std::int64_t longest_line = std::int64_t{1} << 20;

  LineReader(const TextFile& file, Range bytes);

  /// False after the last line. `line` has no line end, and lasts until the next call.
  bool next(std::string_view& line);

  /// The lines given so far, counting one that was refused as too long.
  std::int64_t lines() const { return lines_; }
  /// Where the next line begins.
  std::int64_t offset() const { return offset_; }

private:
  bool refill();

  const TextFile& file_;
  std::int64_t offset_;
  std::int64_t end_;
  std::int64_t lines_ = 0;
  std::vector<char> buffer_;
  std::string_view unread_;
};

/// Calls `visit(line, position)` for the lines from the top of the file until it returns false,
/// and returns the position after the last one visited. On this rank alone.
TextPosition scan_head(const TextFile& file,
                       const std::function<bool(std::string_view, TextPosition)>& visit);

/// Cuts the text from `start` on into a part for each host thread of each rank, in that order,
/// and calls `parse(thread, reader)` on each. If any throws a LineError, every rank throws an
/// Error about the earliest such line. Collective.
void parse_in_parallel(const Communicator& comm, const TextFile& file, TextPosition start,
                       const std::function<void(int, LineReader&)>& parse);

} // namespace talus::detail
