#include "mf/kernels/kernels.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "machine/gpus.hpp"
#include "mf/kernels/pair_visitor.hpp"
#include "mf/kernels/run_visitor.hpp"

namespace talus::mf {
namespace {

template <class Scalar, class Rule>
struct SumPenalty {
  Records<Scalar> records;
  RowLayout layout;
  Rule rule;
  int warps;
  double* sums;

  KOKKOS_FUNCTION void operator()(const Warp& warp) const {
    double total = 0;
    for (std::int64_t i = warp.index(); i < records.count; i += warps) {
      const Scalar* record = records.data + i * layout.width;
      const auto norm = warp.sum<Scalar>([&](int lane) {
        Scalar part = 0;
        for (int f = lane; f < layout.rank; f += warp.width())
          part += record[f] * record[f];
        return part;
      });
      total += rule.penalty(norm, scalars_of(record, layout));
    }
    warp.once([&] { sums[warp.index()] = total; });
  }
};

struct SumOfWarps {
  const double* sums;

  KOKKOS_FUNCTION void operator()(int warp, double& total) const { total += sums[warp]; }
};

template <class Scalar>
class TeamKernels final : public Kernels<Scalar> {
public:
  TeamKernels(const ExecutionSpace& space, int most_warps, Contention contention, bool has_peers)
      : space_(space), most_warps_(most_warps), contention_(contention), has_peers_(has_peers),
        sums_(allocate<Vector<double>>(space, "talus::mf::warp_sums", most_warps)),
        total_("talus::mf::total", 1) {}

  int workers() const override { return 1; }

  double train(const Block<Scalar>& block, const UpdateRule<Scalar>& any_rule,
               std::optional<Shuffle> shuffle, const std::function<void()>& poll) const override {
    // One warp keeps the order, or the limit, exactly.
    const int warps = shuffle && block.limit == no_limit ? training_warps(block) : 1;
    const RunOrder order =
        shuffle ? RunOrder{shuffle->runs, shuffle->cells, shuffle->random.bits()} : RunOrder{};
    return std::visit(
        [&](auto rule) { return visit_runs("talus::mf::update", block, rule, order, warps, poll); },
        any_rule);
  }

  double squared_error(const Block<Scalar>& block,
                       const std::function<void()>& poll) const override {
    return visit_runs("talus::mf::squared_error", block, NoUpdate{}, {}, at_most(block.run_count),
                      poll);
  }

  double rank_pairs(const PairPass<Scalar>& pass,
                    const std::function<void()>& poll) const override {
    int warps = at_most(pass.block.run_count);
    if (pass.rule.trains())
      warps = pass.shuffles ? training_warps(pass.block) : 1;
    for_each_group<Warp>("talus::mf::rank_pairs", space_, warps,
                         VisitPairs<Scalar>{pass, pass.run_order(), warps, sums_.data()});
    return sum_warps(warps, poll);
  }

  double penalty(Records<Scalar> records, RowLayout layout,
                 const UpdateRule<Scalar>& any_rule) const override {
    const int warps = at_most(records.count);
    const auto launch = [&]<class Rule>(Rule rule) {
      for_each_group<Warp>("talus::mf::penalty", space_, warps,
                           SumPenalty<Scalar, Rule>{records, layout, rule, warps, sums_.data()});
    };
    std::visit(launch, any_rule);
    return sum_warps(warps, [] {});
  }

private:
  int at_most(std::int64_t items) const {
    return static_cast<int>(std::clamp<std::int64_t>(items, 1, most_warps_));
  }

  int training_warps(const Block<Scalar>& block) const {
    return at_most(contention_.useful_warps(block.run_count));
  }

  template <class Rule>
  double visit_runs(const char* label, const Block<Scalar>& block, Rule rule, RunOrder order,
                    int warps, const std::function<void()>& poll) const {
    using Visitor = VisitRuns<Scalar, Rule>;
    for_each_group<Warp>(label, space_, warps, Visitor{block, rule, order, warps, sums_.data()},
                         Visitor::scratch_bytes);
    return sum_warps(warps, poll);
  }

  double sum_warps(int warps, const std::function<void()>& poll) const {
    Kokkos::parallel_reduce("talus::mf::sum_warps",
                            Kokkos::RangePolicy<ExecutionSpace>(space_, 0, warps),
                            SumOfWarps{sums_.data()}, Kokkos::subview(total_, 0));
    if (has_peers_)
      machine::poll_while_busy(space_, poll);
    fence(space_);
    return total_(0);
  }

  ExecutionSpace space_;
  int most_warps_;
  Contention contention_;
  bool has_peers_;
  Vector<double> sums_;
  PinnedVector<double> total_;
};

} // namespace

template <class Scalar>
std::unique_ptr<Kernels<Scalar>> make_team_kernels(const ExecutionSpace& space, int most_warps,
                                                   Contention contention, bool has_peers) {
  return std::make_unique<TeamKernels<Scalar>>(space, most_warps, contention, has_peers);
}

template std::unique_ptr<Kernels<float>> make_team_kernels(const ExecutionSpace&, int, Contention,
                                                           bool);
template std::unique_ptr<Kernels<double>> make_team_kernels(const ExecutionSpace&, int, Contention,
                                                            bool);

} // namespace talus::mf
