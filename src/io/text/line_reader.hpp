#pragma once

#include "io/text/fields.hpp"
#include "io/text/plain_line.hpp"
#include "io/text/text_file.hpp"

#include <algorithm>
#include <functional>

namespace talus::io {

/// Gives the lines that begin inside a range of bytes, holding a bounded chunk at a time.
///
/// Given a delimiter, a line goes on for as long as one of its fields is inside quotes.
class LineReader {
public:
  /// If the range's first line is `inside_quotes`, it belongs to an earlier reader.
  LineReader(const TextFile& file, Range bytes, Syntax syntax = {}, bool inside_quotes = false);

  /// False after the last line. `line` has no line end, and lasts until the next call.
  bool next(std::string_view& line);

  /// Takes up to `most` lines that are in memory, for as long as `split(line, count)` returns the
  /// start of the next one, and not null. Returns their count.
  template <class Split>
  std::size_t take_lines(std::size_t most, Split split) {
    const char* at = unread_.data();
    const char* const end = at + std::clamp<std::int64_t>(end_ - offset_, 0, std::ssize(unread_));
    std::size_t count = 0;
    for (const char* next = at; count < most && at < end && (next = split(at, count)); ++count)
      at = next;
    latest_line_ = lines_ += static_cast<std::int64_t>(count);
    offset_ += at - unread_.data();
    unread_.remove_prefix(at - unread_.data());
    return count;
  }

  /// Makes an earlier one of those the latest line, since it has a fault.
  void step_back(std::size_t lines) { latest_line_ -= static_cast<std::int64_t>(lines); }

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
  Syntax syntax_;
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
                       const std::function<bool(std::string_view, TextPosition)>& visit);

/// Cuts the text from `start` on into a part for each host thread of each rank, in that order,
/// and calls `parse(thread, reader)` on each. If any throws a LineError, every rank throws an
/// Error about the earliest such line. If quotes turn out to hold line ends, it cuts again and
/// repeats the calls. Returns whether they do. Collective.
bool parse_in_parallel(const Communicator& comm, const TextFile& file, TextPosition start,
                       const std::function<void(int, LineReader&)>& parse,
                       const Syntax& syntax = {});

} // namespace talus::io
