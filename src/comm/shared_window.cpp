#include "comm/shared_window.hpp"

#include "comm/session.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <memory>

#include <talus/core/error.hpp>

namespace talus::comm {
namespace {

std::size_t page_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

} // namespace

std::unique_ptr<SharedWindow> SharedWindow::make(const Communicator& node, std::size_t bytes) {
  std::unique_ptr<SharedWindow> window(new SharedWindow(node, bytes));
  if (node.sum(window->allocate() ? 0 : 1) == 0)
    return window;
  window->window_ = MPI_WIN_NULL; // some ranks may have none, so the others cannot free theirs
  return nullptr;
}

bool SharedWindow::allocate() {
  const std::size_t padded = bytes_ + 2 * page_bytes();
  void* start = nullptr;
  int status = MPI_SUCCESS;
  node_.run_blocking("to share memory", [&] {
    MPI_Comm_set_errhandler(node_.handle(), MPI_ERRORS_RETURN);
    status = MPI_Win_allocate_shared(static_cast<MPI_Aint>(padded), 1, MPI_INFO_NULL,
                                     node_.handle(), static_cast<void*>(&start), &window_);
    MPI_Comm_set_errhandler(node_.handle(), MPI_ERRORS_ARE_FATAL);
  });
  if (status != MPI_SUCCESS)
    return false;
  MPI_Win_set_errhandler(window_, MPI_ERRORS_RETURN);
  for (int rank = 0; rank < node_.size(); ++rank) {
    MPI_Aint size = 0;
    int unit = 0;
    if (MPI_Win_shared_query(window_, rank, &size, &unit, static_cast<void*>(&start)) !=
            MPI_SUCCESS ||
        size == 0)
      return false;
    // Every process maps the window at a page boundary, so all skip equally many bytes.
    std::size_t room = padded;
    std::align(page_bytes(), bytes_, start, room);
    // Equal offsets in two segments would compete for one cache set: three times slower on Zen 3.
    constexpr std::size_t stagger = 1152;
    segments_.push_back(static_cast<std::byte*>(start) + rank * stagger % 4096);
  }
  return true;
}

SharedWindow::~SharedWindow() {
  if (window_ == MPI_WIN_NULL || !mpi_running() || node_.has_timed_out())
    return;
  try {
    node_.run_blocking("to free shared memory", [&] { MPI_Win_free(&window_); });
  } catch (const PeerTimeout&) { // NOLINT(bugprone-empty-catch): the next wait will report it
  }
}

bool SharedWindow::fits(const Communicator& node, std::size_t bytes) {
  constexpr std::size_t reserve_per_rank = std::size_t{5} << 20; // for MPI's own segments
  struct statvfs space = {};
  return statvfs("/dev/shm", &space) == 0 && access("/dev/shm", W_OK) == 0 &&
         (bytes + bytes / 16 + reserve_per_rank) * node.size() <= space.f_bavail * space.f_frsize;
}

} // namespace talus::comm
