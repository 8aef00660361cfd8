#pragma once

#include "core/kokkos/backend_traits.hpp"
#include "mf/kernels/kernels.hpp"
#include "mf/solvers/factor_share.hpp"

namespace talus::mf {

/// What the algorithms have in common: a grid that gives each index a position and each row a rank,
/// and the kernels.
template <class Scalar>
class GridSolver : public Solver {
public:
  double penalty() override;
  std::int64_t unseen_test_entries() const override { return unseen_test_entries_; }
  std::int64_t repeated_entries() const override { return repeats; }
  Parameters parameters() override;
  MatrixSlice everything(Side side) override { return share(side).everything(); }
  void assign(Side side, Extent extent, const MatrixSlice& values) override;

protected:
  /// An epoch meets each row in `passes` blocks.
  GridSolver(const Context& context, const data::RatingsData& train, const Options& options,
             int passes, int draw = 0);

  /// Valid until the next call. Collective.
  virtual FactorShare<Scalar> share(Side side) = 0;
  /// Makes changes to the last `share` count. Collective.
  virtual void keep_share(Side /*side*/) {}

  /// Sets the start point. Collective.
  void initialize();
  /// The position of each slot of the training ratings.
  PerSide<std::vector<io::Index>> training_positions(const data::RatingsData& train) const;
  /// The same for test ratings, whose unseen ids go to spare records. Collective.
  PerSide<std::vector<io::Index>> test_positions(const data::RatingsData& train,
                                                 const data::RatingsData& test);

  UpdateRule<Scalar> make_rule(double step) const;
  /// 0 .. count - 1, in the order that `options` gives the blocks in this epoch.
  std::vector<int> block_order(int epoch, int count) const;
  /// Sums `values`, each of which only one rank has set, in their order. Collective.
  double sum_in_order(std::vector<double>& values) const;

  Context context;
  const Communicator& comm;
  Options options;
  Objective objective;
  RowLayout layout;
  Grid grid;
  std::int64_t repeats = 0; ///< among the training entries of all ranks
  std::unique_ptr<Kernels<Scalar>> kernels;

private:
  std::int64_t unseen_test_entries_ = 0;
};

} // namespace talus::mf
