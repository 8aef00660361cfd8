#include "comm/fault_tolerance.hpp"

#include "comm/deadline.hpp"
#include "core/util/polling_interval.hpp"

#include <talus/core/error.hpp>

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <array>
#include <exception>
#include <numeric>

namespace talus::comm {

#ifdef OMPI_HAVE_MPI_EXT_FTMPI

namespace {

// NOLINTNEXTLINE(*-non-const-parameter,cert-dcl50-cpp): MPI sets the signature
void terminate_with_cause(MPI_Comm* /*comm*/, int* code, ...) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  int kind = 0;
  MPI_Error_string(*code, text.data(), &length);
  MPI_Error_class(*code, &kind);
  try {
    throw PeerTimeout(
        kind == MPIX_ERR_PROC_FAILED
            ? "another rank has died, and only the rounds of coded training can go on without one"
            : text.data());
  } catch (const PeerTimeout&) {
    std::terminate(); // an exception must not pass through MPI
  }
}

} // namespace

bool has_fault_tolerance() {
  static const bool enabled = [] {
    const int* value = nullptr;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, &value, &found);
    return found != 0 && *value != 0;
  }();
  return enabled;
}

MPI_Errhandler fatal_handler() {
  static const MPI_Errhandler handler = [] {
    MPI_Errhandler made = MPI_ERRORS_ARE_FATAL;
    if (has_fault_tolerance())
      MPI_Comm_create_errhandler(terminate_with_cause, &made);
    return made;
  }();
  return handler;
}

void acknowledge_deaths(MPI_Comm comm) {
  if (has_fault_tolerance())
    MPIX_Comm_failure_ack(comm);
}

Survivors find_survivors(const Communicator& tolerant) {
  MPI_Comm comm = tolerant.handle();
  const int rank = tolerant.rank();
  const int size = tolerant.size();
  int lacks_root = rank == 0 ? 0 : 1; // the ranks agree on the AND of these
  MPI_Request request = MPI_REQUEST_NULL;
  MPIX_Comm_iagree(comm, &lacks_root, &request);
  Deadline deadline(tolerant, rank == 0 ? std::nullopt : std::optional(0));
  PollingInterval interval;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;
       interval.pause())
    deadline.check();
  if (lacks_root != 0)
    throw PeerTimeout("rank 0 has died, and no job can go on without it");

  Survivors survivors{MPI_COMM_NULL, {}};
  run_under_watchdog(
      "to go on without the dead", [&] { MPIX_Comm_shrink(comm, &survivors.handle); },
      tolerant.timeout_seconds());
  std::array<MPI_Group, 2> groups{};
  MPI_Comm_group(comm, groups.data());
  MPI_Comm_group(survivors.handle, &groups[1]);
  std::vector<int> ranks(size);
  std::vector<int> places(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  MPI_Group_translate_ranks(groups[0], size, ranks.data(), groups[1], places.data());
  for (MPI_Group& group : groups)
    MPI_Group_free(&group);
  std::ranges::copy_if(ranks, std::back_inserter(survivors.dead),
                       [&](int other) { return places[other] == MPI_UNDEFINED; });
  return survivors;
}

void meet_survivors() {
  int unused = 0;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPIX_Comm_agree(MPI_COMM_WORLD, &unused);
}

#else

bool has_fault_tolerance() {
  return false;
}

MPI_Errhandler fatal_handler() {
  return MPI_ERRORS_ARE_FATAL;
}

void acknowledge_deaths(MPI_Comm /*comm*/) {}

Survivors find_survivors(const Communicator& /*tolerant*/) {
  throw std::logic_error("this MPI has no fault tolerance");
}

void meet_survivors() {
  throw std::logic_error("this MPI has no fault tolerance");
}

#endif

} // namespace talus::comm
