#pragma once

#include <bitset>
#include <cstdint>
#include <span>

namespace talus::detail {

using CpuSet = std::bitset<4096>;

/// The processors that the launcher gave this process.
CpuSet allowed_cpus();

/// How many threads a rank should start, given its own processors and those of all ranks on its
/// node. A processor that several ranks may use is divided among them. At least 1.
int fair_thread_count(const CpuSet& own, std::span<const CpuSet> node);

/// The node's physical memory in bytes.
std::int64_t physical_memory();

} // namespace talus::detail
