#include "mf/solvers/als/als_kernels.hpp"

#include "core/kokkos/lanes.hpp"
#include "core/kokkos/sort.hpp"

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

/// Warps take turns at the `items`, and call `task(lanes, item, work)`.
template <class Scalar, class Task>
struct InTurns {
  Task task;
  Range items;
  int warps;
  Scalar* work;

  KOKKOS_FUNCTION void operator()(const Warp& warp) const {
    const RowProblem<Scalar>& plain = task.problem.plain();
    Scalar* own =
        work + std::int64_t{warp.index()} * RowProblem<Scalar>::work_records * plain.width;
    for (std::int64_t item = items.begin + warp.index(); item < items.end; item += warps)
      task(RecordWarp<Scalar, Warp>{warp, plain}, item, own);
  }
};

constexpr std::int64_t long_row = 1024;
constexpr std::int64_t piece_cells = 256;

template <class Scalar>
struct SolveShortRow {
  RowProblem<Scalar> problem;

  template <class Lanes>
  KOKKOS_FUNCTION void operator()(const Lanes& lanes, std::int64_t row, Scalar* work) const {
    if (problem.entries.starts[row + 1] - problem.entries.starts[row] < long_row)
      problem.solve(lanes, row, work);
  }
};

template <class Scalar>
struct BeginRound {
  StripedProblem<Scalar> problem;

  template <class Lanes>
  KOKKOS_FUNCTION void operator()(const Lanes& lanes, std::int64_t row, Scalar* /*work*/) const {
    if (problem.takes(row))
      problem.begin_round(lanes, row);
  }
};

/// Stripes are cut into pieces from their own starts, so that no sum depends on where a row is
/// stored. A warp adds the pieces that start in its window of the cells.
template <class Scalar>
struct AddPieces {
  StripedProblem<Scalar> problem;
  Range rows;

  KOKKOS_FUNCTION std::int64_t start(std::int64_t row) const {
    return problem.rows.entries.starts[row];
  }

  KOKKOS_FUNCTION std::int64_t row_at(std::int64_t cell) const {
    return partition_point(rows.begin, rows.end,
                           [&](std::int64_t row) { return start(row + 1) <= cell; });
  }

  KOKKOS_FUNCTION Range stripe_at(std::int64_t row, std::int64_t cell) const {
    const Cell<Scalar>* cells = problem.rows.entries.cells;
    const std::int64_t low = cells[cell].column / problem.stripe_length * problem.stripe_length;
    const std::int64_t high = low + problem.stripe_length;
    return {
        partition_point(start(row), cell, [&](std::int64_t at) { return cells[at].column < low; }),
        partition_point(cell, start(row + 1),
                        [&](std::int64_t at) { return cells[at].column < high; })};
  }

  template <class Lanes>
  KOKKOS_FUNCTION void operator()(const Lanes& lanes, std::int64_t window, Scalar* work) const {
    const auto lower = [](std::int64_t a, std::int64_t b) { return a < b ? a : b; };
    const auto higher = [](std::int64_t a, std::int64_t b) { return a > b ? a : b; };
    const std::int64_t end = lower((window + 1) * piece_cells, start(rows.end));
    for (std::int64_t at = higher(window * piece_cells, start(rows.begin)); at < end;) {
      const std::int64_t row = row_at(at);
      if (!problem.takes(row)) { // nor any other that lies wholly in the window
        at = higher(start(row + 1), start(row_at(end - 1)));
        continue;
      }
      const Range stripe = stripe_at(row, at);
      if (const std::int64_t first = stripe.begin + round_up(at - stripe.begin, piece_cells);
          first < lower(stripe.end, end))
        problem.add_to_sums(
            lanes, row, {first, lower(first + piece_cells, stripe.end)},
            problem.scales_of(lanes, row, problem.round), work,
            [](std::int64_t* sum, std::int64_t term) { Kokkos::atomic_add(sum, term); });
      at = stripe.end;
    }
  }
};

/// A square of sums in a lane's registers, for which each load serves four products.
template <class Scalar>
struct LaneTile {
  static constexpr int side = 4;

  Scalar sums[side][side] = {};

  KOKKOS_FORCEINLINE_FUNCTION void add(const Scalar* a, std::int64_t a_stride, const Scalar* b) {
    for (int i = 0; i < side; ++i)
      for (int j = 0; j < side; ++j)
        sums[i][j] += a[i * a_stride] * b[j];
  }
};

/// Each lane makes a tile of the Gram matrix of one slice of the records, which is whole blocks.
template <class Scalar>
struct SumGram {
  static constexpr int side = LaneTile<Scalar>::side;
  static constexpr std::int64_t slice_rows = 256;

  Matrix<Scalar> records;
  double scale;
  std::int64_t* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t at, std::int64_t /*end*/) const {
    const auto width = static_cast<std::int64_t>(records.extent(1));
    const std::int64_t tiles = width / side;
    const std::int64_t a = at / tiles % tiles * side;
    const std::int64_t b = at % tiles * side;
    if (a > b)
      return;
    const std::int64_t begin = at / (tiles * tiles) * slice_rows;
    const std::int64_t block = als_block_rows(width);
    std::int64_t totals[side * side] = {};
    for (std::int64_t first = begin;
         first < begin + slice_rows && first < static_cast<std::int64_t>(records.extent(0));
         first += block) {
      LaneTile<Scalar> tile;
      for (std::int64_t row = first; row < first + block; ++row)
        tile.add(&records(row, a), 1, &records(row, b));
      for (int n = 0; n < side * side; ++n)
        totals[n] += static_cast<std::int64_t>(tile.sums[n / side][n % side] * scale);
    }
    for (int n = 0; n < side * side; ++n)
      if (a + n / side <= b + n % side)
        Kokkos::atomic_add(&sums[(a + n / side) * width + b + n % side], totals[n]);
  }
};

template <class Scalar>
struct RotateTile {
  static constexpr int side = LaneTile<Scalar>::side;

  const Scalar* records;
  const Scalar* rotation;
  std::int64_t width;
  Scalar* out;

  KOKKOS_FUNCTION void operator()(std::int64_t at, std::int64_t /*end*/) const {
    const std::int64_t first = at / (width / side) * side * width;
    const std::int64_t column = at % (width / side) * side;
    LaneTile<Scalar> tile;
    for (std::int64_t k = 0; k < width; ++k)
      tile.add(records + first + k, width, rotation + k * width + column);
    for (int n = 0; n < side * side; ++n)
      out[first + n / side * width + column + n % side] = tile.sums[n / side][n % side];
  }
};

template <class Scalar>
class TeamAlsKernels final : public AlsKernels<Scalar> {
  using Striped = StripedProblem<Scalar>;
  static constexpr std::int64_t side = LaneTile<Scalar>::side;

public:
  explicit TeamAlsKernels(const ExecutionSpace& space) : space_(space) {}

  void solve(const RowProblem<Scalar>& problem, Range rows) override {
    launch("talus::mf::solve_rows", SolveShortRow<Scalar>{problem}, rows);
    if (problem.entries.longest_row >= long_row) {
      const std::size_t slots = problem.entries.cell_count / long_row + 1;
      constexpr std::int64_t one_stripe = std::int64_t{1} << 62;
      Striped long_rows{
          problem,
          0,
          one_stripe,
          nullptr,
          grown(space_, states_, slots * RowProblem<Scalar>::work_records * problem.width),
          grown(space_, progresses_, slots),
          grown(space_, sums_, slots * (problem.width + Striped::sums_beside_record)),
          long_row};
      for (; long_rows.round <= problem.steps + 1; ++long_rows.round)
        launch_round(long_rows, rows);
    }
    fence(space_);
  }

  void solve(const Striped& problem, Range rows) override {
    launch_round(problem, rows);
    fence(space_);
  }

  std::vector<std::int64_t> gram(const Matrix<Scalar>& records, double scale) override {
    constexpr std::int64_t slice_rows = SumGram<Scalar>::slice_rows;
    const auto elements = static_cast<std::int64_t>(records.extent(1) * records.extent(1));
    const std::int64_t slices = divide_up(static_cast<std::int64_t>(records.extent(0)), slice_rows);
    const auto sums = zeros<Vector<std::int64_t>>(space_, "talus::mf::gram", elements);
    for_each_span("talus::mf::gram", space_, slices * elements / (side * side), {1, slice_rows},
                  SumGram<Scalar>{records, scale, sums.data()});
    return copy_to_host(space_, sums);
  }

  void rotate(const Matrix<Scalar>& records, const Scalar* rotation) override {
    const auto width = static_cast<std::int64_t>(records.extent(1));
    const auto size = static_cast<std::int64_t>(records.size());
    const std::int64_t piece = std::min(size, round_up(std::int64_t{1} << 24, side * width));
    Scalar* work = grown(space_, work_, piece);
    for (std::int64_t first = 0; first < size; first += piece) {
      const std::int64_t count = std::min(piece, size - first);
      for_each_span("talus::mf::rotate", space_, count / (side * side), {1, width},
                    RotateTile<Scalar>{records.data() + first, rotation, width, work});
      copy_and_wait(space_, Vector<Scalar>(records.data() + first, count),
                    Vector<Scalar>(work, count));
    }
  }

private:
  void launch_round(const Striped& problem, Range rows) {
    launch("talus::mf::begin_round", BeginRound<Scalar>{problem}, rows);
    if (problem.round <= problem.rows.steps)
      launch("talus::mf::add_pieces", AddPieces<Scalar>{problem, rows},
             {0, divide_up(problem.rows.entries.cell_count, piece_cells)});
  }

  template <class Task>
  void launch(const char* label, const Task& task, Range items) {
    const int resident = Warp::resident(space_);
    const auto warps = static_cast<int>(std::min<std::int64_t>(resident, items.size()));
    if (warps == 0)
      return;
    // Room for all that could come, since it must not be freed under an earlier launch.
    Scalar* work = grown(space_, work_,
                         std::size_t{1} * resident * RowProblem<Scalar>::work_records *
                             task.problem.plain().width);
    for_each_group<Warp>(label, space_, warps, InTurns<Scalar, Task>{task, items, warps, work});
  }

  ExecutionSpace space_;
  Vector<Scalar> work_;
  // Of the long rows.
  Vector<Scalar> states_;
  Vector<typename Striped::Progress> progresses_;
  Vector<std::int64_t> sums_;
};

} // namespace

template <class Scalar>
std::unique_ptr<AlsKernels<Scalar>> make_team_als_kernels(const ExecutionSpace& space) {
  return std::make_unique<TeamAlsKernels<Scalar>>(space);
}

template std::unique_ptr<AlsKernels<float>> make_team_als_kernels(const ExecutionSpace&);
template std::unique_ptr<AlsKernels<double>> make_team_als_kernels(const ExecutionSpace&);

} // namespace talus::mf
