#include "mf/kernels.hpp"

#include "core/host_threads.hpp"
#include "core/prefetch.hpp"
#include "core/simd.hpp"
#include "mf/window.hpp"

namespace talus::detail {
namespace {

/// The loops over one block. `Lines` is the number of cache lines that a record's factors fill,
/// or 0 if that is known only at run time.
template <class Scalar, int Lines>
class BlockLoops {
public:
  using Item = typename Window<Scalar>::Item;

  explicit BlockLoops(const Block<Scalar>& block)
      : layout_(block.layout), rows_(block.rows), columns_(block.columns.data) {}

  /// One update is a long chain of dependent steps, which leaves most of a core idle. So the
  /// window is cut into `ways` parts, and one entry of each goes through the steps side by side.
  /// Entries that share a row or a column go one by one, so the result is that of plain SGD.
  template <class Rule>
  double train_interleaved(const Item* items, int count, Rule rule) const {
    const int stride = count / ways;
    Scalar squares = 0;
    for (const Item* item = items; item != items + stride; ++item) {
      if (independent(item, stride))
        squares += update<ways>(item, stride, rule);
      else
        for (int way = 0; way < ways; ++way)
          squares += update<1>(item + way * stride, 0, rule);
    }
    return squares + train_in_order(items + ways * stride, count % ways, rule);
  }

  template <class Rule>
  double train_in_order(const Item* items, int count, Rule rule) const {
    double squares = 0;
    for (int i = 0; i < count; ++i)
      squares += update<1>(items + i, 0, rule);
    return squares;
  }

  double squared_error(const Item* items, int count) const {
    constexpr int ahead = 8;
    double squares = 0;
    for (const Item* item = items; item != items + count; ++item) {
      prefetch_record(column(item[ahead]));
      if (item[ahead].row != item[ahead - 1].row)
        prefetch_record(row(item[ahead]));
      const double error = error_of(*item);
      squares += error * error;
    }
    return squares;
  }

  [[gnu::always_inline]] Scalar dot(const Scalar* a, const Scalar* b) const {
    // Two sums halve the chain of additions.
    Register<Scalar> sum{};
    Register<Scalar> other_sum{};
    const int end = padded_rank();
#pragma GCC unroll 16
    for (int at = 0; at < end; at += lanes) {
      sum += load(a + at) * load(b + at);
      std::swap(sum, other_sum);
    }
    return sum_lanes<Scalar>(sum + other_sum);
  }

private:
  static constexpr int ways = 4;
  static constexpr int lanes = register_lanes<Scalar>;
  static constexpr int line = RowLayout::line_bytes / sizeof(Scalar);

  int padded_rank() const { return Lines > 0 ? Lines * line : layout_.padded_rank; }
  Scalar* row(const Item& item) const { return rows_ + std::int64_t{item.row} * layout_.width; }
  Scalar* column(const Item& item) const {
    return columns_ + std::int64_t{item.column} * layout_.width;
  }

  [[gnu::always_inline]] void prefetch_record(const Scalar* record) const {
    for (int at = 0; at < padded_rank(); at += line)
      prefetch(record + at);
    prefetch(record + layout_.bias);
  }

  [[gnu::always_inline]] Scalar error_of(const Item& item) const {
    const int bias = layout_.bias;
    return item.value - row(item)[bias] - column(item)[bias] - dot(row(item), column(item));
  }

  static bool independent(const Item* item, int stride) {
    int clashes = 0;
    for (int a = 1; a < ways; ++a)
      for (int b = 0; b < a; ++b)
        clashes |= static_cast<int>(item[a * stride].row == item[b * stride].row) |
                   static_cast<int>(item[a * stride].column == item[b * stride].column);
    return clashes == 0;
  }

  /// Advances the scalars of N records at once.
  template <int N, class Rule>
  [[gnu::always_inline]] Move<Simd<Scalar, N>> advance(Scalar* const (&records)[N],
                                                       Simd<Scalar, N> errors, Rule rule) const {
    const auto stored = [&](int n) { return scalars_of(records[n], layout_); };
    RowScalars<Simd<Scalar, N>> scalars{
        make_simd<Scalar, N>([&](int n) { return stored(n).bias; }),
        make_simd<Scalar, N>([&](int n) { return stored(n).squared_errors; }),
        make_simd<Scalar, N>([&](int n) { return stored(n).inverse_count; })};
    const auto move = rule.advance(scalars, errors);
    for (int n = 0; n < N; ++n)
      set_scalars<Scalar>(records[n], layout_, scalars.bias[n], scalars.squared_errors[n]);
    return move;
  }

  /// Moves the factors of one entry. Meanwhile it asks for the records of later entries, spread
  /// over the loop so that the requests never queue up.
  template <class Rule>
  [[gnu::always_inline]] void apply(const Item* item, Scalar* w, Scalar* h, Move<Scalar> w_move,
                                    Move<Scalar> h_move, Rule rule) const {
    constexpr int ahead = 2;
    const Scalar* later_column = column(item[ahead]);
    prefetch(later_column + layout_.bias);
    if (item[ahead + 1].row != item[ahead].row)
      prefetch_record(row(item[ahead + 1]));
    const int squares = padded_rank();
#pragma GCC unroll 8
    for (int first = 0; first < squares; first += line) {
      prefetch(later_column + first);
      for (int at = first; at < first + line; at += lanes) {
        const auto old_w = load(w + at);
        const auto old_h = load(h + at);
        Register<Scalar> w_square{};
        Register<Scalar> h_square{};
        if constexpr (Rule::with_squares) {
          w_square = load(w + squares + at);
          h_square = load(h + squares + at);
        }
        store(w + at, rule.apply(w_move, old_w, old_h, w_square));
        store(h + at, rule.apply(h_move, old_h, old_w, h_square));
        if constexpr (Rule::with_squares) {
          store(w + squares + at, w_square);
          store(h + squares + at, h_square);
        }
      }
    }
  }

  /// Updates for N independent entries, `stride` apart. Returns their squared errors.
  template <int N, class Rule>
  [[gnu::always_inline]] Scalar update(const Item* item, int stride, Rule rule) const {
    Scalar* w[N];
    Scalar* h[N];
    Scalar error[N];
    Scalar squares = 0;
#pragma GCC unroll 4
    for (int n = 0; n < N; ++n) {
      w[n] = row(item[n * stride]);
      h[n] = column(item[n * stride]);
      error[n] = error_of(item[n * stride]);
      squares += error[n] * error[n];
    }
    const auto errors = make_simd<Scalar, N>([&](int n) { return error[n]; });
    const auto w_moves = advance(w, errors, rule);
    const auto h_moves = advance(h, errors, rule);
    for (int n = 0; n < N; ++n)
      apply(item + n * stride, w[n], h[n], {w_moves.own[n], w_moves.other[n]},
            {h_moves.own[n], h_moves.other[n]}, rule);
    return squares;
  }

  RowLayout layout_;
  Scalar* rows_;
  Scalar* columns_;
};

/// Sums `process(loops, items, count)` over the windows of a block.
template <class Scalar, class Process>
double sum_over_windows(const Block<Scalar>& block, std::optional<Shuffle> shuffle,
                        const std::function<void()>& poll, Process process) {
  const auto run = [&](auto loops) {
    double sum = 0;
    for (Window<Scalar> window(block, shuffle); window.advance(); poll())
      sum += process(loops, window.items(), window.size());
    return sum;
  };
  [[maybe_unused]] const FlushSubnormals flush;
  switch (block.layout.padded_rank * sizeof(Scalar) / RowLayout::line_bytes) {
  case 1:
    return run(BlockLoops<Scalar, 1>(block));
  case 2:
    return run(BlockLoops<Scalar, 2>(block));
  case 4:
    return run(BlockLoops<Scalar, 4>(block));
  case 8:
    return run(BlockLoops<Scalar, 8>(block));
  default:
    return run(BlockLoops<Scalar, 0>(block));
  }
}

/// The lanes of `PairPass`.
template <class Scalar>
struct OneThread {
  int factors; ///< padded

  static Scalar read(const Scalar* address) { return *address; }

  template <class Body>
  void each(Body body) const {
    for (int f = 0; f < factors; ++f)
      body(f);
  }

  template <class Term>
  Scalar sum(Term term) const {
    constexpr int lanes = register_lanes<Scalar>;
    Register<Scalar> parts{};
    for (int at = 0; at < factors; at += lanes)
      parts += make_simd<Scalar, lanes>([&](int lane) { return term(at + lane); });
    return sum_lanes<Scalar>(parts);
  }

  template <class Body>
  void once(Body body) const {
    body();
  }
};

template <class Scalar>
class SimdKernels final : public Kernels<Scalar> {
public:
  int workers() const override { return host_threads(); }

  double train(const Block<Scalar>& block, const UpdateRule<Scalar>& any_rule,
               std::optional<Shuffle> shuffle, const std::function<void()>& poll) const override {
    const auto with_rule = [&](auto rule) {
      return sum_over_windows(block, shuffle, poll, [&](auto loops, auto* items, int count) {
        return shuffle ? loops.train_interleaved(items, count, rule)
                       : loops.train_in_order(items, count, rule);
      });
    };
    return std::visit(with_rule, any_rule);
  }

  double squared_error(const Block<Scalar>& block,
                       const std::function<void()>& poll) const override {
    return sum_over_windows(block, std::nullopt, poll, [](auto loops, auto* items, int count) {
      return loops.squared_error(items, count);
    });
  }

  double rank_pairs(const PairPass<Scalar>& pass,
                    const std::function<void()>& poll) const override {
    constexpr int runs_between_polls = 64;
    [[maybe_unused]] const FlushSubnormals flush;
    const Permutation order = pass.run_order();
    double loss = 0;
    for (std::int64_t n = 0; n < pass.block.run_count; ++n) {
      loss += pass.visit(OneThread<Scalar>{pass.block.layout.padded_rank}, order(n));
      if (n % runs_between_polls == 0)
        poll();
    }
    return loss;
  }

  double penalty(Records<Scalar> records, RowLayout layout,
                 const UpdateRule<Scalar>& any_rule) const override {
    const BlockLoops<Scalar, 0> loops({.layout = layout, .columns = {}});
    const auto with_rule = [&](auto rule) {
      double sum = 0;
      for (std::int64_t i = 0; i < records.count; ++i) {
        const Scalar* record = records.data + i * layout.width;
        sum += rule.penalty(loops.dot(record, record), scalars_of(record, layout));
      }
      return sum;
    };
    return std::visit(with_rule, any_rule);
  }
};

} // namespace

template <class Scalar>
std::unique_ptr<Kernels<Scalar>> make_simd_kernels() {
  return std::make_unique<SimdKernels<Scalar>>();
}

template std::unique_ptr<Kernels<float>> make_simd_kernels();
template std::unique_ptr<Kernels<double>> make_simd_kernels();

} // namespace talus::detail
