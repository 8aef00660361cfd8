#pragma once

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "core/util/range.hpp"

#include <span>

namespace talus::comm {

/// What MPI is given for some of the backend's memory: that memory itself or, where messages are
/// staged, a pinned copy. Copies use the side queue, so they overlap kernels that are running, and
/// those must not touch the same memory. Unless staged, nothing here calls Kokkos.
class MessageBuffer {
public:
  MessageBuffer(const ExecutionSpace& side, bool staged) : side_(side), staged_(staged) {}
  explicit MessageBuffer(const BackendTraits& traits)
      : MessageBuffer(traits.side, traits.staged()) {}

  /// Stands for `count` elements from now on, and returns `bytes()`.
  template <class T>
  std::span<std::byte> attach(T* device, std::size_t count) {
    return attach(std::as_writable_bytes(std::span(device, count)));
  }
  std::span<std::byte> attach(std::span<std::byte> device);

  /// For MPI.
  std::span<std::byte> bytes() const;

  /// How many bytes it can stage without allocating.
  std::size_t capacity() const { return host_.size(); }

  /// `part` counts bytes.
  void start_download(Range part) const;
  void finish_download() const;
  /// Before a send.
  void download() const;

  /// After a receive. Waits for the copy.
  void upload(Range part) const;
  void upload() const { upload({0, std::ssize(device_)}); }

private:
  Vector<char> device_part(Range part) const;
  PinnedVector<char> host_part(Range part) const;

  ExecutionSpace side_;
  bool staged_;
  std::span<std::byte> device_;
  PinnedVector<char> host_;
};

/// `setting` is the value of TALUS_GPU_AWARE_MPI, or null, and overrides what MPI has `reported`.
/// Throws an OptionError on this rank alone.
MessagePath device_message_path(const char* setting, bool reported);

} // namespace talus::comm
