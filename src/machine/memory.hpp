#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

namespace talus::machine {

/// The lowest limit on memory, in bytes, of this process's cgroup and of those above it. Slurm and
/// containers set one. `root` holds the folders proc and sys.
std::optional<std::int64_t> cgroup_memory_limit(const std::filesystem::path& root = "/");

/// In bytes: what the node has, or what the cgroup allows.
std::int64_t usable_memory();

/// Throws an Error, on this rank alone, if the `things` need more than the process may take, or on
/// as many `ranks` more than the node has or the cgroup allows. The kernel would rather kill a
/// process than refuse it memory, and gives no reason.
void require_memory(double bytes, std::string_view things, std::string_view remedy, int ranks = 1);

} // namespace talus::machine
