#pragma once

#include <filesystem>
#include <string>
#include <vector>

// What is at a path. The answers are the file server's, and not what this node remembers.
namespace talus::io {

/// Makes this node forget what it has cached of the names along `path`, if the server has changed
/// them. An NFS client would otherwise keep to an old file, or to its absence, for up to a minute.
void refresh(const std::filesystem::path& path);

bool is_present(const std::string& path);
bool is_folder(const std::string& path);

bool is_standard_output(const std::string& path);
/// Whether `path` is a device, a pipe, or "-" for standard input or output.
bool is_stream(const std::string& path);

// The path by which the system knows "-", and so any file that the shell has redirected it to.
inline std::string spelled_as_input(const std::string& path) {
  return path == "-" ? "/dev/stdin" : path;
}
inline std::string spelled_as_output(const std::string& path) {
  return path == "-" ? "/dev/stdout" : path;
}

/// The paths of what is in `folder`, in no order. Throws an Error if it cannot be read.
std::vector<std::filesystem::path> list_folder(const std::string& folder);

/// The absolute path of the file that writing to `path` would reach. Links are followed, even to a
/// file that is yet to be made.
std::filesystem::path resolved(const std::string& path);

/// Whether both paths lead to one regular file, present or future, by whatever links or mounts.
/// Since it is called for many pairs, it leaves it to the caller to `refresh` them.
bool same_file(const std::string& first, const std::string& second);

} // namespace talus::io
