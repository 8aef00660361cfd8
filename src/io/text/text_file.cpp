#include "io/text/text_file.hpp"

#include "core/util/require.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/text/foreign_files.hpp"
#include "io/text/line_reader.hpp"
#include "io/text/text_stream.hpp"

#include <fmt/format.h>

namespace talus::io {

TextFile::TextFile(const Communicator& comm, const std::string& path, const TextOptions& options,
                   const std::vector<std::string>& more_paths)
    : path_(path), options_(options) {
  std::int64_t plain = 0;
  comm.on_root([&] {
    require_not_negative("the lines to skip", options.skip_lines.value_or(0));
    require_between("the first index", options.first_index.value_or(0), 0, 1);
    if (options.delimiter.find_first_of("\"\r\n") != std::string::npos)
      throw OptionError("the delimiter cannot hold a quote or a line end");
    plain = more_paths.empty() && is_plain_text(path, options.encoding) ? 1 : 0;
  });
  if (comm.sum(plain) > 0) {
    descriptor_ = open_on_all_ranks(comm, path, path);
    comm.agree([&] {
      size_ = descriptor_.size();
      const std::string head = descriptor_.head(512);
      require_text(path, head);
      start_.offset = head.starts_with(byte_order_mark) ? std::ssize(byte_order_mark) : 0;
    });
  } else {
    std::vector paths{path};
    paths.insert(paths.end(), more_paths.begin(), more_paths.end());
    TextSpool& spool = spool_.emplace(comm, paths, options.encoding);
    size_ = spool.size();
    spool.settle(comm, head_bytes + overhang, [&](int rank) {
      const Range own = share(size_, rank, comm.size());
      return Range{own.begin - 1, own.end + overhang};
    });
  }
  comm.agree([&] {
    if (options.skip_lines > 0)
      start_ = scan_head(*this, [&](std::string_view, TextPosition at) {
        return at.lines_before + 1 < options.skip_lines;
      });
    else
      take_separator_line();
  });
}

void TextFile::take_separator_line() {
  constexpr std::string_view key = "sep=";
  std::string first(std::min<std::int64_t>(size_ - start_.offset, 8), ' ');
  read_at(start_.offset, first);
  std::erase(first, '"');
  if (first.find_first_of("\r\n") != key.size() + 1 || !fold_case(first).starts_with(key))
    return;
  if (options_.delimiter.empty())
    options_.delimiter = first.substr(key.size(), 1);
  start_ = scan_head(*this, [](std::string_view, TextPosition) { return false; });
}

void TextFile::read_raw(std::int64_t offset, std::span<char> bytes) const {
  if (spool_)
    spool_->read_at(offset, bytes);
  else
    descriptor_.read_at(offset, std::as_writable_bytes(bytes));
}

void TextFile::read_at(std::int64_t offset, std::span<char> bytes) const {
  read_raw(offset, bytes);
  const std::string_view text(bytes.data(), bytes.size());
  for (std::size_t at = text.find('\r'); at != std::string_view::npos;
       at = text.find('\r', at + 1)) {
    char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (at + 1 == text.size() && offset + std::ssize(text) < size_)
      read_raw(offset + std::ssize(text), {&next, 1});
    if (next != '\n')
      bytes[at] = '\n';
  }
}

std::string TextFile::where(std::int64_t line) const {
  TextSpool::PlacedPart holder{{path_}};
  for (const TextSpool::PlacedPart& part : parts())
    if (part.lines_before < line)
      holder = part;
  return fmt::format("{}:{}", holder.path, line - holder.lines_before);
}

void TextFile::fail(std::int64_t line, std::string_view cause) const {
  throw Error(fmt::format("{}: {}", where(line), cause));
}

} // namespace talus::io
