#include "io/file.hpp"

#include "core/hash.hpp"

#include <talus/core/error.hpp>

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

namespace talus::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view name, std::string_view action, int code = errno) {
  throw Error(
      fmt::format("{}: cannot {}: {}", name, action, std::generic_category().message(code)));
}

bool is_standard_output(const std::string& path) {
  return path == "-" || path == "/dev/stdout";
}

/// Follows links, so that a link to a model stays a link.
fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path result = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : result;
}

/// How the temporary names of `target` begin. Its own name may be too long to add to.
std::string temporary_prefix(const fs::path& target) {
  return fmt::format(".talus-{:016x}-", hash_text(target.filename().string()));
}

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
      fail(name, action);
  }
}

} // namespace

Descriptor::Descriptor(const fs::path& path, int flags, std::string shown_name)
    : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)), name_(std::move(shown_name)) {
  if (number_ < 0)
    fail(name_, (flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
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

std::int64_t Descriptor::size() const {
  struct stat status = {};
  if (fstat(number_, &status) != 0)
    fail(name_, "read");
  return status.st_size;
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
  transfer_all(text.size(), name_, "write",
               [&](std::size_t done) { return ::write(number_, &text[done], text.size() - done); });
}

void Descriptor::flush() const {
  if (fsync(number_) != 0 && errno != EINVAL)
    fail(name_, "write");
}

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return is_standard_output(path) || fs::is_other(path, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

Descriptor open_input(const std::string& path) {
  if (is_folder(path))
    fail(path, "read", EISDIR);
  if (is_stream(path))
    throw Error(fmt::format("{}: cannot read a pipe or a device; save it as a file first", path));
  return {path, O_RDONLY, path};
}

OutputFile::OutputFile(const std::string& path) {
  if (is_stream(path)) {
    descriptor_ =
        is_standard_output(path) ? Descriptor::standard_output() : Descriptor(path, O_WRONLY, path);
    return;
  }
  target_ = resolved(path);
  std::error_code error;
  const fs::file_status old = fs::status(target_, error);
  if (fs::is_directory(old) || !target_.has_filename())
    fail(path, "write", EISDIR);
  if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT)
    fail(path, "write");
  std::random_device entropy;
  const fs::path temporary =
      target_.parent_path() / fmt::format("{}{:08x}.tmp", temporary_prefix(target_), entropy());
  descriptor_ = Descriptor(temporary, O_WRONLY | O_CREAT | O_EXCL, path);
  temporary_ = temporary;
  if (fs::exists(old))
    fs::permissions(temporary_, old.permissions(), error);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty())
    unlink(temporary_.c_str());
}

void OutputFile::commit() {
  if (temporary_.empty())
    return;
  descriptor_.flush();
  if (rename(temporary_.c_str(), target_.c_str()) != 0)
    fail(descriptor_.name(), "write");
  temporary_.clear();
  // Makes the new name last through a crash. Not every file system can, and either file is whole.
  if (const int folder = open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

void remove_abandoned_outputs(const std::string& path) {
  const fs::path target = resolved(path);
  const std::string prefix = temporary_prefix(target);
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(target.parent_path(), ignored))
    if (entry.path().filename().string().starts_with(prefix))
      fs::remove(entry.path(), ignored);
}

void require_replaceable(const std::string& path) {
  if (is_stream(path))
    throw Error(fmt::format("{}: cannot write: this output must be a regular file", path));
  OutputFile(path).descriptor().write("\n");
}

bool same_file(const std::string& output, const std::string& other) {
  std::error_code ignored;
  return !output.empty() && !other.empty() && !is_stream(output) &&
         (resolved(output) == resolved(other) || fs::equivalent(output, other, ignored));
}

} // namespace talus::detail
