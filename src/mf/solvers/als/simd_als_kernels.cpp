#include "mf/solvers/als/als_kernels.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/memory/prefetch.hpp"
#include "mf/solvers/als/panel_products.hpp"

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
      // The processor follows a long record by itself.
      for (int f = 0; f < std::min(width(), 128); f += RowLayout::line_bytes / sizeof(Scalar))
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

template <class Scalar>
class SimdAlsKernels final : public AlsKernels<Scalar> {
public:
  void solve(const RowProblem<Scalar>& problem, Range rows) override {
    solve_any_width(problem, rows, 32);
  }
  void solve(const StripedProblem<Scalar>& problem, Range rows) override {
    solve_any_width(problem, rows, 1); // its rows are long
  }

  std::vector<std::int64_t> gram(const Matrix<Scalar>& records, double scale) override {
    const int width = records.extent_int(1);
    const std::int64_t rows = als_block_rows(width);
    std::vector<std::int64_t> matrix(std::size_t{1} * width * width);
    std::vector<std::vector<std::int64_t>> sums(host_threads());
    for_each_block("talus::mf::gram", records, rows, 2 * rows * width,
                   [&](int thread, const Scalar* block, Scalar* work) {
                     sums[thread].resize(matrix.size());
                     add_gram(block, rows, width, scale, work, sums[thread].data());
                   });
    for (const std::vector<std::int64_t>& part : sums)
      if (!part.empty())
        unpack_gram<Scalar>(part.data(), width, matrix.data());
    return matrix;
  }

  void rotate(const Matrix<Scalar>& records, const Scalar* rotation) override {
    constexpr std::int64_t rows = 32; // which stay in the cache beside a panel
    const int width = records.extent_int(1);
    const auto panels = allocate_pages<Scalar>(std::size_t{1} * width * width);
    with_lanes<Scalar>(
        [&]<int Lanes>() { pack_panels<Lanes>(rotation, width, width, panels.get()); });
    for_each_block("talus::mf::rotate", records, rows, rows * width,
                   [&](int, Scalar* block, Scalar* product) {
                     multiply_by_panels(block, rows, panels.get(), width, product);
                     std::copy_n(product, rows * width, block);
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
  static void for_each_block(const char* label, const Matrix<Scalar>& records, std::int64_t rows,
                             std::size_t work_length, Visit visit) {
    share_out(label, static_cast<std::int64_t>(records.extent(0)) / rows, work_length,
              [&](int thread, std::int64_t block, Scalar* work) {
                visit(thread, &records(block * rows, 0), work);
              });
  }

  /// A thread takes a `piece` of so many rows at a time.
  template <class Problem>
  static void solve_any_width(const Problem& problem, Range rows, std::int64_t piece) {
    if (problem.plain().width == 64)
      solve_rows<64>(problem, rows, piece);
    else if (problem.plain().width == 128)
      solve_rows<128>(problem, rows, piece);
    else
      solve_rows<0>(problem, rows, piece);
  }

  template <int Width, class Problem>
  static void solve_rows(const Problem& problem, Range rows, std::int64_t piece) {
    const RowProblem<Scalar>& plain = problem.plain();
    const std::int64_t last_cell = plain.entries.starts[rows.end] - 1;
    share_out("talus::mf::solve_rows", divide_up(rows.size(), piece),
              plain.work_records * plain.width, [&](int, std::int64_t number, Scalar* work) {
                const std::int64_t first = rows.begin + number * piece;
                with_lanes<Scalar>([&]<int Lanes>() {
                  for (std::int64_t row = first; row < std::min(first + piece, rows.end); ++row)
                    problem.solve(OneThread<Scalar, Lanes, Width>{plain, last_cell}, row, work);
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
