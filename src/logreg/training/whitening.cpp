#include "logreg/training/whitening.hpp"

#include "core/kokkos/lanes.hpp"
#include "core/kokkos/spans.hpp"

#include <Eigen/Cholesky>

namespace talus::logreg {
namespace {

/// Between the chosen elements of a point, and an array that has them end to end.
struct MoveChosen {
  Vector<const std::int64_t> places;
  std::int64_t block_length;
  double* point;
  double* chosen;
  bool gathers;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    const auto count = static_cast<std::int64_t>(places.size());
    for (std::int64_t at = begin; at < end; ++at) {
      double& element = point[at / count * block_length + places(at % count)];
      if (gathers)
        chosen[at] = element;
      else
        element = chosen[at];
    }
  }
};

/// For a CPU: some rows of a triangle, which is stored by columns, times each block's vector.
struct TriangleTimes {
  const double* triangle;
  bool is_lower;
  std::int64_t size;
  std::int64_t blocks;
  const double* from;
  double* to;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t block = 0; block < blocks; ++block) {
      double* __restrict sums = to + block * size;
      for (std::int64_t i = begin; i < end; ++i)
        sums[i] = 0;
      for (std::int64_t k = is_lower ? 0 : begin; k < (is_lower ? end : size); ++k) {
        const double factor = from[block * size + k];
        for (std::int64_t i = begin; i < end; ++i)
          sums[i] += triangle[k * size + i] * factor;
      }
    }
  }
};

/// For a GPU: a warp for each row of a matrix, which is stored by rows, and each block's vector.
struct RowTimes {
  const double* matrix;
  std::int64_t size;
  const double* from;
  double* to;

  KOKKOS_FUNCTION void operator()(const Warp& warp) const {
    const std::int64_t row = warp.index() % size;
    const auto sum = warp.sum<double>([&](int lane) {
      double part = 0;
      for (std::int64_t k = lane; k < size; k += warp.width())
        part += matrix[row * size + k] * from[warp.index() - row + k];
      return part;
    });
    warp.once([&] { to[warp.index()] = sum; });
  }
};

} // namespace

Whitening::Whitening(const ExecutionSpace& space, const std::vector<std::int64_t>& places,
                     std::int64_t block_length, int blocks)
    : space_(space), places_(copy_to_device(space, "talus::logreg::places", places)),
      block_length_(block_length),
      gathered_(zeros<Vector<double>>(space, "talus::logreg::frequent", places.size() * blocks)),
      halfway_(zeros<Vector<double>>(space, "talus::logreg::frequent", places.size() * blocks)) {}

void Whitening::set_matrix(Eigen::MatrixXd matrix) {
  constexpr double ridge = 1e-10; // for columns that depend on each other
  const Eigen::VectorXd scales = matrix.diagonal().unaryExpr(
      [](double x) { return std::isnormal(x) && x > 0 ? 1 / std::sqrt(x) : 1; });
  matrix = scales.asDiagonal() * matrix * scales.asDiagonal();
  matrix.diagonal().setConstant(1 + ridge);
  const Eigen::LLT<Eigen::MatrixXd> cholesky(matrix);
  Eigen::MatrixXd inverse = scales.asDiagonal();
  if (cholesky.info() == Eigen::Success)
    cholesky.matrixL().solveInPlace(inverse);
  const auto to_device = [&] {
    return copy_to_device(space_, "talus::logreg::whitening",
                          std::vector(inverse.data(), inverse.data() + inverse.size()));
  };
  triangle_ = to_device();
  inverse.transposeInPlace();
  transpose_ = to_device();
}

void Whitening::solve_in(const Vector<double>& point) const {
  const std::int64_t size = std::ssize(places_);
  const std::int64_t blocks = std::ssize(gathered_) / size;
  const auto move = [&](bool gathers) {
    for_each_span("talus::logreg::whiten", space_, blocks * size, {4096, 1},
                  MoveChosen{places_, block_length_, point.data(), gathered_.data(), gathers});
  };
  const auto multiply = [&](bool is_lower, const Vector<double>& from, const Vector<double>& to) {
    if (host_launches)
      for_each_span("talus::logreg::whiten", space_, size, {64, size * blocks / 16 + 1},
                    TriangleTimes{(is_lower ? triangle_ : transpose_).data(), is_lower, size,
                                  blocks, from.data(), to.data()});
    else
      for_each_group<Warp>(
          "talus::logreg::whiten", space_, blocks * size,
          RowTimes{(is_lower ? transpose_ : triangle_).data(), size, from.data(), to.data()});
  };
  move(true);
  multiply(true, gathered_, halfway_);
  multiply(false, halfway_, gathered_);
  move(false);
}

} // namespace talus::logreg
