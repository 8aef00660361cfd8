#include "mf/solvers/als/als_kernels.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/memory/prefetch.hpp"
#include "core/util/simd.hpp"

#include <array>
#include <atomic>

namespace talus::mf {
namespace {

/// The lanes of `RowProblem` on a CPU. A `Width` other than 0 lets the loops unroll.
template <class Scalar, int Lanes, int Width>
struct OneThread {
  using Pack = Simd<Scalar, Lanes>;

  const RowProblem<Scalar>& problem;
  std::int64_t last_cell; ///< that may be looked ahead to

  int width() const { return Width > 0 ? Width : problem.width; }

  template <class Body>
  void each(Body body) const {
    for (int f = 0; f < width(); ++f)
      body(f);
  }

  template <class Body>
  void once(Body body) const {
    body();
  }

  Scalar dot(const Scalar* a, const Scalar* b) const {
    Pack sum{};
    for (int f = 0; f < width(); f += Lanes)
      sum += load_simd<Lanes>(a + f) * load_simd<Lanes>(b + f);
    return sum_lanes<Scalar, Lanes>(sum);
  }

  template <class Factor>
  void add_cells(Range cells, const Scalar* v, Scalar* out, Factor factor) const {
    constexpr int together = 4; // which hides the latency of each one's sum
    std::int64_t at = cells.begin;
    for (; at + together <= cells.end; at += together)
      add_some<together>(at, v, out, factor);
    for (; at < cells.end; ++at)
      add_some<1>(at, v, out, factor);
  }

private:
  const Scalar* other(std::int64_t cell) const {
    return problem.others + std::int64_t{problem.entries.cells[cell].column} * width();
  }

  template <int Count, class Factor>
  [[gnu::always_inline]] void add_some(std::int64_t first, const Scalar* __restrict v,
                                       Scalar* __restrict out, Factor& factor) const {
    constexpr int ahead = 8;
    std::array<const Scalar*, Count> y;
    std::array<Pack, Count> sums{};
    for (int i = 0; i < Count; ++i) {
      y[i] = other(first + i);
      const Scalar* later = other(std::min(first + i + ahead, last_cell));
      for (int f = 0; f < width(); f += RowLayout::line_bytes / sizeof(Scalar))
        prefetch(later + f);
    }
    for (int f = 0; f < width(); f += Lanes)
      for (int i = 0; i < Count; ++i)
        sums[i] += load_simd<Lanes>(v + f) * load_simd<Lanes>(y[i] + f);
    std::array<Scalar, Count> factors;
    for (int i = 0; i < Count; ++i)
      factors[i] =
          factor(problem.entries.cells[first + i].value, sum_lanes<Scalar, Lanes>(sums[i]));
    for (int f = 0; f < width(); f += Lanes) {
      Pack sum = load_simd<Lanes>(out + f);
      for (int i = 0; i < Count; ++i)
        sum += factors[i] * load_simd<Lanes>(y[i] + f);
      store_simd<Lanes>(out + f, sum);
    }
  }
};

/// The matrix whose element (i, k) is `data[i * row_step + k * column_step]`.
template <class Scalar>
struct Strided {
  const Scalar* data;
  std::int64_t row_step;
  std::int64_t column_step;
};

constexpr int tile_rows = 4;

/// `tile_rows` rows and `Packs` registers of out = a b, where b and out are `width` wide.
template <int Lanes, int Packs, class Scalar>
void multiply_tile(Strided<Scalar> a, const Scalar* b, std::int64_t depth, int width, Scalar* out) {
  std::array<std::array<Simd<Scalar, Lanes>, Packs>, tile_rows> sums{};
  for (std::int64_t k = 0; k < depth; ++k)
    for (int i = 0; i < tile_rows; ++i)
      for (int p = 0; p < Packs; ++p)
        sums[i][p] += a.data[i * a.row_step + k * a.column_step] *
                      load_simd<Lanes>(b + k * width + p * Lanes);
  for (int i = 0; i < tile_rows; ++i)
    for (int p = 0; p < Packs; ++p)
      store_simd<Lanes>(out + i * width + p * Lanes, sums[i][p]);
}

/// `rows` rows of out = a b, or only the tiles that reach its upper triangle. A BLAS would be no
/// quicker at this size, and its sums would depend on how many rows a rank has.
template <class Scalar>
void multiply_rows(Strided<Scalar> a, std::int64_t rows, const Scalar* b, std::int64_t depth,
                   int width, bool upper_only, Scalar* out) {
  with_lanes<Scalar>([&]<int Lanes>() {
    constexpr int packs = Lanes * sizeof(Scalar) == 64 ? 4 : 2;
    for (int f = 0; f < width;) {
      const bool wide = f + packs * Lanes <= width;
      const int end = f + (wide ? packs * Lanes : Lanes);
      for (std::int64_t i = 0; i < (upper_only ? end : rows); i += tile_rows) {
        const Strided<Scalar> tile{a.data + i * a.row_step, a.row_step, a.column_step};
        if (wide)
          multiply_tile<Lanes, packs>(tile, b + f, depth, width, out + i * width + f);
        else
          multiply_tile<Lanes, 1>(tile, b + f, depth, width, out + i * width + f);
      }
      f = end;
    }
  });
}

template <class Scalar>
class SimdAlsKernels final : public AlsKernels<Scalar> {
public:
  void solve(const RowProblem<Scalar>& problem, Range rows) override {
    if (problem.width == 64)
      solve_rows<64>(problem, rows);
    else if (problem.width == 128)
      solve_rows<128>(problem, rows);
    else
      solve_rows<0>(problem, rows);
  }

  std::vector<std::int64_t> gram(const Matrix<Scalar>& records, double scale) override {
    const int width = records.extent_int(1);
    std::vector<std::vector<std::int64_t>> sums(
        host_threads(), std::vector<std::int64_t>(std::size_t{1} * width * width));
    for_each_block("talus::mf::gram", records, sums[0].size(),
                   [&](int thread, const Scalar* block, Scalar* product) {
                     multiply_rows<Scalar>({block, 1, width}, width, block, als_block_rows, width,
                                           true, product);
                     for (std::int64_t a = 0; a < width; ++a)
                       for (std::int64_t at = a * width + a; at < (a + 1) * width; ++at)
                         sums[thread][at] += static_cast<std::int64_t>(product[at] * scale);
                   });
    for (std::size_t thread = 1; thread < sums.size(); ++thread)
      std::ranges::transform(sums[0], sums[thread], sums[0].begin(), std::plus());
    return std::move(sums[0]);
  }

  void rotate(const Matrix<Scalar>& records, const Scalar* rotation) override {
    const int width = records.extent_int(1);
    for_each_block("talus::mf::rotate", records, als_block_rows * width,
                   [&](int, Scalar* block, Scalar* product) {
                     multiply_rows<Scalar>({block, width, 1}, als_block_rows, rotation, width,
                                           width, false, product);
                     std::copy_n(product, als_block_rows * width, block);
                   });
  }

private:
  /// Calls `visit(thread, number, work)` for `count` pieces of work, which the threads take as they
  /// come free.
  template <class Visit>
  static void share_out(const char* label, std::int64_t count, std::size_t work_length,
                        Visit visit) {
    std::atomic<std::int64_t> next = 0;
    const int threads = static_cast<int>(std::min<std::int64_t>(host_threads(), count));
    run_on_workers(label, threads, threads, [&](int thread) {
      const FlushSubnormals flush;
      const auto work = allocate_pages<Scalar>(work_length);
      for (std::int64_t number = next++; number < count; number = next++) {
        visit(thread, number, work.get());
        comm::show_progress();
      }
    });
  }

  template <class Visit>
  static void for_each_block(const char* label, const Matrix<Scalar>& records,
                             std::size_t work_length, Visit visit) {
    share_out(label, static_cast<std::int64_t>(records.extent(0)) / als_block_rows, work_length,
              [&](int thread, std::int64_t block, Scalar* work) {
                visit(thread, &records(block * als_block_rows, 0), work);
              });
  }

  template <int Width>
  static void solve_rows(const RowProblem<Scalar>& problem, Range rows) {
    constexpr std::int64_t piece = 32;
    const std::int64_t last_cell = problem.entries.starts[rows.end] - 1;
    share_out("talus::mf::solve_rows", divide_up(rows.size(), piece),
              problem.work_records * problem.width, [&](int, std::int64_t number, Scalar* work) {
                const std::int64_t first = rows.begin + number * piece;
                with_lanes<Scalar>([&]<int Lanes>() {
                  for (std::int64_t row = first; row < std::min(first + piece, rows.end); ++row)
                    problem.solve(OneThread<Scalar, Lanes, Width>{problem, last_cell}, row, work);
                });
              });
  }
};

} // namespace

template <class Scalar>
std::unique_ptr<AlsKernels<Scalar>> make_simd_als_kernels() {
  return std::make_unique<SimdAlsKernels<Scalar>>();
}

template std::unique_ptr<AlsKernels<float>> make_simd_als_kernels();
template std::unique_ptr<AlsKernels<double>> make_simd_als_kernels();

} // namespace talus::mf
