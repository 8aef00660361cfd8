#include "train/checkpoint_lock.hpp"

#include "comm/deadline.hpp"
#include "core/files/paths.hpp"
#include "core/util/timer.hpp"
#include "io/text/fields.hpp"
#include "machine/host.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <unistd.h>

#include <fstream>
#include <map>
#include <mutex>
#include <thread>

namespace talus::train {
namespace {

// How long the lock of a killed job may last. Its ranks outlive a killed launcher by a second or
// two, and an NFS server frees the locks of a dead node after a lease of 90 seconds.
constexpr double seconds_for_this_host = 5;
constexpr double seconds_for_another_host = 120;

std::unique_ptr<io::Temporary> wait_for_lock(const std::filesystem::path& target,
                                             const std::string& shown_name) {
  const std::filesystem::path path = io::Temporary::lock_path(target);
  for (const Timer timer;; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
    if (auto lock = io::Temporary::try_lock(target, shown_name)) {
      const std::string holder = fmt::format("{} {}\n", machine::host_name(), getpid());
      lock->descriptor().write(holder);
      lock->descriptor().flush();
      return lock;
    }
    comm::show_progress();
    std::string host;
    std::int64_t process = 0;
    std::ifstream(path) >> host >> process;
    if (timer.seconds() >
        (host == machine::host_name() ? seconds_for_this_host : seconds_for_another_host))
      throw Error(fmt::format("{}: another job is using this checkpoint (process {} on {}); give "
                              "each job its own, or if that node is down, remove {}",
                              shown_name, process, io::shown(host), path.string()));
  }
}

} // namespace

CheckpointLock::CheckpointLock(const Communicator& comm, const std::string& path) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::weak_ptr<const io::Temporary>> held;
  if (path.empty())
    return;
  comm.on_root([&] {
    const std::scoped_lock guard(mutex);
    std::erase_if(held, [](const auto& entry) { return entry.second.expired(); });
    const std::filesystem::path target = io::resolved(path);
    file_ = held[target].lock();
    if (!file_)
      held[target] = file_ = wait_for_lock(target, path);
  });
}

CheckpointLock lock_for_writing(const Communicator& comm, const Checkpointing& checkpointing) {
  if (checkpointing.path.empty())
    throw OptionError("a checkpoint needs a file; name it in `.checkpoint`");
  return {comm, checkpointing.path};
}

} // namespace talus::train
