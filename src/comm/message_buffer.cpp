#include "comm/message_buffer.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::comm {

std::span<std::byte> MessageBuffer::attach(std::span<std::byte> device) {
  device_ = device;
  if (staged_ && host_.size() < device.size())
    host_ = allocate<PinnedVector<char>>("talus::comm::staging", device.size() + device.size() / 8);
  return bytes();
}

std::span<std::byte> MessageBuffer::bytes() const {
  return staged_ ? std::as_writable_bytes(std::span(host_.data(), device_.size())) : device_;
}

Vector<char> MessageBuffer::device_part(Range part) const {
  KOKKOS_EXPECTS(part.begin >= 0 && part.size() >= 0);
  return Vector<char>(reinterpret_cast<char*>(device_.data()) + part.begin, part.size());
}

PinnedVector<char> MessageBuffer::host_part(Range part) const {
  return PinnedVector<char>(host_.data() + part.begin, part.size());
}

void MessageBuffer::start_download(Range part) const {
  if (staged_ && part.size() > 0)
    Kokkos::deep_copy(side_, host_part(part), device_part(part));
}

void MessageBuffer::finish_download() const {
  if (staged_)
    fence(side_);
}

void MessageBuffer::download() const {
  start_download({0, std::ssize(device_)});
  finish_download();
}

void MessageBuffer::upload(Range part) const {
  if (!staged_ || part.size() == 0)
    return;
  Kokkos::deep_copy(side_, device_part(part), host_part(part));
  fence(side_);
}

MessagePath device_message_path(const char* setting, bool reported) {
  const std::string_view word = setting == nullptr ? "" : setting;
  if (!word.empty() && word != "0" && word != "1")
    throw OptionError(fmt::format("TALUS_GPU_AWARE_MPI must be 0 or 1, but is '{}'", word));
  const bool direct = word.empty() ? reported : word == "1";
  return direct ? MessagePath::direct : MessagePath::staged;
}

} // namespace talus::comm
