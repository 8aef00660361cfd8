#include "core/files/paths.hpp"

#include "core/files/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace talus::io {

namespace fs = std::filesystem;

namespace {

/// As many as Linux follows in one path.
constexpr int most_links = 40;

fs::file_status current_status(const std::string& path) {
  refresh(path);
  std::error_code ignored;
  return fs::status(path, ignored);
}

} // namespace

// A client drops its cached names of a folder when it sees that the folder has changed; see
// "Directory entry caching" in nfs(5). So each folder's attributes are fetched, from the top down.
void refresh(const fs::path& path) {
  const auto fetch_attributes = [](const fs::path& name) {
    struct statx status = {};
    statx(AT_FDCWD, name.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status);
  };
  std::vector<fs::path> ahead(path.begin(), path.end());
  fs::path reached = ".";
  fetch_attributes(reached);
  for (int links = 0; !ahead.empty() && links <= most_links;) {
    const fs::path next = reached / ahead.front();
    ahead.erase(ahead.begin());
    std::error_code no_link;
    const fs::path target = fs::read_symlink(next, no_link);
    if (no_link) {
      fetch_attributes(reached = next);
    } else {
      ahead.insert(ahead.begin(), target.begin(), target.end());
      ++links;
    }
  }
}

bool is_present(const std::string& path) {
  return fs::exists(current_status(path));
}

bool is_folder(const std::string& path) {
  return fs::is_directory(current_status(path));
}

bool is_standard_output(const std::string& path) {
  return path == "-" || path == "/dev/stdout";
}

bool is_stream(const std::string& path) {
  return is_standard_output(path) || fs::is_other(current_status(path));
}

std::vector<fs::path> list_folder(const std::string& folder) {
  refresh(folder);
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error))
    paths.push_back(entry->path());
  if (error)
    fail_on_file(folder, "read", error.value());
  return paths;
}

fs::path resolved(const std::string& path) {
  refresh(path);
  std::error_code error;
  fs::path result = fs::absolute(path, error);
  for (int links = 0; links < most_links && fs::is_symlink(result, error); ++links)
    result = result.parent_path() / fs::read_symlink(result, error);
  result = fs::weakly_canonical(result, error);
  return error ? fs::path(path) : result;
}

bool same_file(const std::string& first, const std::string& second) {
  if (first.empty() || second.empty())
    return false;
  std::error_code ignored;
  if (fs::exists(first, ignored) || fs::exists(second, ignored))
    return fs::is_regular_file(first, ignored) && fs::equivalent(first, second, ignored);
  const fs::path one = resolved(first);
  const fs::path other = resolved(second);
  return one == other || (one.filename() == other.filename() &&
                          fs::equivalent(one.parent_path(), other.parent_path(), ignored));
}

} // namespace talus::io
