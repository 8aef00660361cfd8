#include "logreg/kernels/gradient.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/vectors.hpp"
#include "core/memory/prefetch.hpp"
#include "core/util/exponentials.hpp"
#include "core/util/range.hpp"
#include "core/util/simd.hpp"

#include <array>
#include <numeric>

namespace talus::logreg {
namespace {

constexpr int line_doubles = 8;
constexpr int prefetch_doubles = 25 * line_doubles;

/// One thread's pass over its rows.
template <int Lanes, int Points>
class Slab {
public:
  Slab(const DeviceRows& rows, const double* points, double* gradient)
      : rows_(&rows), columns_(rows.columns), points_(points), gradient_(gradient) {}

  double run(Range range) {
    std::fill_n(gradient_, columns_, 0);
    if (!rows_->sparse)
      add_dense(range);
    else if (rows_->values.size() == 0)
      add_sparse(range, [](std::int64_t) { return 1.0; });
    else
      add_sparse(range, [values = rows_->values.data()](std::int64_t k) { return values[k]; });
    gradient_[columns_] = slopes_;
    return loss_.total();
  }

private:
  template <int Rows>
  using Scores = std::array<std::array<double, Rows>, Points>;

  const double* point(int p) const { return points_ + p * (columns_ + 1); }

  /// Counts the losses of `count` rows that lie `apart`, and returns their slopes.
  template <int Rows>
  std::array<double, Rows> settle(std::int64_t first, std::int64_t apart, std::int64_t count,
                                  const Scores<Rows>& scores) {
    Scores<Rows> tails;
    for (int p = 0; p < Points; ++p)
      for (int r = 0; r < Rows; ++r)
        tails[p][r] = exp_of_negative(-std::fabs(scores[p][r]));
    std::array<double, Rows> slopes{};
    for (int r = 0; r < count; ++r) {
      const double sign = rows_->signs(first + r * apart);
      const double weight = rows_->weight(first + r * apart);
      loss_.add({sign, scores.back()[r], tails.back()[r]}, weight);
      slopes_ += slopes[r] = weight * RowLoss(sign, scores[0][r], tails[0][r]).slope;
    }
    return slopes;
  }

  // Rows taken together share each load of the weights and of the gradient. They come from four
  // quarters of the slab, since hardware prefetchers then run twice as fast as on one stream.
  void add_dense(Range range) {
    constexpr int together = 4;
    const std::int64_t apart = range.size() / together;
    for (std::int64_t row = range.begin; row < range.begin + apart; ++row)
      add_dense_rows<together>(row, apart);
    for (std::int64_t row = range.begin + together * apart; row < range.end; ++row)
      add_dense_rows<1>(row, 0);
  }

  template <int Rows>
  void add_dense_rows(std::int64_t first, std::int64_t apart) {
    const std::int64_t width = columns_;
    const std::int64_t whole = width / Lanes * Lanes;
    const double* x = rows_->dense.data() + first * width;
    const std::int64_t stride = apart * width;

    std::array<std::array<Simd<double, Lanes>, Points>, Rows> sums{};
    for (std::int64_t j = 0; j < whole; j += Lanes)
      for (int r = 0; r < Rows; ++r) {
        if constexpr (Lanes == line_doubles) // hardware prefetchers fall behind such wide loads
          prefetch(x + r * stride + j + prefetch_doubles);
        for (int p = 0; p < Points; ++p)
          sums[r][p] += load_simd<Lanes>(x + r * stride + j) * load_simd<Lanes>(point(p) + j);
      }
    Scores<Rows> scores;
    for (int r = 0; r < Rows; ++r)
      for (int p = 0; p < Points; ++p)
        scores[p][r] =
            std::inner_product(point(p) + whole, point(p) + width, x + r * stride + whole,
                               sum_lanes<double, Lanes>(sums[r][p])) +
            point(p)[width];
    const std::array<double, Rows> slopes = settle<Rows>(first, apart, Rows, scores);

    for (std::int64_t j = 0; j < whole; j += Lanes) {
      Simd<double, Lanes> sum = load_simd<Lanes>(gradient_ + j);
      for (int r = 0; r < Rows; ++r)
        sum += slopes[r] * load_simd<Lanes>(x + r * stride + j);
      store_simd<Lanes>(gradient_ + j, sum);
    }
    for (std::int64_t j = whole; j < width; ++j)
      for (int r = 0; r < Rows; ++r)
        gradient_[j] += slopes[r] * x[r * stride + j];
  }

  // A loop for each stage lets the processor overlap the rows. Rare features miss the cache, so
  // each of the two passes over the entries asks for what the other will need.
  template <class Value>
  void add_sparse(Range range, Value value) {
    constexpr int together = 16;
    const std::int32_t* indices = rows_->indices.data();
    const std::int64_t last = rows_->entries() - 1;
    Scores<together> scores{};
    for (std::int64_t first = range.begin; first < range.end; first += together) {
      const std::int64_t count = std::min<std::int64_t>(together, range.end - first);
      const std::int64_t* offsets = rows_->offsets.data() + first;
      for (std::int64_t r = 0; r < count; ++r) {
        std::array<double, Points> sums{};
        for (std::int64_t k = offsets[r]; k < offsets[r + 1]; ++k) {
          prefetch(gradient_ + indices[k]);
          for (int p = 0; p < Points; ++p)
            sums[p] += value(k) * point(p)[indices[k]];
        }
        for (int p = 0; p < Points; ++p)
          scores[p][r] = sums[p] + point(p)[columns_];
      }
      const auto slopes = settle<together>(first, 1, count, scores);
      const std::int64_t ahead =
          std::clamp<std::int64_t>(last + 1 - offsets[count], 0, offsets[count] - offsets[0]);
      for (std::int64_t r = 0; r < count; ++r)
        for (std::int64_t k = offsets[r]; k < offsets[r + 1]; ++k) {
          prefetch(points_ + indices[k + ahead]);
          gradient_[indices[k]] += slopes[r] * value(k);
        }
    }
  }

  const DeviceRows* rows_;
  std::int64_t columns_;
  const double* points_;
  double* gradient_;
  double slopes_ = 0;
  LossSum loss_;
};

/// Slabs have equal shares of the entries.
std::int64_t slab_start(const DeviceRows& rows, int slab, int slabs) {
  if (!rows.sparse || slab == slabs)
    return share(rows.count, slab, slabs).begin;
  const std::int64_t* offsets = rows.offsets.data();
  return std::lower_bound(offsets, offsets + rows.count, share(rows.entries(), slab, slabs).begin) -
         offsets;
}

class SimdGradient {
public:
  SimdGradient(const ExecutionSpace& space, DeviceRows rows)
      : space_(space), rows_(std::move(rows)) {}

  double operator()(const Vector<const double>& points, const Vector<double>& gradient) {
    const DeviceRows& rows = rows_;
    // A slab must be worth its thread, and its copy of the gradient.
    constexpr std::int64_t least_entries = 8192;
    const auto slabs = static_cast<int>(std::clamp<std::int64_t>(
        rows.entries() / std::max(least_entries, rows.columns), 1, host_threads()));
    const std::int64_t stride = round_up(rows.columns + 1, line_doubles) + page_doubles;
    if (std::cmp_less(partial_.size(), (slabs - 1) * stride + page_doubles))
      partial_ = allocate<Vector<double>>(space_, "talus::logreg::partial",
                                          (slabs - 1) * stride + page_doubles);
    const auto sum_of = [&](int slab) {
      return slab == 0 ? gradient.data() : &partial_((slab - 1) * stride + page_doubles);
    };

    std::vector<double> losses(slabs);
    fence(space_);
    run_on_workers("talus::logreg::gradient", slabs, slabs, [&](int slab) {
      const FlushSubnormals flush;
      const Range range{slab_start(rows, slab, slabs), slab_start(rows, slab + 1, slabs)};
      losses[slab] = with_lanes<double>([&]<int Lanes>() {
        return points.size() == gradient.size()
                   ? Slab<Lanes, 1>(rows, points.data(), sum_of(slab)).run(range)
                   : Slab<Lanes, 2>(rows, points.data(), sum_of(slab)).run(range);
      });
    });
    for (int slab = 1; slab < slabs; ++slab)
      combine(space_, gradient, 1, gradient, 1,
              Vector<const double>(sum_of(slab), gradient.size()));
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

private:
  /// Threads' sums lie a page apart, since prefetchers would pull nearer ones to and fro.
  static constexpr std::int64_t page_doubles = 512;

  ExecutionSpace space_;
  DeviceRows rows_;
  Vector<double> partial_;
};

} // namespace

Gradient make_simd_gradient(const ExecutionSpace& space, const Dataset& rows) {
  return SimdGradient(space, DeviceRows::of(space, rows));
}

} // namespace talus::logreg
