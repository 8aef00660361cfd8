#pragma once

#include <talus/core/views.hpp>

#include <span>

namespace talus::collectives {

/// Room for messages in the backend's memory, and the kernels that take them from there. Each call
/// waits for its work, and must come from the thread that started Kokkos.
class DeviceInbox {
public:
  DeviceInbox(const ExecutionSpace& space, std::size_t bytes);

  std::byte* data() const { return reinterpret_cast<std::byte*>(memory_.data()); }
  std::size_t size() const { return memory_.size(); }

  void add(std::span<std::byte> to, const std::byte* from, int scalar_bytes) const;
  void copy(std::span<std::byte> to, const std::byte* from) const;

private:
  ExecutionSpace space_;
  Vector<char> memory_;
};

} // namespace talus::collectives
