#include <talus/runtime/context.hpp>

#include "comm/communicator.hpp"
#include "comm/deadline.hpp"
#include "comm/exchange.hpp"
#include "comm/message_buffer.hpp"
#include "comm/session.hpp"
#include "core/kokkos/host_threads.hpp"

#include <talus/core/error.hpp>

namespace talus {
namespace {

ExecutionSpace default_space(MPI_Comm communicator) {
  if ((communicator != MPI_COMM_SELF && !comm::mpi_running()) || !Kokkos::is_initialized())
    throw Error("MPI and Kokkos must be running; create a talus::Runtime before a talus::Context");
  return {};
}

BackendTraits traits_for(const Communicator& comm, const ExecutionSpace& space) {
  BackendTraits traits{.side = side_queue(space)};
  if constexpr (!host_backend) {
    comm.agree([&] {
      traits.messages =
          comm::device_message_path(std::getenv("TALUS_GPU_AWARE_MPI"),
                                    comm::mpi_running() && comm::mpi_takes_device_memory());
    });
    if (comm.sum(traits.staged() ? 1 : 0) > 0)
      traits.messages = MessagePath::staged;
  }
  return traits;
}

} // namespace

Context::Context(MPI_Comm communicator) : Context(communicator, default_space(communicator)) {}

Context::Context(MPI_Comm communicator, const ExecutionSpace& space)
    : Context(communicator, space, comm::usual_timeout_seconds()) {}

Context::Context(MPI_Comm communicator, double timeout_seconds)
    : Context(communicator, default_space(communicator), timeout_seconds) {}

Context::Context(MPI_Comm communicator, const ExecutionSpace& space, double timeout_seconds)
    : communicator_(std::make_shared<Communicator>(communicator, timeout_seconds)),
      traits_(std::make_shared<BackendTraits>(traits_for(*communicator_, space))), space_(space),
      threads_(host_threads()) {}

Context with_traits(Context context, const BackendTraits& traits) {
  context.traits_ = std::make_shared<BackendTraits>(traits);
  return context;
}

double Context::timeout_seconds() const {
  return communicator_->timeout_seconds();
}

std::vector<std::string> Context::allgather(const std::string& text) const {
  std::vector<std::string> all;
  for (const auto& part :
       comm::exchange(*communicator_, comm::PerRank<char>(size(), {text.begin(), text.end()})))
    all.emplace_back(part.begin(), part.end());
  return all;
}

std::int64_t Context::sum(std::int64_t value) const {
  return communicator_->sum(value);
}

void Context::agree(const std::function<void()>& local_work) const {
  communicator_->agree(local_work);
}

int Context::rank() const {
  return communicator_->rank();
}

int Context::size() const {
  return communicator_->size();
}

} // namespace talus
