#include "collectives/transport/device_inbox.hpp"

#include "core/kokkos/spans.hpp"

namespace talus::collectives {
namespace {

template <class Scalar>
struct AddSpan {
  Scalar* to;
  const Scalar* from;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t i = begin; i < end; ++i)
      to[i] += from[i];
  }
};

template <class Scalar>
void launch_addition(const ExecutionSpace& space, std::span<std::byte> to, const std::byte* from) {
  constexpr std::int64_t span_length = 4096;
  for_each_span(
      "talus::ring::add", space, std::ssize(to) / std::int64_t{sizeof(Scalar)}, {span_length},
      AddSpan<Scalar>{reinterpret_cast<Scalar*>(to.data()), reinterpret_cast<const Scalar*>(from)});
}

} // namespace

DeviceInbox::DeviceInbox(const ExecutionSpace& space, std::size_t bytes)
    : space_(space), memory_(allocate<Vector<char>>(space, "talus::ring::inbox", bytes)) {}

void DeviceInbox::add(std::span<std::byte> to, const std::byte* from, int scalar_bytes) const {
  (scalar_bytes == sizeof(float) ? launch_addition<float> : launch_addition<double>)(space_, to,
                                                                                     from);
  fence(space_);
}

void DeviceInbox::copy(std::span<std::byte> to, const std::byte* from) const {
  Kokkos::deep_copy(space_, Vector<char>(reinterpret_cast<char*>(to.data()), to.size()),
                    Vector<const char>(reinterpret_cast<const char*>(from), to.size()));
  fence(space_);
}

} // namespace talus::collectives
