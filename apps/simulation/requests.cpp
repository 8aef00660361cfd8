// Talus polls, and in SimGrid each poll is an event, so that many nodes would take hours. These
// functions take the place of MPI's and the system's. A poll then costs nothing, and a pause
// between polls lasts until one of the rank's transfers ends. That is what a rank with a core of
// its own sees.

#include "requests.hpp"

#include <mpi.h>
#include <simgrid/s4u/Actor.hpp>

#include <sched.h>

#include <algorithm>
#include <ctime>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace talus::simulation {
namespace {

/// One rank's transfers. Talus holds an address in the place of MPI's request, which MPI frees.
class Requests {
public:
  static Requests& own() {
    static std::unordered_map<aid_t, Requests> by_rank;
    return by_rank[simgrid::s4u::this_actor::get_pid()];
  }

  void add(MPI_Request* request) {
    under_way_.push_back(*request);
    *request = reinterpret_cast<MPI_Request>(flags_.emplace_back(new bool(false)));
    changed_ = true;
  }

  /// Releases them if all have finished.
  bool test(std::span<MPI_Request> requests) {
    const auto flag = [](MPI_Request request) { return reinterpret_cast<bool*>(request); };
    if (!std::ranges::all_of(requests, [&](MPI_Request request) {
          return request == MPI_REQUEST_NULL || *flag(request);
        }))
      return false;
    for (MPI_Request& request : requests)
      delete flag(std::exchange(request, MPI_REQUEST_NULL));
    changed_ = true;
    return true;
  }

  /// Does not wait if the last polls got anywhere, since the next may then get further.
  void pause() {
    if (std::exchange(changed_, false) || under_way_.empty())
      return;
    int index = 0;
    PMPI_Waitany(static_cast<int>(under_way_.size()), under_way_.data(), &index, MPI_STATUS_IGNORE);
    finish(index);
  }

  void notice_finished() {
    for (int index = static_cast<int>(under_way_.size()) - 1; index >= 0; --index) {
      int finished = 0;
      PMPI_Test(&under_way_[index], &finished, MPI_STATUS_IGNORE);
      if (finished != 0)
        finish(index);
    }
  }

private:
  void finish(int index) {
    *flags_[index] = true;
    flags_.erase(flags_.begin() + index);
    under_way_.erase(under_way_.begin() + index);
  }

  std::vector<MPI_Request> under_way_;
  std::vector<bool*> flags_; ///< of those, for whether they have finished
  bool changed_ = false;
};

} // namespace

void notice_finished_requests() {
  Requests::own().notice_finished();
}

} // namespace talus::simulation

using talus::simulation::Requests;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int sched_yield() noexcept {
  Requests::own().pause();
  return 0;
}

int nanosleep(const timespec* /*duration*/, timespec* /*remaining*/) {
  return sched_yield();
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
  const int status = PMPI_Isend(data, count, type, peer, tag, comm, request);
  Requests::own().add(request);
  return status;
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request* request) {
  const int status = PMPI_Irecv(data, count, type, peer, tag, comm, request);
  Requests::own().add(request);
  return status;
}

int MPI_Testall(int count, MPI_Request* requests, int* finished, MPI_Status* /*statuses*/) {
  *finished = Requests::own().test({requests, requests + count}) ? 1 : 0;
  return MPI_SUCCESS;
}

int MPI_Test(MPI_Request* request, int* finished, MPI_Status* status) {
  return MPI_Testall(1, request, finished, status);
}

// Nobody stops, so there is no roll call to answer.
int MPI_Improbe(int /*peer*/, int /*tag*/, MPI_Comm /*comm*/, int* found, MPI_Message* /*message*/,
                MPI_Status* /*status*/) {
  *found = 0;
  return MPI_SUCCESS;
}

// SimGrid's non-blocking collectives send from everyone to everyone at once, which no MPI does.
// Talus waits for these straight away, so the blocking ones can stand in.

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* copy, MPI_Request* /*request*/) {
  return PMPI_Comm_dup(comm, copy);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* /*request*/) {
  return PMPI_Barrier(comm);
}

int MPI_Ibcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request* /*request*/) {
  return PMPI_Bcast(data, count, type, root, comm);
}

int MPI_Iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op rule,
                   MPI_Comm comm, MPI_Request* /*request*/) {
  return PMPI_Allreduce(from, to, count, type, rule, comm);
}

// Even its blocking scan does. This one doubles the distance, for Talus's one 64-bit integer.
int MPI_Iscan(const void* from, void* to, int /*count*/, MPI_Datatype type, MPI_Op /*sum*/,
              MPI_Comm comm, MPI_Request* /*request*/) {
  constexpr int tag = 1000; // above Talus's
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  auto& sum = *static_cast<std::int64_t*>(to) = *static_cast<const std::int64_t*>(from);
  for (int distance = 1; distance < size; distance *= 2) {
    std::int64_t before = 0;
    PMPI_Sendrecv(&sum, 1, type, (rank + distance) % size, tag, &before, 1, type,
                  (rank + size - distance) % size, tag, comm, MPI_STATUS_IGNORE);
    sum += rank >= distance ? before : 0;
  }
  return MPI_SUCCESS;
}

int MPI_Iallgather(const void* from, int count, MPI_Datatype type, void* to, int to_count,
                   MPI_Datatype to_type, MPI_Comm comm, MPI_Request* /*request*/) {
  return PMPI_Allgather(from, count, type, to, to_count, to_type, comm);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
