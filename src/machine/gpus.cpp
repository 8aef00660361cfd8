#include "machine/gpus.hpp"

#include <talus/core/error.hpp>

#include <Kokkos_Macros.hpp>
#include <fmt/format.h>

#ifdef KOKKOS_ENABLE_CUDA
#include <cuda_runtime_api.h>
#endif

#include <algorithm>
#include <limits>
#include <tuple>

namespace talus::detail {
namespace {

/// A GPU that hwloc does not know is equally far from everything.
std::int64_t distance_to(const Topology& topology, int domain, const VisibleGpu& gpu) {
  const auto known = std::ranges::find(topology.gpus, gpu.bus_id, &Gpu::bus_id);
  const auto home = known == topology.gpus.end()
                        ? topology.domains.end()
                        : std::ranges::find(topology.domains, known->domain, &Domain::id);
  return home == topology.domains.end()
             ? std::numeric_limits<int>::max()
             : topology.distances[domain][home - topology.domains.begin()];
}

} // namespace

// Kokkos cannot list devices before it starts, and aborts where it finds none. So this is the one
// place that calls a vendor's runtime.
std::vector<VisibleGpu> visible_gpus() {
  std::vector<VisibleGpu> gpus;
#ifdef KOKKOS_ENABLE_CUDA
  const auto require = [](cudaError_t status) {
    if (status != cudaSuccess)
      throw Error(fmt::format(
          "this Talus is built for CUDA {}.{}, but finds no usable GPU ({}); ask for one, as with "
          "srun --gpus-per-task=1, check CUDA_VISIBLE_DEVICES and the driver, or use a CPU build",
          CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, cudaGetErrorString(status)));
  };
  int count = 0;
  require(cudaGetDeviceCount(&count));
  require(count > 0 ? cudaSuccess : cudaErrorNoDevice);
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp facts{};
    require(cudaGetDeviceProperties(&facts, device));
    gpus.push_back({facts.name,
                    fmt::format("{:04x}:{:02x}:{:02x}.0", facts.pciDomainID, facts.pciBusID,
                                facts.pciDeviceID),
                    10 * facts.major + facts.minor});
  }
#endif
  return gpus;
}

int compiled_capability() {
#ifdef __CUDA_ARCH_LIST__
  return std::min({__CUDA_ARCH_LIST__}) / 10;
#else
  return 0;
#endif
}

std::string check_capability(const VisibleGpu& gpu, int compiled) {
  if (compiled == 0 || compiled == gpu.capability)
    return {};
  std::string message = fmt::format(
      "this Talus is built for compute capability {}.{}, but the {} has {}.{}; rebuild Kokkos and "
      "Talus for it, with the matching Kokkos_ARCH option or Spack's cuda_arch={}",
      compiled / 10, compiled % 10, gpu.name, gpu.capability / 10, gpu.capability % 10,
      gpu.capability);
  // Kokkos 4 lets the driver translate older code.
  if (compiled > gpu.capability || (KOKKOS_VERSION < 40000 && compiled / 10 != gpu.capability / 10))
    throw Error(message);
  return message;
}

std::vector<int> assign_gpus(const Topology& topology, std::span<const VisibleGpu> gpus,
                             std::span<const int> domains) {
  std::vector<int> chosen(domains.size(), -1);
  std::vector<int> loads(gpus.size());
  for (std::size_t placed = 0; placed < domains.size(); ++placed) {
    std::tuple<int, std::int64_t, int, int> best{std::numeric_limits<int>::max(), 0, 0, 0};
    for (int rank = 0; rank < std::ssize(domains); ++rank)
      for (int gpu = 0; chosen[rank] < 0 && gpu < std::ssize(gpus); ++gpu)
        best = std::min(best,
                        {loads[gpu], distance_to(topology, domains[rank], gpus[gpu]), rank, gpu});
    const auto [load, distance, rank, gpu] = best;
    chosen[rank] = gpu;
    ++loads[gpu];
  }
  return chosen;
}

} // namespace talus::detail
