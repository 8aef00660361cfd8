#include "store/service.hpp"

#include "comm/deadline.hpp"
#include "comm/transfer.hpp"
#include "core/util/backoff.hpp"
#include "core/util/timer.hpp"

#include <vector>

namespace talus::store {
namespace {

/// Only the thread that calls MPI comes here.
std::vector<const Service*>& live_services() {
  static std::vector<const Service*> services;
  return services;
}

} // namespace

Service::Service(std::function<void()> duty) : duty_(std::move(duty)) {
  live_services().push_back(this);
}

Service::~Service() {
  std::erase(live_services(), this);
}

double Service::wait_until(const Communicator& comm, const std::function<bool()>& done) {
  const Timer timer;
  comm::Deadline deadline(comm);
  for (Backoff backoff; !done(); backoff.pause()) {
    deadline.check();
    for (const Service* service : live_services())
      service->duty_();
  }
  return timer.seconds();
}

void Service::serve_until_all_arrive(const Communicator& comm) {
  static std::int64_t token = 0; // MPI may still touch it after a timeout
  comm::Transfers arrivals(comm);
  arrivals.max_each({&token, 1});
  wait_until(comm, [&] { return arrivals.done(); });
}

} // namespace talus::store
