#pragma once

#include "core/random.hpp"
#include "mf/block.hpp"
#include "mf/pair_pass.hpp"
#include "mf/update_rules.hpp"

#include <talus/core/views.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace talus::detail {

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

/// The whole device for each block: a group of vector lanes takes a run of entries. Up to
/// `concurrency` groups work at once, and update without locks as far as that is safe.
template <class Scalar>
std::unique_ptr<Kernels<Scalar>> make_team_kernels(const ExecutionSpace& space, int concurrency);

/// How many groups, up to `most`, may update `block` at once. Of two that work on one row or
/// column, only one counts. So it samples pairs of entries, and lets an update meet half a rival on
/// average.
template <class Scalar>
int safe_concurrency(const ExecutionSpace& space, const Block<Scalar>& block, int most);

} // namespace talus::detail
