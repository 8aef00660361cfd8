#include "mf/kernels/kernels.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/memory/prefetch.hpp"
#include "core/util/simd.hpp"
#include "mf/kernels/quad.hpp"
#include "mf/layout/shuffle_buffer.hpp"

#include <utility>

namespace talus::mf {
namespace {

/// The loops over one block. `Lines` is the number of cache lines that a record's factors fill,
/// or 0 if that is known only at run time.
template <class Scalar, int Lanes, int Lines>
class BlockLoops {
public:
  using Item = typename ShuffleBuffer<Scalar>::Item;

  explicit BlockLoops(const Block<Scalar>& block)
      : layout_(block.layout), rows_(block.rows), columns_(block.columns.data) {}

  /// One update is a long chain of dependent steps, which leaves most of a core idle. So the
  /// buffer is cut into eight parts. A quad, with an entry from each of four parts, goes through
  /// the steps side by side, while the quad before it, from the other parts, finishes. Entries that
  /// share a row or a column wait for each other, so the result is that of plain SGD.
  template <class Rule>
  double train_interleaved(const Item* items, int count, Rule rule) const {
    const int stride = count / 8;
    Octet<Scalar> squares{};
    double other_squares = 0;
    const Item* pending = nullptr;
    QuadKeys pending_keys;
    Octets<Scalar> pending_scalars{};
    Move<Octet<Scalar>> moves{};
    for (int step = 0; step < 2 * stride; ++step) {
      const Item* quad = items + (step >> 1) + (step & 1) * 4 * stride;
      const QuadKeys keys(quad, stride);
      if (keys.clash_or_meet(pending_keys)) [[unlikely]] {
        finish(std::exchange(pending, nullptr), stride, pending_scalars, moves, rule);
        if (keys.clash()) {
          for (int n = 0; n < 4; ++n)
            other_squares += train_in_order(quad + n * stride, 1, rule);
          continue;
        }
      }
      Octets<Scalar> stored;
      const Octet<Scalar> errors = measure(quad, stride, stored);
      finish(pending, stride, pending_scalars, moves, rule);
      squares += errors * errors;
      RowScalars<Octet<Scalar>> scalars{stored[0], stored[1], stored[2]};
      moves = rule.advance(scalars, errors, halves_swapped<Scalar>(scalars.errors_per_entry()));
      pending_scalars = {scalars.bias, scalars.squared_errors, scalars.inverse_count,
                         Octet<Scalar>{}};
      pending = quad;
      pending_keys = keys;
    }
    finish(pending, stride, pending_scalars, moves, rule);
    return sum_lanes<Scalar, 8>(squares) / 2 + other_squares +
           train_in_order(items + 8 * stride, count % 8, rule);
  }

  template <class Rule>
  double train_in_order(const Item* items, int count, Rule rule) const {
    double squares = 0;
    for (const Item* item = items; item != items + count; ++item) {
      const Scalar error = error_of(*item);
      squares += error * error;
      const RowScalars<Scalar> w = scalars_of(row(*item), layout_);
      const RowScalars<Scalar> h = scalars_of(column(*item), layout_);
      const auto advance = [&](Scalar* record, RowScalars<Scalar> own, RowScalars<Scalar> other) {
        const Move<Scalar> move = rule.advance(own, error, other.errors_per_entry());
        set_scalars(record, layout_, own.bias, own.squared_errors);
        return move;
      };
      apply(item, row(*item), column(*item), advance(row(*item), w, h),
            advance(column(*item), h, w), rule);
    }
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
    return sum_lanes<Scalar, Lanes>(partial_dot(a, b));
  }

private:
  [[gnu::always_inline]] Simd<Scalar, Lanes> partial_dot(const Scalar* a, const Scalar* b) const {
    // Two sums halve the chain of additions.
    Simd<Scalar, Lanes> sum{};
    Simd<Scalar, Lanes> other_sum{};
    const int end = padded_rank();
#pragma GCC unroll 16
    for (int at = 0; at < end; at += Lanes) {
      sum += load_simd<Lanes>(a + at) * load_simd<Lanes>(b + at);
      std::swap(sum, other_sum);
    }
    return sum + other_sum;
  }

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

  /// A quad's errors, in both halves. `scalars` gets the members of its RowScalars.
  [[gnu::always_inline]] Octet<Scalar> measure(const Item* quad, int stride,
                                               Octets<Scalar>& scalars) const {
    Octets<Scalar> dots;
#pragma GCC unroll 4
    for (int n = 0; n < 4; ++n) {
      const Scalar* w = row(quad[n * stride]);
      const Scalar* h = column(quad[n * stride]);
      scalars[n] = load_halves(w + layout_.bias, h + layout_.bias);
      dots[n] = as_octet<Scalar, Lanes>(partial_dot(w, h));
    }
    scalars = transposed<Scalar>(scalars);
    dots = transposed<Scalar>(dots);
    const auto values = make_simd<Scalar, 4>([&](int n) { return quad[n * stride].value; });
    return __builtin_shufflevector(values, values, 0, 1, 2, 3, 0, 1, 2, 3) -
           halves_added<Scalar>((dots[0] + dots[1]) + (dots[2] + dots[3]) + scalars[0]);
  }

  /// Moves the factors of one entry. Meanwhile it asks for the records of later entries, spread
  /// over the loop so that the requests never queue up.
  template <class Rule>
  [[gnu::always_inline]] void apply(const Item* item, Scalar* w, Scalar* h, Move<Scalar> w_move,
                                    Move<Scalar> h_move, Rule rule) const {
    const Scalar* later_column = column(item[1]);
    prefetch(later_column + layout_.bias);
    if (item[2].row != item[1].row)
      prefetch_record(row(item[2]));
    const int squares = padded_rank();
#pragma GCC unroll 8
    for (int first = 0; first < squares; first += line) {
      prefetch(later_column + first);
      for (int at = first; at < first + line; at += Lanes) {
        const auto old_w = load_simd<Lanes>(w + at);
        const auto old_h = load_simd<Lanes>(h + at);
        Simd<Scalar, Lanes> w_square{};
        Simd<Scalar, Lanes> h_square{};
        if constexpr (Rule::with_squares) {
          w_square = load_simd<Lanes>(w + squares + at);
          h_square = load_simd<Lanes>(h + squares + at);
        }
        store_simd<Lanes>(w + at, rule.apply(w_move, old_w, old_h, w_square));
        store_simd<Lanes>(h + at, rule.apply(h_move, old_h, old_w, h_square));
        if constexpr (Rule::with_squares) {
          store_simd<Lanes>(w + squares + at, w_square);
          store_simd<Lanes>(h + squares + at, h_square);
        }
      }
    }
  }

  /// Stores a quad's new scalars and moves its factors, unless it is null.
  template <class Rule>
  [[gnu::always_inline]] void finish(const Item* quad, int stride, const Octets<Scalar>& scalars,
                                     const Move<Octet<Scalar>>& moves, Rule rule) const {
    if (quad == nullptr)
      return;
    const Octets<Scalar> records = transposed<Scalar>(scalars);
    for (int n = 0; n < 4; ++n, quad += stride) {
      Scalar* w = row(*quad);
      Scalar* h = column(*quad);
      apply(quad, w, h, {moves.own[n], moves.other[n]}, {moves.own[4 + n], moves.other[4 + n]},
            rule);
      store_halves(w + layout_.bias, h + layout_.bias, records[n]);
    }
  }

  RowLayout layout_;
  Scalar* rows_;
  Scalar* columns_;
};

/// Sums `process(loops, items, count)` over the shuffle buffers of a block.
template <class Scalar, class Process>
double sum_over_buffers(const Block<Scalar>& block, std::optional<Shuffle> shuffle,
                        const std::function<void()>& poll, Process process) {
  const auto run = [&]<int Lines>(std::integral_constant<int, Lines>) {
    return with_lanes<Scalar>([&]<int Lanes>() {
      const BlockLoops<Scalar, Lanes, Lines> loops(block);
      double sum = 0;
      for (ShuffleBuffer<Scalar> buffer(block, shuffle); buffer.advance(); poll())
        sum += process(loops, buffer.items(), buffer.size());
      return sum;
    });
  };
  const FlushSubnormals flush;
  switch (block.layout.padded_rank * sizeof(Scalar) / RowLayout::line_bytes) {
  case 1:
    return run(std::integral_constant<int, 1>());
  case 2:
    return run(std::integral_constant<int, 2>());
  case 4:
    return run(std::integral_constant<int, 4>());
  case 8:
    return run(std::integral_constant<int, 8>());
  default:
    return run(std::integral_constant<int, 0>());
  }
}

/// The lanes of `PairPass`.
template <class Scalar, int Lanes>
struct OneThread {
  int factors; ///< padded

  static Scalar read(const Scalar* address) { return *address; }
  static void move(Scalar* address, Scalar /*before*/, Scalar after, bool /*nonnegative*/) {
    *address = after;
  }
  static Move<Scalar> advance(const PairRule<Scalar>& rule, Scalar* squared_errors, Scalar error) {
    return rule.advance(*squared_errors, error);
  }

  template <class Body>
  void each(Body body) const {
    for (int f = 0; f < factors; ++f)
      body(f);
  }

  template <class Term>
  Scalar sum(Term term) const {
    Simd<Scalar, Lanes> parts{};
    for (int at = 0; at < factors; at += Lanes)
      parts += make_simd<Scalar, Lanes>([&](int lane) { return term(at + lane); });
    return sum_lanes<Scalar, Lanes>(parts);
  }

  template <class Make>
  auto broadcast(Make make) const {
    return make();
  }
};

template <class Scalar>
class SimdKernels final : public Kernels<Scalar> {
public:
  int workers() const override { return host_threads(); }

  double train(const Block<Scalar>& block, const UpdateRule<Scalar>& any_rule,
               std::optional<Shuffle> shuffle, const std::function<void()>& poll) const override {
    const auto with_rule = [&](auto rule) {
      return sum_over_buffers(block, shuffle, poll, [&](auto loops, auto* items, int count) {
        return shuffle ? loops.train_interleaved(items, count, rule)
                       : loops.train_in_order(items, count, rule);
      });
    };
    return std::visit(with_rule, any_rule);
  }

  double squared_error(const Block<Scalar>& block,
                       const std::function<void()>& poll) const override {
    return sum_over_buffers(block, std::nullopt, poll, [](auto loops, auto* items, int count) {
      return loops.squared_error(items, count);
    });
  }

  double rank_pairs(const PairPass<Scalar>& pass,
                    const std::function<void()>& poll) const override {
    constexpr int runs_between_polls = 64;
    const FlushSubnormals flush;
    const Permutation order = pass.run_order();
    return with_lanes<Scalar>([&]<int Lanes>() {
      double loss = 0;
      for (std::int64_t n = 0; n < pass.block.run_count; ++n) {
        loss += pass.visit(OneThread<Scalar, Lanes>{pass.block.layout.padded_rank}, order(n));
        if (n % runs_between_polls == 0)
          poll();
      }
      return loss;
    });
  }

  double penalty(Records<Scalar> records, RowLayout layout,
                 const UpdateRule<Scalar>& any_rule) const override {
    const auto with_rule = [&](auto rule) {
      return with_lanes<Scalar>([&]<int Lanes>() {
        const BlockLoops<Scalar, Lanes, 0> loops({.layout = layout, .columns = {}});
        double sum = 0;
        for (std::int64_t i = 0; i < records.count; ++i) {
          const Scalar* record = records.data + i * layout.width;
          sum += rule.penalty(loops.dot(record, record), scalars_of(record, layout));
        }
        return sum;
      });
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

} // namespace talus::mf
