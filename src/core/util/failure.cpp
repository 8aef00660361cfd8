#include "core/util/failure.hpp"

#include <fmt/format.h>

#include <new>
#include <string_view>

namespace talus {

// Kokkos throws a plain runtime_error, whose words differ between versions.
std::string explain(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return "out of memory; use more nodes";
  const std::string_view text = error.what();
  const auto has = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  if (!text.starts_with("Kokkos") || !has("failed to allocate"))
    return std::string(text);
  const std::string_view cause = text.substr(0, text.find('\n'));
  if ((has("Cuda") || has("HIP") || has("SYCLDevice")) && !has("Pinned"))
    return fmt::format("the GPU is out of memory; use more GPUs, one rank for each, a smaller "
                       "model or batch, or a CPU build ({})",
                       cause);
  return fmt::format("out of memory; use more nodes ({})", cause);
}

} // namespace talus
