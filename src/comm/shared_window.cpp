#include "comm/shared_window.hpp"

#include "comm/session.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <memory>

namespace talus::comm {
namespace {

std::size_t page_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

} // namespace

SharedWindow::SharedWindow(const Communicator& node, std::size_t bytes) : bytes_(bytes) {
  const std::size_t padded = bytes + 2 * page_bytes();
  void* start = nullptr;
  MPI_Win_allocate_shared(static_cast<MPI_Aint>(padded), 1, MPI_INFO_NULL, node.handle(),
                          static_cast<void*>(&start), &window_);
  for (int rank = 0; rank < node.size(); ++rank) {
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win_shared_query(window_, rank, &size, &unit, static_cast<void*>(&start));
    // Every process maps the window at a page boundary, so all skip equally many bytes.
    std::size_t room = padded;
    std::align(page_bytes(), bytes, start, room);
    // Equal offsets in two segments would compete for one cache set: three times slower on Zen 3.
    constexpr std::size_t stagger = 1152;
    segments_.push_back(static_cast<std::byte*>(start) + rank * stagger % 4096);
  }
}

SharedWindow::~SharedWindow() {
  if (mpi_running())
    MPI_Win_free(&window_);
}

bool SharedWindow::fits(const Communicator& node, std::size_t bytes) {
  constexpr std::size_t reserve_per_rank = std::size_t{5} << 20; // for MPI's own segments
  struct statvfs space = {};
  return statvfs("/dev/shm", &space) == 0 && access("/dev/shm", W_OK) == 0 &&
         (bytes + bytes / 16 + reserve_per_rank) * node.size() <= space.f_bavail * space.f_frsize;
}

} // namespace talus::comm
