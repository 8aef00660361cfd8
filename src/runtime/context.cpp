#include <talus/runtime/context.hpp>

#include "comm/communicator.hpp"
#include "comm/message_buffer.hpp"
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

detail::Shape shape_for(const detail::Communicator& comm, const ExecutionSpace& space) {
  using detail::MessagePath;
  detail::Shape shape{.side = detail::side_queue(space)};
  if constexpr (!detail::host_backend) {
    comm.agree([&] {
      shape.messages = detail::device_message_path(std::getenv("TALUS_GPU_AWARE_MPI"),
                                                   detail::mpi_takes_device_memory());
    });
    if (comm.sum(shape.staged() ? 1 : 0) > 0)
      shape.messages = MessagePath::staged;
  }
  return shape;
}

} // namespace

Context::Context(MPI_Comm communicator) : Context(communicator, default_space()) {}

Context::Context(MPI_Comm communicator, const ExecutionSpace& space)
    : communicator_(std::make_shared<detail::Communicator>(communicator)),
      shape_(std::make_shared<detail::Shape>(shape_for(*communicator_, space))), space_(space),
      threads_(detail::host_threads()) {}

Context reshaped(Context context, const detail::Shape& shape) {
  context.shape_ = std::make_shared<detail::Shape>(shape);
  return context;
}

int Context::rank() const {
  return communicator_->rank();
}

int Context::size() const {
  return communicator_->size();
}

} // namespace talus
