#include "machine/gpus.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/util/backoff.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <sstream>
#include <tuple>

namespace talus::machine {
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

[[maybe_unused]] Error no_device(std::string_view backend, std::string_view cause,
                                 std::string_view variable) {
  return Error(
      fmt::format("this Talus is built for {}, but finds no usable GPU ({}); ask for one, "
                  "as with srun --gpus-per-node=1, check {} and the driver, or use a CPU build",
                  backend, cause, variable));
}

/// Reads a list of devices as Kokkos does, and returns its length.
int count_chosen(int devices, std::string_view variable, const char* value) {
  std::istringstream list(value);
  std::vector<int> chosen;
  for (int device = 0; list >> device; list.ignore())
    chosen.push_back(device);
  if (chosen.empty() || std::ranges::min(chosen) < 0 || std::ranges::max(chosen) >= devices)
    throw Error(fmt::format("{} is '{}', but this rank has {} {} to choose from, numbered from 0",
                            variable, value, devices, devices == 1 ? "GPU" : "GPUs"));
  return static_cast<int>(chosen.size());
}

template <class Properties>
std::string bus_id_of(const Properties& facts) {
  return fmt::format("{:04x}:{:02x}:{:02x}.0", facts.pciDomainID, facts.pciBusID,
                     facts.pciDeviceID);
}

#ifdef KOKKOS_ENABLE_SYCL
/// Whether Kokkos would count `device`. If it was built for no architecture, it counts all.
bool suits_kokkos([[maybe_unused]] const sycl::device& device) {
#if defined(KOKKOS_ARCH_INTEL_GPU)
  return device.is_gpu() && device.get_backend() == sycl::backend::ext_oneapi_level_zero;
#elif defined(KOKKOS_IMPL_ARCH_NVIDIA_GPU)
  return device.is_gpu() && device.get_backend() == sycl::backend::ext_oneapi_cuda;
#elif defined(KOKKOS_ARCH_AMD_GPU)
  return device.is_gpu() && device.get_backend() == sycl::backend::ext_oneapi_hip;
#else
  return true;
#endif
}

/// Several platforms may list the same GPU, so only that of the first one counts.
std::vector<VisibleGpu> best_of(const std::vector<sycl::device>& devices) {
  const auto gpu =
      std::ranges::find_if(devices, [](const sycl::device& one) { return one.is_gpu(); });
  const sycl::device& first = gpu != devices.end() ? *gpu : devices.front();
  std::vector<VisibleGpu> gpus;
  for (int number = 0; number < std::ssize(devices); ++number) {
    const sycl::device& device = devices[number];
    if (device.get_platform() != first.get_platform() || device.is_gpu() != first.is_gpu())
      continue;
    const std::string name = device.get_info<sycl::info::device::name>();
    if (!device.has(sycl::aspect::fp64))
      throw no_device("SYCL", name + " has no double precision", "ONEAPI_DEVICE_SELECTOR");
    gpus.push_back({name,
                    device.has(sycl::aspect::ext_intel_pci_address)
                        ? device.get_info<sycl::ext::intel::info::device::pci_address>()
                        : "",
                    0, number});
  }
  return gpus;
}
#endif

} // namespace

// Kokkos can neither list devices before it starts, nor tell whether a queue is idle, and it aborts
// where it finds no device. So this is the one file that calls a vendor's runtime.
std::vector<VisibleGpu> visible_gpus() {
  std::vector<VisibleGpu> gpus;
  int count = 0;
#if defined(KOKKOS_ENABLE_CUDA)
  const auto require = [](cudaError_t status) {
    if (status != cudaSuccess)
      throw no_device(fmt::format("CUDA {}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10),
                      cudaGetErrorString(status), "CUDA_VISIBLE_DEVICES");
  };
  require(cudaGetDeviceCount(&count));
  require(count > 0 ? cudaSuccess : cudaErrorNoDevice);
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp facts{};
    require(cudaGetDeviceProperties(&facts, device));
    gpus.push_back({facts.name, bus_id_of(facts), 10 * facts.major + facts.minor, device});
  }
#elif defined(KOKKOS_ENABLE_HIP)
  const auto require = [](hipError_t status) {
    if (status != hipSuccess)
      throw no_device("HIP", hipGetErrorString(status), "ROCR_VISIBLE_DEVICES");
  };
  require(hipGetDeviceCount(&count));
  require(count > 0 ? hipSuccess : hipErrorNoDevice);
  for (int device = 0; device < count; ++device) {
    hipDeviceProp_t facts{};
    require(hipGetDeviceProperties(&facts, device));
    gpus.push_back({facts.name, bus_id_of(facts), 0, device});
  }
#elif defined(KOKKOS_ENABLE_SYCL)
  std::vector<sycl::device> devices = sycl::device::get_devices();
  std::erase_if(devices, std::not_fn(suits_kokkos));
  if (devices.empty())
    throw no_device("SYCL", "the runtime lists none", "ONEAPI_DEVICE_SELECTOR");
  gpus = best_of(devices);
  count = static_cast<int>(devices.size());
#endif
  if (!host_backend)
    check_device_choice(count, std::getenv("KOKKOS_VISIBLE_DEVICES"),
                        std::getenv("KOKKOS_DEVICE_ID"));
  return gpus;
}

void check_device_choice(int devices, const char* visible, const char* id) {
  if (visible != nullptr)
    devices = count_chosen(devices, "KOKKOS_VISIBLE_DEVICES", visible);
  if (id != nullptr)
    count_chosen(devices, "KOKKOS_DEVICE_ID", id);
}

std::string unasked_cpu_device([[maybe_unused]] const ExecutionSpace& space) {
#ifdef KOKKOS_ENABLE_SYCL
  if (space.sycl_queue().get_device().is_cpu() && std::getenv("ONEAPI_DEVICE_SELECTOR") == nullptr)
    return "SYCL has chosen the processor as its device, which is slow; set "
           "ONEAPI_DEVICE_SELECTOR='*:gpu' for a GPU, or use a CPU build";
#endif
  return {};
}

void poll_while_busy([[maybe_unused]] const ExecutionSpace& space,
                     const std::function<void()>& poll) {
#if defined(KOKKOS_ENABLE_CUDA)
  const auto busy = [&] { return cudaStreamQuery(space.cuda_stream()) == cudaErrorNotReady; };
#elif defined(KOKKOS_ENABLE_HIP)
  const auto busy = [&] { return hipStreamQuery(space.hip_stream()) == hipErrorNotReady; };
#elif defined(KOKKOS_ENABLE_SYCL)
  const auto busy = [end = space.sycl_queue().ext_oneapi_submit_barrier()] {
    return end.get_info<sycl::info::event::command_execution_status>() !=
           sycl::info::event_command_status::complete;
  };
#else
  const auto busy = [] { return false; };
#endif
  poll();
  for (Backoff backoff; busy(); backoff.pause())
    poll();
}

void make_current([[maybe_unused]] const ExecutionSpace& space) {
#if defined(KOKKOS_ENABLE_CUDA)
  std::ignore = cudaSetDevice(space.cuda_device());
#elif defined(KOKKOS_ENABLE_HIP)
  std::ignore = hipSetDevice(space.hip_device());
#endif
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

} // namespace talus::machine
