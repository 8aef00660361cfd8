#pragma once

#include <talus/coding/code.hpp>

#include <functional>

namespace talus::coding {

using Weights = std::vector<double>;

/// A code with n partitions and one message a worker: a matrix B, and a way to find a with
/// a^T B = 1^T.
struct Construction {
  std::vector<std::vector<Code::Term>> rows;
  /// Gives weight 0 to the workers that have not `arrived`, or gives up.
  std::function<std::optional<Weights>(const std::vector<bool>& arrived)> solve;
  /// The largest `decoding_error` to expect with s stragglers.
  double worst_error = 0;
};

/// What rounding adds to the error for each unit of amplification, max_j sum_i |a_i B_ij|.
inline constexpr double rounding_error = 0x1p-50;

/// Bounds the error of a decoded gradient, as a share of the partial gradients' summed norms.
double decoding_error(const Construction& code, const Weights& weights);

/// Worker i sends partition i. With stragglers, the sum is rescaled.
Construction make_uncoded(int workers, int stragglers);
Construction make_fractional(int workers, int stragglers);
Construction make_cyclic(int workers, int stragglers);
Construction make_random_cyclic(int workers, int stragglers, std::uint64_t seed);

} // namespace talus::coding
