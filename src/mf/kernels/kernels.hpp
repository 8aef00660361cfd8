#pragma once

#include "core/util/random.hpp"
#include "mf/kernels/pair_pass.hpp"
#include "mf/layout/block.hpp"
#include "mf/objective/objectives.hpp"

#include <talus/core/views.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace talus::mf {

/// The work on one block, in the shape that suits a processor. Each call returns when it is done.
template <class Scalar>
class Kernels {
public:
  virtual ~Kernels() = default;

  /// How many threads should call these at once.
  virtual int workers() const = 0;

  /// Updates for each entry once: by row, then by column, or else in an order drawn from
  /// `shuffle`. Returns the sum of the squared errors as they were met.
  virtual double train(const Block<Scalar>& block, const UpdateRule<Scalar>& rule,
                       std::optional<Shuffle> shuffle, const std::function<void()>& poll) const = 0;

  virtual double squared_error(const Block<Scalar>& block,
                               const std::function<void()>& poll) const = 0;

  /// Returns the sum of the log losses as they were met.
  virtual double rank_pairs(const PairPass<Scalar>& pass,
                            const std::function<void()>& poll) const = 0;

  virtual double penalty(Records<Scalar> records, RowLayout layout,
                         const UpdateRule<Scalar>& rule) const = 0;
};

/// A thread for each block, and SIMD over the factors. Repeatable to the bit. Host backends only.
template <class Scalar>
std::unique_ptr<Kernels<Scalar>> make_simd_kernels();

/// What limits the warps that train on a block at once.
struct Contention {
  int passes = 1;            ///< the blocks in which an epoch meets a row
  double heaviest_share = 0; ///< of a block's entries, that one row or column has

  /// If all of an epoch's runs began at once, the short ones would always come first, which costs
  /// accuracy. So a warp takes at least eight in an epoch. And several thousand steps that start
  /// from one value of a record overshoot together, so a thousand warps at most may meet there.
  std::int64_t useful_warps(std::int64_t runs) const {
    constexpr int turns = 8;
    constexpr double rivals = 1000;
    const std::int64_t warps = divide_up(runs, divide_up(turns, passes));
    return static_cast<double>(warps) * heaviest_share > rivals
               ? std::llround(rivals / heaviest_share)
               : warps;
  }
};

/// The whole device for each block, where up to `most_warps` warps each take a run of entries at a
/// time. Only a rank that `has_peers` polls meanwhile; one that is alone just waits.
template <class Scalar>
std::unique_ptr<Kernels<Scalar>> make_team_kernels(const ExecutionSpace& space, int most_warps,
                                                   Contention contention = {},
                                                   bool has_peers = false);

} // namespace talus::mf
