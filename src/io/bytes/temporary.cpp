#include "io/bytes/temporary.hpp"

#include "core/files/paths.hpp"
#include "core/util/hash.hpp"
#include "machine/host.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/stat.h>

#include <chrono>
#include <ctime>
#include <random>

namespace talus::io {

namespace fs = std::filesystem;

namespace {

// A name is .talus-TARGET-NUMBER-HOST.tmp. It has a hash of the target's name, since that may be
// too long to add to.
constexpr std::string_view temporary_start = ".talus-";
constexpr std::string_view temporary_end = ".tmp";

std::string start_for(const fs::path& target) {
  return fmt::format("{}{:016x}-", temporary_start, hash_text(target.filename().string()));
}

std::string end_for_this_host() {
  return fmt::format("-{:016x}{}", hash_text(machine::host_name()), temporary_end);
}

fs::path folder_beside(fs::path file) {
  return file += ".d";
}

void remove_with_folder(const fs::path& file) {
  std::error_code ignored;
  fs::remove_all(folder_beside(file), ignored);
  fs::remove(file, ignored);
}

bool unchanged_for(const fs::path& file, std::chrono::seconds time) {
  struct stat status = {};
  return stat(file.c_str(), &status) == 0 && std::time(nullptr) - status.st_ctime > time.count();
}

/// A free lock proves that a file is abandoned only if this host made it, since some mounts keep
/// their locks to one node. Any other must have been left alone for a while.
void remove_if_abandoned(const fs::path& file, const fs::path& target) try {
  const Descriptor descriptor(file, O_WRONLY | O_NOFOLLOW | O_NONBLOCK, file);
  const LockResult lock = descriptor.try_lock();
  const std::string name = file.filename();
  const std::chrono::minutes grace(name.starts_with(start_for(target)) ? 10 : 24 * 60);
  if (lock != LockResult::busy && descriptor.is_at(file) &&
      ((lock == LockResult::acquired && name.ends_with(end_for_this_host())) ||
       unchanged_for(file, grace)))
    remove_with_folder(file);
} catch (const Error&) { // NOLINT(bugprone-empty-catch): it has gone, or is another user's
}

void remove_abandoned(const fs::path& target) try {
  for (const fs::path& file : list_folder(target.parent_path()))
    if (file.filename().string().starts_with(temporary_start) && file.extension() == temporary_end)
      remove_if_abandoned(file, target);
} catch (const Error&) { // NOLINT(bugprone-empty-catch): one may write where one cannot list
}

/// Until it is locked, a file looks abandoned, so another process may have removed it.
bool take(const Descriptor& descriptor, const fs::path& path) {
  return descriptor.try_lock() != LockResult::busy && descriptor.is_at(path);
}

} // namespace

std::unique_ptr<Temporary> Temporary::make(const fs::path& target, const std::string& shown_name) {
  constexpr int attempts = 10;
  remove_abandoned(target);
  std::random_device entropy;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const fs::path path = target.parent_path() / fmt::format("{}{:08x}{}", start_for(target),
                                                             entropy(), end_for_this_host());
    if (Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL, shown_name); take(file, path))
      return std::unique_ptr<Temporary>(new Temporary(path, std::move(file)));
  }
  fail_on_file(shown_name, "write", EBUSY);
}

std::unique_ptr<Temporary> Temporary::try_lock(const fs::path& target,
                                               const std::string& shown_name) {
  const fs::path path = lock_path(target);
  refresh(path);
  Descriptor file(path, O_WRONLY | O_CREAT | O_NOFOLLOW, shown_name);
  if (!take(file, path))
    return nullptr;
  // If this process is killed, the next to need the file may be another user's.
  std::error_code ignored;
  fs::permissions(path, fs::perms::group_write | fs::perms::others_write, fs::perm_options::add,
                  ignored);
  return std::unique_ptr<Temporary>(new Temporary(path, std::move(file)));
}

fs::path Temporary::lock_path(const fs::path& target) {
  return target.parent_path() / fmt::format("{}lock{}", start_for(target), temporary_end);
}

// The name goes before the lock does, or two processes could each come to hold a file of that name.
Temporary::~Temporary() {
  remove_with_folder(path_);
}

fs::path Temporary::folder_path() const {
  return folder_beside(path_);
}

} // namespace talus::io
