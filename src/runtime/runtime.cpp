#include <talus/runtime/runtime.hpp>

#include "comm/communicator.hpp"
#include "comm/session.hpp"
#include "core/kokkos_compat.hpp"
#include "machine/resources.hpp"

#include <talus/core/error.hpp>

#include <fmt/core.h>

#include <cstdlib>
#include <exception>

namespace talus {
namespace {

int requested_threads(const RuntimeOptions& options) {
  if (options.threads > 0)
    return options.threads;
  const char* variable = std::getenv("OMP_NUM_THREADS");
  return variable == nullptr ? 0 : static_cast<int>(std::strtol(variable, nullptr, 10));
}

int available_threads() {
  const detail::CpuSet own = detail::allowed_cpus();
  return detail::fair_thread_count(own, detail::Communicator(MPI_COMM_WORLD).node().allgather(own));
}

} // namespace

Runtime::Runtime(int& argc, char**& argv, const RuntimeOptions& options) {
  if (options.threads < 0)
    throw OptionError(fmt::format("threads must not be negative, but is {}", options.threads));
  owns_mpi_ = detail::start_mpi(argc, argv);
  owns_kokkos_ = !Kokkos::is_initialized();
  if (owns_kokkos_) {
    const int available = available_threads(); // collective, whatever this rank asked for
    const int requested = requested_threads(options);
    detail::initialize_kokkos(requested > 0 ? requested : available);
  }
}

Runtime::~Runtime() {
  if (owns_kokkos_)
    Kokkos::finalize();
  if (owns_mpi_ && std::uncaught_exceptions() == 0)
    detail::stop_mpi();
}

std::string version() {
  return fmt::format("talus {} ({} backend, Kokkos {}.{}.{})", TALUS_VERSION,
                     Kokkos::DefaultExecutionSpace::name(), KOKKOS_VERSION / 10000,
                     KOKKOS_VERSION / 100 % 100, KOKKOS_VERSION % 100);
}

} // namespace talus
