// A library to preload into the program. It records the writes to Talus's temporary files, and
// makes the file system behave as TALUS_FAULT says:
//
//   lustre     calls itself Lustre               no-locks   has no locks
//   corrupt    changes a bit of large writes     kill       kills the process in a large write
//   rename:N   fails the N-th rename             kill:N     kills the process in the N-th rename

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

constexpr std::size_t large_write = 1000;

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

bool fault_is(const std::string& name) {
  const char* fault = std::getenv("TALUS_FAULT");
  return fault != nullptr && name == fault;
}

bool is_temporary(const std::string& path) {
  return path.find("/.talus-") != std::string::npos;
}

/// Adds "PROCESS OFFSET LENGTH PATH" to the file TALUS_WRITES. True if the write is to suffer.
bool note_write(int file, off_t offset, std::size_t length) {
  std::error_code ignored;
  const std::string path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), ignored);
  if (!is_temporary(path))
    return false;
  if (const char* log = std::getenv("TALUS_WRITES"))
    std::ofstream(log, std::ios::app)
        << getpid() << ' ' << offset << ' ' << length << ' ' << path << '\n';
  if (length >= large_write && fault_is("kill"))
    std::raise(SIGKILL);
  return length >= large_write;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t write(int file, const void* bytes, std::size_t length) {
  note_write(file, lseek(file, 0, SEEK_CUR), length);
  return original<decltype(write)>("write")(file, bytes, length);
}

ssize_t pwrite(int file, const void* bytes, std::size_t length, off_t offset) {
  std::string copy(static_cast<const char*>(bytes), length);
  if (note_write(file, offset, length) && fault_is("corrupt"))
    copy[length / 2] ^= 1;
  return original<decltype(pwrite)>("pwrite")(file, copy.data(), length, offset);
}

int statfs(const char* path, struct statfs* system) noexcept {
  const int result = original<int(const char*, struct statfs*)>("statfs")(path, system);
  if (result == 0 && fault_is("lustre"))
    system->f_type = 0x0bd00bd0;
  return result;
}

int rename(const char* from, const char* to) noexcept {
  static int count = 0;
  if (is_temporary(from) || is_temporary(to)) {
    if (fault_is("kill:" + std::to_string(++count)))
      std::raise(SIGKILL);
    if (fault_is("rename:" + std::to_string(count))) {
      errno = EIO;
      return -1;
    }
  }
  return original<decltype(rename)>("rename")(from, to);
}

int fcntl(int file, int command, ...) {
  std::va_list arguments;
  va_start(arguments, command);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (command == F_OFD_SETLK && fault_is("no-locks")) {
    errno = ENOSYS;
    return -1;
  }
  return original<decltype(fcntl)>("fcntl")(file, command, argument);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
