#pragma once

#include <talus/core/error.hpp>

#include <string>
#include <utility>

namespace talus::io {

class ByteStream {
public:
  /// `name` is for messages.
  explicit ByteStream(std::string name) : name_(std::move(name)) {}
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// Fewer only at the end.
  virtual std::string read_up_to(std::size_t count) = 0;
  std::string read(std::size_t count) {
    std::string bytes = read_up_to(count);
    if (bytes.size() < count)
      fail("the file is truncated: it has fewer values than its header declares");
    return bytes;
  }

  [[noreturn]] void fail(const std::string& cause) const { throw Error(name_ + ": " + cause); }

private:
  std::string name_;
};

} // namespace talus::io
