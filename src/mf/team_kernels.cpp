#include "mf/kernels.hpp"

#include "core/kokkos_compat.hpp"
#include "core/timer.hpp"
#include "mf/run_visitor.hpp"

#include <atomic>
#include <map>

namespace talus::detail {
namespace {

using Items = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>;

template <class Scalar, class Rule>
struct SumPenalty {
  Records<Scalar> records;
  RowLayout layout;
  Rule rule;
  int groups;
  double* sums;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const int group = Warps::group(team);
    if (group >= groups)
      return;
    double total = 0;
    for (std::int64_t i = group; i < records.count; i += groups) {
      const Scalar* record = records.data + i * layout.width;
      const auto norm = Warps::sum<Scalar>(team, [&](int lane) {
        Scalar part = 0;
        for (int f = lane; f < layout.rank; f += warp_lanes)
          part += record[f] * record[f];
        return part;
      });
      total += rule.penalty(norm, scalars_of(record, layout));
    }
    Warps::once(team, [&] { sums[group] = total; });
  }
};

/// The lanes of `PairPass`.
template <class Scalar>
struct OneWarp {
  const Team& team;
  int factors;

  /// Past the multiprocessor's cache, as in `VisitRuns`.
  static KOKKOS_FUNCTION Scalar read(const volatile Scalar* address) { return *address; }

  template <class Body>
  KOKKOS_FUNCTION void each(const Body& body) const {
    Warps::each(team, [&](int lane) {
      for (int f = lane; f < factors; f += warp_lanes)
        body(f);
    });
  }

  template <class Term>
  KOKKOS_FUNCTION Scalar sum(const Term& term) const {
    return Warps::sum<Scalar>(team, [&](int lane) {
      Scalar part = 0;
      for (int f = lane; f < factors; f += warp_lanes)
        part += term(f);
      return part;
    });
  }

  template <class Body>
  KOKKOS_FUNCTION void once(const Body& body) const {
    Warps::once(team, body);
  }
};

template <class Scalar>
struct RankPairs {
  PairPass<Scalar> pass;
  Permutation order;
  int groups;
  double* sums;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const int group = Warps::group(team);
    if (group >= groups)
      return;
    double loss = 0;
    for (std::int64_t n = group; n < pass.block.run_count; n += groups)
      loss += pass.visit(OneWarp<Scalar>{team, pass.block.layout.rank}, order(n));
    Warps::once(team, [&] { sums[group] = loss; });
  }
};

struct SumOfGroups {
  const double* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t group, double& total) const { total += sums[group]; }
};

/// Draws two entries from different runs, and weighs the pair by the lengths of those runs.
template <class Scalar>
struct DrawPair {
  Block<Scalar> block;
  bool clashes_only;

  KOKKOS_FUNCTION void operator()(std::int64_t pair, double& weight) const {
    Random random = Random(0, Purpose::entry_order).at(pair);
    const auto count = static_cast<std::uint64_t>(block.run_count);
    const std::uint64_t first = random.bits() % count;
    const Run a = block.runs[first];
    const Run b = block.runs[(first + 1 + random.bits() % (count - 1)) % count];
    const auto column_in = [&](const Run& run) {
      return block.cells[run.first_cell + random.below(run.length)].column;
    };
    if (!clashes_only || a.row == b.row || column_in(a) == column_in(b))
      weight += a.length * b.length;
  }
};

template <class Scalar>
class TeamKernels final : public Kernels<Scalar> {
public:
  TeamKernels(const ExecutionSpace& space, int concurrency)
      : space_(space), concurrency_(concurrency),
        sums_(allocate<Vector<double>>("talus::mf::group_sums", concurrency)),
        total_("talus::mf::total", 1) {}

  int workers() const override { return 1; }

  double train(const Block<Scalar>& block, const UpdateRule<Scalar>& any_rule,
               std::optional<Shuffle> shuffle, const std::function<void()>& poll) const override {
    // One group keeps the order, or the limit, exactly.
    const int groups = shuffle && block.limit == no_limit ? groups_for(block) : 1;
    const RunOrder order =
        shuffle ? RunOrder{shuffle->runs, shuffle->cells, shuffle->random.bits()} : RunOrder{};
    return std::visit(
        [&](auto rule) {
          return visit_runs("talus::mf::update", block, rule, order, groups, poll);
        },
        any_rule);
  }

  double squared_error(const Block<Scalar>& block,
                       const std::function<void()>& poll) const override {
    return visit_runs("talus::mf::squared_error", block, NoUpdate{}, {}, at_most(block.run_count),
                      poll);
  }

  double rank_pairs(const PairPass<Scalar>& pass,
                    const std::function<void()>& poll) const override {
    int groups = at_most(pass.block.run_count);
    if (pass.rule.trains()) // an update moves two columns
      groups = pass.shuffles ? std::max(1, groups_for(pass.block) / 2) : 1;
    Kokkos::parallel_for("talus::mf::rank_pairs", Warps::policy(space_, groups),
                         RankPairs<Scalar>{pass, pass.run_order(), groups, sums_.data()});
    return sum_groups(groups, poll);
  }

  double penalty(Records<Scalar> records, RowLayout layout,
                 const UpdateRule<Scalar>& any_rule) const override {
    const int groups = at_most(records.count);
    const auto launch = [&](auto rule) {
      Kokkos::parallel_for(
          "talus::mf::penalty", Warps::policy(space_, groups),
          SumPenalty<Scalar, decltype(rule)>{records, layout, rule, groups, sums_.data()});
    };
    std::visit(launch, any_rule);
    return sum_groups(groups, [] {});
  }

private:
  int at_most(std::int64_t items) const {
    return static_cast<int>(std::clamp<std::int64_t>(items, 1, concurrency_));
  }

  /// A block's entries never change, so it is measured once.
  int groups_for(const Block<Scalar>& block) const {
    const auto [known, is_new] = groups_.try_emplace({block.runs, block.run_count});
    if (is_new)
      known->second = safe_concurrency(space_, block, concurrency_);
    return known->second;
  }

  template <class Rule>
  double visit_runs(const char* label, const Block<Scalar>& block, Rule rule, RunOrder order,
                    int groups, const std::function<void()>& poll) const {
    using Visitor = VisitRuns<Scalar, Rule>;
    TeamPolicy policy = Warps::policy(space_, groups);
    policy.set_scratch_size(0, Kokkos::PerTeam(Visitor::scratch_bytes));
    Kokkos::parallel_for(label, policy, Visitor{block, rule, order, groups, sums_.data()});
    return sum_groups(groups, poll);
  }

  /// Polls while the device works. Kokkos cannot be asked whether a kernel has ended, so this
  /// watches for its result, and leaves a kernel that has failed to the fence.
  double sum_groups(int groups, const std::function<void()>& poll) const {
    constexpr double pending = -1;
    constexpr double longest_watch = 10;
    total_(0) = pending;
    Kokkos::parallel_reduce("talus::mf::sum_groups", Items(space_, 0, groups),
                            SumOfGroups{sums_.data()}, Kokkos::subview(total_, 0));
    const Timer timer;
    do
      poll();
    while (std::atomic_ref(total_(0)).load() == pending && timer.seconds() < longest_watch);
    fence(space_);
    return total_(0);
  }

  ExecutionSpace space_;
  int concurrency_;
  Vector<double> sums_;
  PinnedVector<double> total_;
  mutable std::map<std::pair<const Run*, std::int64_t>, int> groups_;
};

} // namespace

template <class Scalar>
int safe_concurrency(const ExecutionSpace& space, const Block<Scalar>& block, int most) {
  constexpr double tolerated_clashes = 0.5;
  constexpr std::int64_t pairs_per_group = 128;
  if (block.run_count < 2)
    return 1;
  const auto weight = [&](bool clashes_only) {
    double sum = 0;
    Kokkos::parallel_reduce("talus::mf::sample_clashes", Items(space, 0, pairs_per_group * most),
                            DrawPair<Scalar>{block, clashes_only}, sum);
    return sum;
  };
  const double others = tolerated_clashes * weight(false) / std::max(1.0, weight(true));
  return static_cast<int>(
      std::min({1 + others, static_cast<double>(most), static_cast<double>(block.run_count)}));
}

template <class Scalar>
std::unique_ptr<Kernels<Scalar>> make_team_kernels(const ExecutionSpace& space, int concurrency) {
  return std::make_unique<TeamKernels<Scalar>>(space, concurrency);
}

template int safe_concurrency(const ExecutionSpace&, const Block<float>&, int);
template int safe_concurrency(const ExecutionSpace&, const Block<double>&, int);
template std::unique_ptr<Kernels<float>> make_team_kernels(const ExecutionSpace&, int);
template std::unique_ptr<Kernels<double>> make_team_kernels(const ExecutionSpace&, int);

} // namespace talus::detail
