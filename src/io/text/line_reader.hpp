#pragma once

#include "io/text/fields.hpp"
#include "io/text/plain_line.hpp"
#include "io/text/text_file.hpp"

#include <functional>

namespace talus::io {

/// Gives the lines that begin inside a range of bytes, holding a bounded chunk at a time.
///
/// Given a `delimiter`, a line goes on for as long as one of its fields is inside quotes.
class LineReader {
public:
  /// If the range's first line is `inside_quotes`, it belongs to an earlier reader.
  LineReader(const TextFile& file, Range bytes, std::string delimiter = {},
             bool inside_quotes = false);

  /// False after the last line. `line` has no line end, and lasts until the next call.
  bool next(std::string_view& line);

  /// Takes the next line only if it is in memory and plain, and then cuts it into `fields`.
  bool next_plain(std::string_view delimiter, std::span<std::string_view> fields) {
    if (offset_ >= end_ || unread_.empty())
      return false;
    const char* after = split_plain_line(unread_.data(), delimiter, fields);
    if (after == nullptr)
      return false;
    latest_line_ = ++lines_;
    offset_ += after - unread_.data();
    unread_.remove_prefix(after - unread_.data());
    return true;
  }

  /// The line ends passed so far.
  std::int64_t lines() const { return lines_; }
  /// On which of those lines, from 1, the last one given or refused began.
  std::int64_t latest_line() const { return latest_line_; }
  /// Where the next line begins.
  std::int64_t offset() const { return offset_; }
  /// Whether it has met a line end inside quotes.
  bool has_joined() const { return has_joined_; }

private:
  bool refill();
  /// Where the line that goes on at `from` ends, in `unread_`.
  std::size_t end_of_line(std::size_t from);
  std::size_t end_of_quotes(std::size_t length);
  void consume(std::size_t length);

  const TextFile& file_;
  std::string delimiter_;
  std::int64_t offset_;
  std::int64_t end_;
  std::int64_t lines_ = 0;
  std::int64_t latest_line_ = 0;
  bool may_have_quotes_ = false;
  bool has_joined_ = false;
  std::vector<char> buffer_;
  std::string_view unread_;
};

/// Calls `visit(line, position)` for the lines of the file's head until it returns false, and
/// returns the position after the last one visited. On this rank alone.
TextPosition scan_head(const TextFile& file,
                       const std::function<bool(std::string_view, TextPosition)>& visit,
                       const std::string& delimiter = {});

/// Cuts the text from `start` on into a part for each host thread of each rank, in that order,
/// and calls `parse(thread, reader)` on each. If any throws a LineError, every rank throws an
/// Error about the earliest such line. If quotes turn out to hold line ends, it cuts again and
/// repeats the calls. Collective.
void parse_in_parallel(const Communicator& comm, const TextFile& file, TextPosition start,
                       const std::function<void(int, LineReader&)>& parse,
                       const std::string& delimiter = {});

} // namespace talus::io
