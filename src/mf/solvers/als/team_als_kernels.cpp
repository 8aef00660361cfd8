#include "mf/solvers/als/als_kernels.hpp"

#include "core/kokkos/lanes.hpp"
#include "core/kokkos/spans.hpp"

namespace talus::mf {
namespace {

/// The lanes of `RowProblem` on a GPU. Each element of a record is always the same lane's, so no
/// lane reads what another has written.
template <class Scalar, class Lanes>
struct RecordWarp {
  const Lanes& warp;
  const RowProblem<Scalar>& problem;

  template <class Body>
  KOKKOS_FUNCTION void each(const Body& body) const {
    warp.each([&](int lane) {
      for (int f = lane; f < problem.width; f += warp.width())
        body(f);
    });
  }

  template <class Body>
  KOKKOS_FUNCTION void once(const Body& body) const {
    warp.once(body);
  }

  KOKKOS_FUNCTION Scalar dot(const Scalar* a, const Scalar* b) const {
    return warp.template sum<Scalar>([&](int lane) {
      Scalar part = 0;
      for (int f = lane; f < problem.width; f += warp.width())
        part += a[f] * b[f];
      return part;
    });
  }

  template <class Factor>
  KOKKOS_FUNCTION void add_cells(Range cells, const Scalar* v, Scalar* out,
                                 const Factor& factor) const {
    for (std::int64_t at = cells.begin; at < cells.end; ++at) {
      const Cell<Scalar> cell = problem.entries.cells[at];
      const Scalar* y = problem.others + std::int64_t{cell.column} * problem.width;
      const Scalar multiple = factor(cell.value, dot(v, y));
      each([&](int f) { out[f] += multiple * y[f]; });
    }
  }
};

template <class Scalar, class Problem>
struct SolveRows {
  Problem problem;
  Range rows;
  int warps;
  Scalar* work;

  template <class Lanes>
  KOKKOS_FUNCTION void operator()(const Lanes& warp) const {
    const RowProblem<Scalar>& plain = problem.plain();
    Scalar* own =
        work + std::int64_t{warp.index()} * RowProblem<Scalar>::work_records * plain.width;
    for (std::int64_t row = rows.begin + warp.index(); row < rows.end; row += warps)
      problem.solve(RecordWarp<Scalar, Lanes>{warp, plain}, row, own);
  }
};

/// Each call makes one element of the Gram matrix, over every `slices`-th block.
template <class Scalar>
struct SumGram {
  Matrix<Scalar> records;
  double scale;
  std::int64_t slices;
  std::int64_t* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t at, std::int64_t /*end*/) const {
    const auto width = static_cast<std::int64_t>(records.extent(1));
    const std::int64_t a = at / width % width;
    const std::int64_t b = at % width;
    const std::int64_t block = als_block_rows(width);
    std::int64_t total = 0;
    for (std::int64_t first = at / (width * width) * block;
         a <= b && first < static_cast<std::int64_t>(records.extent(0)); first += slices * block) {
      Scalar sum = 0;
      for (std::int64_t row = first; row < first + block; ++row)
        sum += records(row, a) * records(row, b);
      total += static_cast<std::int64_t>(sum * scale);
    }
    Kokkos::atomic_add(&sums[a * width + b], total);
  }
};

template <class Scalar>
struct RotateElement {
  const Scalar* records;
  const Scalar* rotation;
  std::int64_t width;
  Scalar* out;

  KOKKOS_FUNCTION void operator()(std::int64_t at, std::int64_t /*end*/) const {
    const Scalar* record = records + at / width * width;
    Scalar sum = 0;
    for (std::int64_t k = 0; k < width; ++k)
      sum += record[k] * rotation[k * width + at % width];
    out[at] = sum;
  }
};

template <class Scalar>
class TeamAlsKernels final : public AlsKernels<Scalar> {
public:
  explicit TeamAlsKernels(const ExecutionSpace& space) : space_(space) {}

  void solve(const RowProblem<Scalar>& problem, Range rows) override { solve_rows(problem, rows); }
  void solve(const StripedProblem<Scalar>& problem, Range rows) override {
    solve_rows(problem, rows);
  }

  std::vector<std::int64_t> gram(const Matrix<Scalar>& records, double scale) override {
    const auto elements = static_cast<std::int64_t>(records.extent(1) * records.extent(1));
    const std::int64_t block = als_block_rows(records.extent_int(1));
    const std::int64_t slices =
        std::min<std::int64_t>(64, static_cast<std::int64_t>(records.extent(0)) / block);
    const auto sums = zeros<Vector<std::int64_t>>(space_, "talus::mf::gram", elements);
    for_each_span("talus::mf::gram", space_, slices * elements, {1, block},
                  SumGram<Scalar>{records, scale, slices, sums.data()});
    return copy_to_host(space_, sums);
  }

  void rotate(const Matrix<Scalar>& records, const Scalar* rotation) override {
    const auto width = static_cast<std::int64_t>(records.extent(1));
    const auto size = static_cast<std::int64_t>(records.size());
    const std::int64_t piece = std::min(size, divide_up(std::int64_t{1} << 24, width) * width);
    Scalar* work = grown(space_, work_, piece);
    for (std::int64_t first = 0; first < size; first += piece) {
      const std::int64_t count = std::min(piece, size - first);
      for_each_span("talus::mf::rotate", space_, count, {1, width},
                    RotateElement<Scalar>{records.data() + first, rotation, width, work});
      copy_and_wait(space_, Vector<Scalar>(records.data() + first, count),
                    Vector<Scalar>(work, count));
    }
  }

private:
  template <class Problem>
  void solve_rows(const Problem& problem, Range rows) {
    const auto warps =
        static_cast<int>(std::min<std::int64_t>(Warp::resident(space_), rows.size()));
    if (warps == 0)
      return;
    Scalar* work =
        grown(space_, work_,
              std::size_t{1} * warps * RowProblem<Scalar>::work_records * problem.plain().width);
    for_each_group<Warp>("talus::mf::solve_rows", space_, warps,
                         SolveRows<Scalar, Problem>{problem, rows, warps, work});
    fence(space_);
  }

  ExecutionSpace space_;
  Vector<Scalar> work_;
};

} // namespace

template <class Scalar>
std::unique_ptr<AlsKernels<Scalar>> make_team_als_kernels(const ExecutionSpace& space) {
  return std::make_unique<TeamAlsKernels<Scalar>>(space);
}

template std::unique_ptr<AlsKernels<float>> make_team_als_kernels(const ExecutionSpace&);
template std::unique_ptr<AlsKernels<double>> make_team_als_kernels(const ExecutionSpace&);

} // namespace talus::mf
