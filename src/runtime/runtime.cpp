#include <talus/runtime/runtime.hpp>

#include "comm/communicator.hpp"
#include "comm/deadline.hpp"
#include "comm/session.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "machine/binding.hpp"
#include "machine/blas.hpp"
#include "machine/pinning.hpp"
#include "runtime/rank_layout.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <cstdlib>
#include <exception>

namespace talus {
namespace {

using namespace runtime;

int requested_threads(const RuntimeOptions& options) {
  if (options.threads > 0)
    return options.threads;
  const char* variable = std::getenv("OMP_NUM_THREADS");
  return variable == nullptr ? 0 : static_cast<int>(std::strtol(variable, nullptr, 10));
}

/// More threads than cores are left alone. Returns notes on what the system refuses.
std::vector<std::string> bind(const machine::Topology& topology,
                              const machine::Placement& placement, bool narrowed) {
  const int threads = host_threads();
  const bool pins = placement.exclusive && threads <= std::ssize(placement.cores) &&
                    (narrowed || !machine::openmp_pins_threads());
  std::vector<std::string> notes;
  if (const auto error = pins ? machine::pin_threads(placement) : std::error_code())
    notes.push_back(fmt::format("threads cannot be pinned here ({})", error.message()));
  std::vector<std::error_code> memory_errors(threads);
  if (!placement.spans_domains && (pins || !narrowed))
    run_on_host("talus::runtime::prefer_domain", threads, [&](int t) {
      memory_errors[t] = machine::prefer_domain(topology.domains[placement.domain].id);
    });
  if (memory_errors[0] && topology.domains.size() > 1)
    notes.push_back(
        fmt::format("memory cannot be bound here ({}), so it goes where it is first used",
                    memory_errors[0].message()));
  return notes;
}

/// Negative if there is no choice to make, or if the user has made it through Kokkos. Collective.
int take_gpu(const Communicator& world, const machine::Topology& topology, int domain,
             std::vector<std::string>& notes) {
  std::vector<machine::VisibleGpu> gpus;
  world.agree([&] { gpus = machine::visible_gpus(); });
  if (gpus.empty())
    return -1;
  const int chosen = choose_gpu(world.node(), topology, domain, gpus);
  const bool overruled = std::ranges::any_of(
      std::array{"KOKKOS_DEVICE_ID", "KOKKOS_VISIBLE_DEVICES", "KOKKOS_MAP_DEVICE_ID_BY"},
      [](const char* name) { return std::getenv(name) != nullptr; });
  const bool known = !overruled || std::ranges::all_of(gpus, [&](const machine::VisibleGpu& gpu) {
    return gpu.capability == gpus[chosen].capability;
  });
  world.agree([&] {
    if (std::string note =
            known ? machine::check_capability(gpus[chosen], machine::compiled_capability()) : "";
        !note.empty())
      notes.push_back(std::move(note));
  });
  return overruled ? -1 : gpus[chosen].number;
}

} // namespace

bool start_mpi() {
  return comm::start_mpi();
}

bool start_mpi(const RuntimeOptions& options) {
  // A Runtime refuses a bad value, once all ranks can hear of it.
  if (options.timeout_seconds > 0)
    comm::usual_timeout_seconds() = options.timeout_seconds;
  return comm::start_mpi();
}

void stop_mpi() {
  comm::stop_mpi();
}

Runtime::Runtime(int& /*argc*/, char**& /*argv*/, const RuntimeOptions& options)
    : Runtime(options) {}

Runtime::Runtime(const RuntimeOptions& options) : Runtime(MPI_COMM_WORLD, options) {}

Runtime::Runtime(MPI_Comm communicator, const RuntimeOptions& options)
    : outer_timeout_seconds_(comm::usual_timeout_seconds()) {
  if (options.threads < 0)
    throw OptionError(fmt::format("threads must not be negative, but is {}", options.threads));
  comm::require_valid_timeout(options.timeout_seconds);
  comm::usual_timeout_seconds() = options.timeout_seconds;
  owns_mpi_ = communicator != MPI_COMM_SELF && start_mpi();
  owns_kokkos_ = !Kokkos::is_initialized();
  if (!owns_kokkos_)
    return;
  const Communicator world(communicator);
  machine::Topology topology;
  world.agree([&] {
    topology =
        machine::discover_topology(host_backend ? machine::Devices::skip : machine::Devices::find);
  });
  const machine::CpuSet given = machine::launcher_cpus();
  const machine::Placement placement = place_on_node(world.node(), topology, given);
  // A pretended machine may have far more cores than there are.
  const auto cores = static_cast<int>(std::min(placement.cores.size(), given.count()));
  const int requested = requested_threads(options);
  initialize_kokkos(requested > 0 ? requested : cores,
                    host_backend ? -1 : take_gpu(world, topology, placement.domain, notes_));
  if (std::string note = machine::unasked_cpu_device(ExecutionSpace()); !note.empty())
    notes_.push_back(std::move(note));
  machine::set_blas_threads(host_threads());
  if (options.bind && topology.this_system)
    std::ranges::move(bind(topology, placement, placement.cpus() != given),
                      std::back_inserter(notes_));
}

Runtime::~Runtime() {
  if (owns_kokkos_) {
    machine::make_current(ExecutionSpace()); // Python ends it on another thread than it began on
    Kokkos::finalize();
  }
  if (owns_mpi_ && std::uncaught_exceptions() == 0)
    comm::stop_mpi();
  comm::usual_timeout_seconds() = outer_timeout_seconds_;
}

} // namespace talus
