#include "io/text_file.hpp"

#include "core/host_threads.hpp"

#include <talus/core/error.hpp>

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <numeric>
#include <optional>

namespace talus::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t chunk_bytes = std::int64_t{1} << 17;

void require_text(const std::string& path, std::string_view head) {
  constexpr auto utf16 = "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`";
  constexpr std::array<std::pair<std::string_view, const char*>, 4> signatures{{
      {"\x1f\x8b", "compressed; unpack it with `gunzip`"},
      {"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
      {"\xff\xfe", utf16},
      {"\xfe\xff", utf16},
  }};
  for (const auto& [signature, advice] : signatures)
    if (head.starts_with(signature))
      throw Error(fmt::format("{}: the file is {}", path, advice));
  if (head.find('\0') != std::string_view::npos)
    throw Error(
        fmt::format("{}: the file has NUL bytes, so it is compressed, binary, or not UTF-8", path));
}

} // namespace

TextFile::TextFile(const std::string& path)
    : descriptor_(open_input(path)), size_(descriptor_.size()) {
  std::string head(std::min(size_, chunk_bytes), '\0');
  descriptor_.read_at(0, std::as_writable_bytes(std::span(head)));
  require_text(path, std::string_view(head).substr(0, 512));
  if (constexpr auto mark = "\xef\xbb\xbf"sv; head.starts_with(mark))
    start_.offset = std::ssize(mark);
  if (head.find('\n') == std::string::npos && head.find('\r') != std::string::npos)
    line_end_ = '\r';
}

void TextFile::fail(std::int64_t line, std::string_view cause) const {
  throw Error(fmt::format("{}:{}: {}", path(), line, cause));
}

LineReader::LineReader(const TextFile& file, Range bytes)
    : file_(file), offset_(bytes.begin), end_(bytes.end) {
  if (offset_ <= file.start().offset || offset_ >= end_)
    return;
  // The line that holds the byte before the range belongs to an earlier reader.
  for (--offset_; offset_ < end_ && refill(); unread_ = {}) {
    const std::size_t length = unread_.find(file.line_end());
    if (length != std::string_view::npos) {
      offset_ += static_cast<std::int64_t>(length) + 1;
      unread_.remove_prefix(length + 1);
      return;
    }
    offset_ += std::ssize(unread_);
  }
}

bool LineReader::refill() {
  const std::size_t kept = unread_.size();
  const std::int64_t from = offset_ + std::ssize(unread_);
  const auto count = static_cast<std::size_t>(std::min(chunk_bytes, file_.size() - from));
  if (count == 0)
    return false;
  if (kept > 0)
    std::memmove(buffer_.data(), unread_.data(), kept);
  buffer_.resize(kept + count);
  file_.descriptor().read_at(from, std::as_writable_bytes(std::span(buffer_).subspan(kept)));
  unread_ = {buffer_.data(), buffer_.size()};
  return true;
}

bool LineReader::next(std::string_view& line) {
  if (offset_ >= end_)
    return false;
  ++lines_;
  std::size_t length = unread_.find(file_.line_end());
  while (length == std::string_view::npos && std::ssize(unread_) <= longest_line && refill())
    length = unread_.find(file_.line_end());
  line = unread_.substr(0, length);
  if (std::ssize(line) > longest_line)
    throw LineError(fmt::format("the line is longer than {} bytes", longest_line));
  const std::size_t consumed = std::min(line.size() + 1, unread_.size());
  unread_.remove_prefix(consumed);
  offset_ += static_cast<std::int64_t>(consumed);
  while (line.ends_with('\r'))
    line.remove_suffix(1);
  return true;
}

TextPosition scan_head(const TextFile& file,
                       const std::function<bool(std::string_view, TextPosition)>& visit) {
  LineReader reader(file, {file.start().offset, file.size()});
  TextPosition position = file.start();
  try {
    std::string_view line;
    for (bool more = true; more && reader.next(line);) {
      more = visit(line, position);
      position = {reader.offset(), reader.lines()};
    }
  } catch (const LineError& error) {
    file.fail(reader.lines(), error.what());
  }
  return position;
}

void parse_in_parallel(const Communicator& comm, const TextFile& file, TextPosition start,
                       const std::function<void(int, LineReader&)>& parse) {
  const int threads = host_threads();
  const Range own = comm.share(file.size() - start.offset);
  std::vector<std::int64_t> lines(threads);
  std::vector<std::optional<std::string>> faults(threads);
  comm.agree([&] {
    run_on_host("talus::io::parse", threads, [&](int thread) {
      const Range part = share(own.size(), thread, threads);
      const std::int64_t base = start.offset + own.begin;
      LineReader reader(file, {base + part.begin, base + part.end});
      try {
        parse(thread, reader);
      } catch (const LineError& error) {
        faults[thread] = error.what();
      }
      lines[thread] = reader.lines();
    });
  });

  // Every part before the first faulty one was read to its end, so its line count is exact.
  std::int64_t line = start.lines_before + comm.sum_before(std::reduce(lines.begin(), lines.end()));
  comm.agree([&] {
    for (int thread = 0; thread < threads; ++thread) {
      line += lines[thread];
      if (const auto& fault = faults[thread])
        file.fail(line, *fault);
    }
  });
}

} // namespace talus::detail
