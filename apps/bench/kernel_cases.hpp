#pragma once

#include <talus/io/dataset.hpp>
#include <talus/runtime/context.hpp>

#include <functional>

// Work for one rank whose shape decides whether it fills a GPU. `talus bench kernels` times it, and
// tests/shapes counts its lanes.
namespace talus::app {

struct KernelCase {
  std::string name;
  /// Makes the data, at a `scale` of the benchmark's size, and returns the work.
  std::function<void()> (*prepare)(const Context& context, double scale);
};

std::vector<KernelCase> kernel_cases();

/// Rows with 16 entries. All have the first column, and the others follow Zipf's law.
Dataset skewed_rows(std::int64_t rows, std::int64_t columns, int classes);

} // namespace talus::app
