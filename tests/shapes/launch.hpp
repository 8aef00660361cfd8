#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace talus::test {

/// What a launch would give a GPU. A step is one basic block of the compiled code.
struct Launch {
  std::string label;
  std::int64_t lanes = 0;
  std::int64_t longest_chain = 0; ///< of the steps that one lane takes or waits for
  std::int64_t steps = 0;         ///< the chains of all lanes together
};

inline std::vector<Launch> launches;
inline std::int64_t steps_taken = 0;

// Kernels of known shapes, for `rows` rows.
void launch_balanced(std::int64_t rows);
void launch_one_warp_for_all(std::int64_t rows);
void launch_with_one_long_row(std::int64_t rows);

} // namespace talus::test
