#include "io/text/text_stream.hpp"

#include "io/bytes/gzip_stream.hpp"
#include "io/text/foreign_files.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <iconv.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace talus::io {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t piece_bytes = std::size_t{1} << 18;
constexpr std::size_t telling_bytes = 512;

/// Empty for UTF-8. iconv reads the order of the bytes from the mark.
std::string encoding_by_mark(std::string_view head) {
  if (head.starts_with("\xff\xfe\0\0"sv) || head.starts_with("\0\0\xfe\xff"sv))
    return "UTF-32";
  return head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff") ? "UTF-16" : "";
}

} // namespace

bool is_plain_text(const std::string& path, const std::string& encoding) {
  if (!encoding.empty() || is_stream(path) || is_folder(path))
    return false;
  const std::string head = open_input(path).head(4);
  return !head.starts_with("\x1f\x8b") && encoding_by_mark(head).empty();
}

struct TextStream::Impl {
  Impl(const std::string& path, const std::string& given) : path(path), bytes(path) {
    undecoded = bytes.read_up_to(telling_bytes);
    encoding = given.empty() ? encoding_by_mark(undecoded) : given;
    if (encoding.empty())
      return;
    iconv_t opened = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
      throw OptionError(
          fmt::format("the encoding '{}' is unknown; `iconv -l` lists them", encoding));
    decoder.reset(opened);
  }

  std::string decode() {
    const std::string more = bytes.read_up_to(piece_bytes);
    undecoded += more;
    if (!decoder)
      return std::exchange(undecoded, {});
    std::string text(4 * undecoded.size(), '\0');
    char* from = undecoded.data();
    char* to = text.data();
    std::size_t left = undecoded.size();
    std::size_t room = text.size();
    const bool failed = iconv(decoder.get(), &from, &left, &to, &room) == SIZE_MAX;
    if (failed &&
        (errno != EINVAL || more.empty())) // EINVAL: a character goes on in the next piece
      bytes.fail(fmt::format("the text is truncated, or is not {}; see `.encoding`", encoding));
    undecoded.erase(0, undecoded.size() - left);
    text.resize(text.size() - room);
    return text;
  }

  std::string path;
  GzipStream bytes;
  std::string encoding;
  std::unique_ptr<void, int (*)(iconv_t)> decoder{nullptr, iconv_close};
  std::string undecoded;
  bool started = false;
};

TextStream::TextStream(const std::string& path, const std::string& encoding)
    : impl_(std::make_unique<Impl>(path, encoding)) {}

TextStream::~TextStream() = default;

std::string TextStream::read() {
  std::string text = impl_->decode();
  if (!std::exchange(impl_->started, true)) {
    require_text(impl_->path, text);
    if (text.starts_with(byte_order_mark))
      text.erase(0, byte_order_mark.size());
  }
  return text;
}

} // namespace talus::io
