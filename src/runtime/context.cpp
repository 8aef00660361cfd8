#include <talus/runtime/context.hpp>

#include "comm/communicator.hpp"
#include "comm/message_buffer.hpp"
#include "comm/session.hpp"
#include "core/kokkos/host_threads.hpp"

#include <talus/core/error.hpp>

namespace talus {
namespace {

ExecutionSpace default_space() {
  if (!detail::mpi_running() || !Kokkos::is_initialized())
    throw Error("MPI and Kokkos must be running; create a talus::Runtime before a talus::Context");
  return {};
}

detail::BackendTraits traits_for(const detail::Communicator& comm, const ExecutionSpace& space) {
  using detail::MessagePath;
  detail::BackendTraits traits{.side = detail::side_queue(space)};
  if constexpr (!detail::host_backend) {
    comm.agree([&] {
      traits.messages = detail::device_message_path(std::getenv("TALUS_GPU_AWARE_MPI"),
                                                   detail::mpi_takes_device_memory());
    });
    if (comm.sum(traits.staged() ? 1 : 0) > 0)
      traits.messages = MessagePath::staged;
  }
  return traits;
}

} // namespace

Context::Context(MPI_Comm communicator) : Context(communicator, default_space()) {}

Context::Context(MPI_Comm communicator, const ExecutionSpace& space)
    : communicator_(std::make_shared<detail::Communicator>(communicator)),
      traits_(std::make_shared<detail::BackendTraits>(traits_for(*communicator_, space))), space_(space),
      threads_(detail::host_threads()) {}

Context with_traits(Context context, const detail::BackendTraits& traits) {
  context.traits_ = std::make_shared<detail::BackendTraits>(traits);
  return context;
}

int Context::rank() const {
  return communicator_->rank();
}

int Context::size() const {
  return communicator_->size();
}

} // namespace talus
