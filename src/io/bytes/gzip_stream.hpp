#pragma once

#include "core/files/file.hpp"
#include "core/files/paths.hpp"
#include "io/bytes/byte_stream.hpp"

#include <zlib.h>

#include <fcntl.h>
#include <unistd.h>

#include <memory>

namespace talus::io {

/// A file or a pipe that is unpacked as it is read, if it is gzipped. "-" is standard input.
class GzipStream final : public ByteStream {
public:
  explicit GzipStream(const std::string& path) : ByteStream(path), file_(nullptr, gzclose) {
    if (!is_stream(path))
      open_input(path); // for its messages
    file_.reset(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"));
    if (!file_)
      fail("cannot read it");
    gzbuffer(file_.get(), 1U << 17);
  }

  std::string read_up_to(std::size_t count) override {
    std::string bytes(count, '\0');
    bytes.resize(gzfread(bytes.data(), 1, count, file_.get()));
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_ERRNO)
      fail("cannot read it");
    if (code != Z_OK)
      fail(code == Z_BUF_ERROR ? "the file is truncated" : "the file is damaged");
    return bytes;
  }

  void skip(std::int64_t bytes) { gzseek(file_.get(), bytes, SEEK_CUR); }

private:
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

} // namespace talus::io
