#include "io/text/line_reader.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "io/text/text_stream.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <numeric>
#include <utility>

namespace talus::io {
namespace {

constexpr std::int64_t chunk_bytes = std::int64_t{1} << 17;

/// Whether a range of lines ends inside quotes: if it starts outside them, and if inside.
using QuoteEffect = std::array<bool, 2>;

QuoteEffect quote_effect(const TextFile& file, Range bytes, const Syntax& syntax) {
  QuoteEffect effect{false, true};
  try {
    LineReader reader(file, bytes);
    for (std::string_view line; reader.next(line);)
      for (bool& inside : effect)
        inside = ends_inside_quotes(line, syntax, inside);
  } catch (const LineError&) {
    return effect; // parsing will meet the same fault
  }
  return effect;
}

/// Whether each of this rank's `parts` starts inside quotes. Collective.
std::vector<bool> find_open_quotes(const Communicator& comm, const TextFile& file,
                                   const std::vector<Range>& parts, const Syntax& syntax) {
  std::vector<QuoteEffect> effects(parts.size());
  comm.agree([&] {
    run_on_host("talus::io::follow_quotes", static_cast<int>(parts.size()),
                [&](int part) { effects[part] = quote_effect(file, parts[part], syntax); });
  });
  const auto then = [](QuoteEffect first, QuoteEffect second) {
    return QuoteEffect{second[first[0] ? 1 : 0], second[first[1] ? 1 : 0]};
  };
  constexpr QuoteEffect none{false, true};
  const auto ranks = comm.allgather(std::accumulate(effects.begin(), effects.end(), none, then));
  QuoteEffect so_far = std::accumulate(ranks.begin(), ranks.begin() + comm.rank(), none, then);
  std::vector<bool> inside;
  inside.reserve(effects.size());
  for (const QuoteEffect effect : effects)
    inside.push_back(std::exchange(so_far, then(so_far, effect))[0]);
  return inside;
}

} // namespace

LineReader::LineReader(const TextFile& file, Range bytes, Syntax syntax, bool inside_quotes)
    : file_(file), syntax_(std::move(syntax)), offset_(bytes.begin), end_(bytes.end) {
  if (offset_ <= file.start().offset || offset_ >= end_)
    return;
  // The line that holds the byte before the range belongs to an earlier reader.
  for (--offset_; offset_ < end_ && refill(); unread_ = {}) {
    if (const std::size_t length = unread_.find('\n'); length != std::string_view::npos) {
      consume(length);
      break;
    }
    offset_ += std::ssize(unread_);
  }
  while (inside_quotes && offset_ < end_) {
    const std::size_t length = end_of_line(0);
    inside_quotes = ends_inside_quotes(unread_.substr(0, length), syntax_, true);
    consume(length);
  }
}

bool LineReader::refill() {
  const std::size_t kept = unread_.size();
  const std::int64_t from = offset_ + std::ssize(unread_);
  const auto count = static_cast<std::size_t>(std::min(chunk_bytes, file_.size() - from));
  if (count == 0)
    return false;
  if (kept > 0 && unread_.data() != buffer_.data())
    std::memmove(buffer_.data(), unread_.data(), kept);
  buffer_.resize(kept + count + plain_line_padding);
  file_.read_at(from, std::span(buffer_).subspan(kept, count));
  std::fill_n(&buffer_[kept + count], plain_line_padding, 0);
  unread_ = {buffer_.data(), kept + count};
  may_have_quotes_ = !syntax_.delimiter.empty() && unread_.find('"') != std::string_view::npos;
  return true;
}

std::size_t LineReader::end_of_line(std::size_t from) {
  std::size_t end = unread_.find('\n', from);
  while (end == std::string_view::npos && std::ssize(unread_) <= longest_line) {
    from = std::max(from, unread_.size());
    if (!refill())
      break;
    end = unread_.find('\n', from);
  }
  return std::min(end, unread_.size());
}

std::size_t LineReader::end_of_quotes(std::size_t length) {
  has_joined_ = true;
  for (bool inside = true; inside; ++lines_) {
    if (length >= unread_.size() || std::cmp_greater(length, longest_line))
      throw LineError("a quote is not closed");
    const std::size_t from = length + 1;
    length = end_of_line(from);
    inside = ends_inside_quotes(unread_.substr(from, length - from), syntax_, true);
  }
  return length;
}

void LineReader::consume(std::size_t length) {
  const std::size_t count = std::min(length + 1, unread_.size());
  unread_.remove_prefix(count);
  offset_ += static_cast<std::int64_t>(count);
}

bool LineReader::next(std::string_view& line) {
  if (offset_ >= end_)
    return false;
  latest_line_ = ++lines_;
  std::size_t length = end_of_line(0);
  if (may_have_quotes_ && ends_inside_quotes(unread_.substr(0, length), syntax_, false))
    length = end_of_quotes(length);
  if (std::cmp_greater(length, longest_line))
    throw LineError(fmt::format("the line is longer than {} bytes", longest_line));
  line = unread_.substr(0, length);
  consume(length);
  if (line.ends_with('\r'))
    line.remove_suffix(1);
  if (line.starts_with(byte_order_mark)) // where files were joined
    line.remove_prefix(byte_order_mark.size());
  return true;
}

TextPosition scan_head(const TextFile& file,
                       const std::function<bool(std::string_view, TextPosition)>& visit) {
  const TextPosition start = file.start();
  LineReader reader(file, {start.offset, std::min(file.size(), TextFile::head_bytes)});
  TextPosition position = start;
  try {
    std::string_view line;
    for (bool more = true; more && reader.next(line);) {
      more = visit(line, position);
      position = {reader.offset(), start.lines_before + reader.lines()};
    }
  } catch (const LineError& error) {
    file.fail(start.lines_before + reader.latest_line(), error.what());
  }
  return position;
}

bool parse_in_parallel(const Communicator& comm, const TextFile& file, TextPosition start,
                       const std::function<void(int, LineReader&)>& parse, const Syntax& syntax) {
  const ProfilingRegion region("talus::io::parse");
  const int threads = host_threads();
  const Range own = comm.share(file.size());
  std::vector<Range> parts;
  for (int thread = 0; thread < threads; ++thread) {
    const Range part = share(own.size(), thread, threads);
    parts.push_back({std::max(start.offset, own.begin + part.begin), own.begin + part.end});
  }
  struct Outcome {
    std::int64_t lines = 0; ///< up to the fault, if there is one
    std::optional<std::string> fault = std::nullopt;
    bool has_joined = false;
  };
  std::vector<Outcome> outcomes(threads);
  const auto parse_parts = [&](const std::vector<bool>& inside_quotes) {
    comm.agree([&] {
      run_on_host("talus::io::parse", threads, [&](int thread) {
        LineReader reader(file, parts[thread], syntax, inside_quotes[thread]);
        try {
          parse(thread, reader);
          outcomes[thread] = {reader.lines(), std::nullopt, reader.has_joined()};
        } catch (const LineError& error) {
          outcomes[thread] = {reader.latest_line(), error.what(), reader.has_joined()};
        }
      });
    });
  };
  parse_parts(std::vector<bool>(threads));
  const bool has_joined = comm.sum(std::ranges::count(outcomes, true, &Outcome::has_joined)) > 0;
  if (has_joined) {
    const std::vector<bool> inside_quotes = find_open_quotes(comm, file, parts, syntax);
    if (comm.sum(std::ranges::count(inside_quotes, true)) > 0)
      parse_parts(inside_quotes);
  }

  // Every part before the first faulty one was read to its end, so its line count is exact.
  std::int64_t own_lines = 0;
  for (const Outcome& outcome : outcomes)
    own_lines += outcome.lines;
  std::int64_t line = start.lines_before + comm.sum_before(own_lines);
  comm.agree([&] {
    for (const Outcome& outcome : outcomes) {
      line += outcome.lines;
      if (outcome.fault)
        file.fail(line, *outcome.fault);
    }
  });
  return has_joined;
}

} // namespace talus::io
