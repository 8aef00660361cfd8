#include "mf/kernels.hpp"

#include <algorithm>

namespace talus::detail {
namespace {

using Policy = Kokkos::TeamPolicy<ExecutionSpace>;
using Team = Policy::member_type;

/// Teams of one thread, whose vector lanes share the factors.
Policy lane_groups(const ExecutionSpace& space, std::int64_t groups, int rank) {
  int lanes = 1;
  while (lanes < rank && 2 * lanes <= Policy::vector_length_max())
    lanes *= 2;
  return {space, static_cast<int>(groups), 1, lanes};
}

template <class Scalar>
KOKKOS_INLINE_FUNCTION Scalar dot(const Team& team, const Scalar* a, const Scalar* b, int rank) {
  Scalar sum = 0;
  Kokkos::parallel_reduce(
      Kokkos::ThreadVectorRange(team, rank), [&](int f, Scalar& part) { part += a[f] * b[f]; },
      sum);
  return sum;
}

/// Stands in for a rule where entries are only measured.
struct NoUpdate {};

template <class Scalar, class Rule>
struct VisitRuns {
  Block<Scalar> block;
  Rule rule;
  bool shuffles_runs = false;
  bool shuffles_cells = false;
  std::uint64_t key = 0;

  KOKKOS_FUNCTION void operator()(const Team& team, double& total) const {
    const Permutation runs = shuffles_runs ? Permutation(block.run_count, key) : Permutation();
    double squares = 0;
    std::int64_t left = block.limit;
    for (std::int64_t n = team.league_rank(); n < block.run_count; n += team.league_size()) {
      const Run run = block.runs[runs(n)];
      const Permutation cells =
          shuffles_cells ? Permutation(run.length, mix(key + n)) : Permutation();
      for (std::uint32_t i = 0; i < run.length && left > 0; ++i, --left) {
        const double error =
            visit(team, block.record_of(run), block.cells[run.first_cell + cells(i)]);
        squares += error * error;
      }
    }
    Kokkos::single(Kokkos::PerTeam(team), [&] { total += squares; });
  }

  KOKKOS_FUNCTION Scalar visit(const Team& team, std::int64_t row, Cell<Scalar> cell) const {
    const RowLayout layout = block.layout;
    Scalar* w = block.rows + row * layout.width;
    Scalar* h = block.columns.data + std::int64_t{block.record_of(cell)} * layout.width;
    // The reduction joins the lanes, so all have read these before one writes them.
    RowScalars<Scalar> w_scalars = scalars_of(w, layout);
    RowScalars<Scalar> h_scalars = scalars_of(h, layout);
    const Scalar error =
        cell.value - w_scalars.bias - h_scalars.bias - dot(team, w, h, layout.rank);
    if constexpr (!std::is_same_v<Rule, NoUpdate>) {
      const Move<Scalar> w_move = rule.advance(w_scalars, error);
      const Move<Scalar> h_move = rule.advance(h_scalars, error);
      const int squares = Rule::with_squares ? layout.padded_rank : 0;
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, layout.rank), [&](int f) {
        const Scalar old_w = w[f];
        w[f] = rule.apply(w_move, old_w, h[f], w[squares + f]);
        h[f] = rule.apply(h_move, h[f], old_w, h[squares + f]);
      });
      Kokkos::single(Kokkos::PerThread(team), [&] {
        set_scalars(w, layout, w_scalars.bias, w_scalars.squared_errors);
        set_scalars(h, layout, h_scalars.bias, h_scalars.squared_errors);
      });
    }
    return error;
  }
};

template <class Scalar, class Rule>
struct SumPenalty {
  Records<Scalar> records;
  RowLayout layout;
  Rule rule;

  KOKKOS_FUNCTION void operator()(const Team& team, double& total) const {
    for (std::int64_t i = team.league_rank(); i < records.count; i += team.league_size()) {
      const Scalar* record = records.data + i * layout.width;
      const Scalar norm = dot(team, record, record, layout.rank);
      Kokkos::single(Kokkos::PerTeam(team),
                     [&] { total += rule.penalty(norm, scalars_of(record, layout)); });
    }
  }
};

template <class Scalar>
class TeamKernels final : public Kernels<Scalar> {
public:
  TeamKernels(const ExecutionSpace& space, int concurrency)
      : space_(space), concurrency_(concurrency) {}

  int workers() const override { return 1; }

  double train(const Block<Scalar>& block, const UpdateRule<Scalar>& any_rule,
               std::optional<Shuffle> shuffle, const std::function<void()>&) const override {
    // Few groups for each column keep lost updates rare. One keeps the order, or the limit,
    // exactly.
    const bool spreads = shuffle && block.limit == no_limit;
    const std::int64_t groups = spreads ? std::min(block.run_count, block.columns.count / 8) : 1;
    const std::uint64_t key = shuffle ? shuffle->random.bits() : 0;
    const auto with_rule = [&](auto rule) {
      return sum("talus::mf::update", groups, block.layout,
                 VisitRuns<Scalar, decltype(rule)>{block, rule, shuffle && shuffle->runs,
                                                   shuffle && shuffle->cells, key});
    };
    return std::visit(with_rule, any_rule);
  }

  double squared_error(const Block<Scalar>& block, const std::function<void()>&) const override {
    return sum("talus::mf::squared_error", block.run_count, block.layout,
               VisitRuns<Scalar, NoUpdate>{block, {}});
  }

  double penalty(Records<Scalar> records, RowLayout layout,
                 const UpdateRule<Scalar>& any_rule) const override {
    const auto with_rule = [&](auto rule) {
      return sum("talus::mf::penalty", records.count, layout,
                 SumPenalty<Scalar, decltype(rule)>{records, layout, rule});
    };
    return std::visit(with_rule, any_rule);
  }

private:
  template <class Functor>
  double sum(const char* label, std::int64_t groups, RowLayout layout, Functor functor) const {
    double total = 0;
    groups = std::clamp<std::int64_t>(groups, 1, concurrency_);
    Kokkos::parallel_reduce(label, lane_groups(space_, groups, layout.rank), functor, total);
    return total;
  }

  ExecutionSpace space_;
  int concurrency_;
};

} // namespace

template <class Scalar>
std::unique_ptr<Kernels<Scalar>> make_team_kernels(const ExecutionSpace& space, int concurrency) {
  return std::make_unique<TeamKernels<Scalar>>(space, concurrency);
}

template std::unique_ptr<Kernels<float>> make_team_kernels(const ExecutionSpace&, int);
template std::unique_ptr<Kernels<double>> make_team_kernels(const ExecutionSpace&, int);

} // namespace talus::detail
