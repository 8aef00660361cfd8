#include <talus/runtime/context.hpp>

#include "comm/communicator.hpp"
#include "comm/session.hpp"
#include "core/host_threads.hpp"

#include <talus/core/error.hpp>

namespace talus {
namespace {

ExecutionSpace default_space() {
  if (!detail::mpi_running() || !Kokkos::is_initialized())
    throw Error("MPI and Kokkos must be running; create a talus::Runtime before a talus::Context");
  return {};
}

} // namespace

Context::Context(MPI_Comm communicator) : Context(communicator, default_space()) {}

Context::Context(MPI_Comm communicator, const ExecutionSpace& space)
    : communicator_(std::make_shared<detail::Communicator>(communicator)), space_(space),
      threads_(detail::host_threads()) {}

int Context::rank() const {
  return communicator_->rank();
}

int Context::size() const {
  return communicator_->size();
}

} // namespace talus
