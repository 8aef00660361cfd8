#include "core/files/file.hpp"

#include "core/files/paths.hpp"
#include "core/files/progress.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

namespace talus::io {

std::atomic<void (*)()> on_transfer;

namespace {

namespace fs = std::filesystem;

/// Calls `transfer(done)`, a read or write of the bytes after `done`, until `total` are done.
template <class Transfer>
void transfer_all(std::size_t total, std::string_view name, const char* action, Transfer transfer) {
  for (std::size_t done = 0; done < total;) {
    const ssize_t count = transfer(done);
    if (count == 0)
      throw Error(fmt::format("{}: cannot {}: the file changed size meanwhile", name, action));
    if (count > 0)
      done += count;
    else if (errno != EINTR)
      fail_on_file(name, action, errno);
    if (const auto listener = on_transfer.load())
      listener();
  }
}

} // namespace

Descriptor::Descriptor(const fs::path& path, int flags, std::string shown_name)
    : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)), name_(std::move(shown_name)) {
  if (number_ < 0)
    fail_on_file(name_, (flags & O_ACCMODE) == O_RDONLY ? "read" : "write", errno);
}

Descriptor::Descriptor(Descriptor&& other) noexcept
    : number_(std::exchange(other.number_, -1)), name_(std::move(other.name_)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  std::swap(name_, other.name_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0)
    close(number_);
}

Descriptor Descriptor::standard_output() {
  Descriptor result;
  result.number_ = dup(STDOUT_FILENO);
  result.name_ = "standard output";
  return result;
}

Descriptor Descriptor::in_memory(std::string_view bytes) {
  Descriptor result;
  result.number_ = memfd_create("talus", MFD_CLOEXEC);
  result.name_ = "the model's bytes";
  result.write_at(0, std::as_bytes(std::span(bytes)));
  return result;
}

std::int64_t Descriptor::size() const {
  struct stat status = {};
  if (fstat(number_, &status) != 0)
    fail_on_file(name_, "read", errno);
  return status.st_size;
}

bool Descriptor::is_terminal() const {
  return isatty(number_) == 1;
}

bool Descriptor::is_at(const fs::path& path) const {
  refresh(path);
  struct stat own = {};
  struct stat named = {};
  return fstat(number_, &own) == 0 && stat(path.c_str(), &named) == 0 &&
         own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

std::string Descriptor::head(std::int64_t count) const {
  std::string bytes(std::min(count, size()), '\0');
  read_at(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void Descriptor::read_at(std::int64_t offset, std::span<std::byte> bytes) const {
  transfer_all(bytes.size(), name_, "read", [&](std::size_t done) {
    return pread(number_, &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
  });
}

void Descriptor::write_at(std::int64_t offset, std::span<const std::byte> bytes) const {
  transfer_all(bytes.size(), name_, "write", [&](std::size_t done) {
    return pwrite(number_, &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
  });
}

void Descriptor::write(std::string_view text) const {
  constexpr std::size_t pipe_bytes = 1 << 16; // a longer write would hide a slow reader's progress
  transfer_all(text.size(), name_, "write", [&](std::size_t done) {
    return ::write(number_, &text[done], std::min(pipe_bytes, text.size() - done));
  });
}

void Descriptor::flush() const {
  if (fsync(number_) != 0 && errno != EINVAL)
    fail_on_file(name_, "write", errno);
}

void Descriptor::drop_cached_pages() const {
  posix_fadvise(number_, 0, 0, POSIX_FADV_DONTNEED);
}

// Unlike flock(2), these locks reach other nodes on GPFS too. The locked byte lies far behind the
// data, because some file systems bar others from locked bytes.
LockResult Descriptor::try_lock() const {
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  lock.l_start = std::int64_t{1} << 60;
  lock.l_len = 1;
  if (fcntl(number_, F_OFD_SETLK, &lock) == 0)
    return LockResult::acquired;
  return errno == EAGAIN || errno == EACCES ? LockResult::busy : LockResult::unsupported;
}

void fail_on_file(std::string_view name, std::string_view action, int code) {
  throw Error(
      fmt::format("{}: cannot {}: {}", name, action, std::generic_category().message(code)));
}

Descriptor open_input(const std::string& path, const std::string& shown_name) {
  if (is_folder(path))
    fail_on_file(shown_name, "read", EISDIR);
  if (is_stream(path))
    throw Error(
        fmt::format("{}: cannot read a pipe or a device; save it as a file first", shown_name));
  return {path, O_RDONLY, shown_name};
}

} // namespace talus::io
