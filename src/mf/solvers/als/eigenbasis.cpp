#include "mf/solvers/als/eigenbasis.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/util/range.hpp"
#include "core/util/simd.hpp"

#include <Eigen/Eigenvalues>

#include <numeric>

// Eigen's own solver applies each Givens rotation to whole columns, on one thread, which at rank
// 1,024 outlasts the rest of an epoch. Here they are recorded, and then applied to strips of rows
// that stay in the cache.
namespace talus::mf {
namespace {

/// Turns the axes `axis` and `axis + 1`.
template <class Scalar>
struct Givens {
  int axis;
  Scalar cosine;
  Scalar sine;
};

/// One implicit QR step with Wilkinson's shift, on the axes from `first` to `last` of a symmetric
/// tridiagonal matrix (Golub and Van Loan, "Matrix Computations", section 8.3).
template <class Scalar>
void chase_bulge(Eigen::VectorXd& diagonal, Eigen::VectorXd& beside, int first, int last,
                 std::vector<Givens<Scalar>>& rotations) {
  const double half = (diagonal[last - 1] - diagonal[last]) / 2;
  const double corner = beside[last - 1];
  const double shift =
      diagonal[last] - corner * corner / (half + std::copysign(std::hypot(half, corner), half));
  double kept = diagonal[first] - shift;
  double bulge = beside[first];
  for (int k = first; k < last && bulge != 0; ++k) {
    const double length = std::sqrt(kept * kept + bulge * bulge);
    const double c = kept / length;
    const double s = bulge / length;
    if (k > first)
      beside[k - 1] = length;
    const double gap = diagonal[k + 1] - diagonal[k];
    const double moved = s * (s * gap + 2 * c * beside[k]);
    diagonal[k] += moved;
    diagonal[k + 1] -= moved;
    kept = beside[k] = c * s * gap + (c * c - s * s) * beside[k];
    if (k + 1 < last) {
      bulge = s * beside[k + 1];
      beside[k + 1] *= c;
    }
    rotations.push_back({k, static_cast<Scalar>(c), static_cast<Scalar>(s)});
  }
}

/// Leaves the eigenvalues in `diagonal`. The largest element of the matrix must be about 1.
template <class Scalar>
std::vector<Givens<Scalar>> diagonalize(Eigen::VectorXd& diagonal, Eigen::VectorXd beside) {
  constexpr double epsilon = std::numeric_limits<Scalar>::epsilon();
  const auto is_coupled = [&](int k) {
    return std::abs(beside[k]) >
           epsilon * (std::abs(diagonal[k]) + std::abs(diagonal[k + 1]) + epsilon);
  };
  std::vector<Givens<Scalar>> rotations;
  for (auto last = static_cast<int>(beside.size()); last > 0;) {
    int first = last;
    while (first > 0 && is_coupled(first - 1))
      --first;
    if (first > 0)
      beside[first - 1] = 0;
    if (first == last)
      --last;
    else
      chase_bulge(diagonal, beside, first, last, rotations);
  }
  return rotations;
}

template <class Scalar>
using Square = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

template <class Scalar>
void turn_columns(Square<Scalar>& matrix, const std::vector<Givens<Scalar>>& rotations) {
  constexpr int strip_rows = 256 / sizeof(Scalar);
  const auto strips = static_cast<int>(divide_up(matrix.rows(), strip_rows));
  run_on_host("talus::mf::eigenvectors", strips, [&](int number) {
    const FlushSubnormals flush;
    const Eigen::Index first = Eigen::Index{number} * strip_rows;
    const Eigen::Index rows = std::min<Eigen::Index>(strip_rows, matrix.rows() - first);
    Square<Scalar> strip = Square<Scalar>::Zero(strip_rows, matrix.cols());
    strip.topRows(rows) = matrix.middleRows(first, rows);
    with_lanes<Scalar>([&]<int Lanes>() {
      for (const auto [axis, cosine, sine] : rotations) {
        Scalar* column = strip.data() + std::int64_t{axis} * strip_rows;
        for (int i = 0; i < strip_rows; i += Lanes) {
          const auto x = load_simd<Lanes>(column + i);
          const auto y = load_simd<Lanes>(column + strip_rows + i);
          store_simd<Lanes>(column + i, cosine * x + sine * y);
          store_simd<Lanes>(column + strip_rows + i, cosine * y - sine * x);
        }
      }
    });
    matrix.middleRows(first, rows) = strip.topRows(rows);
    comm::show_progress();
  });
}

} // namespace

template <class Scalar>
Eigenbasis<Scalar> eigenbasis_of(const std::vector<double>& matrix, int width, int rank) {
  const FlushSubnormals flush;
  // Eigen stores columns, so it sees the lower triangle, which is the one that it reads.
  const auto given =
      Eigen::Map<const Eigen::MatrixXd>(matrix.data(), width, width).topLeftCorner(rank, rank);
  const double unit = std::max(given.diagonal().maxCoeff(), 1e-200);
  const Eigen::Tridiagonalization<Square<Scalar>> reduced((given / unit).template cast<Scalar>());
  Square<Scalar> vectors = reduced.matrixQ();
  Eigen::VectorXd values = reduced.diagonal().template cast<double>();
  turn_columns(vectors, diagonalize<Scalar>(values, reduced.subDiagonal().template cast<double>()));

  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int a, int b) { return values[a] > values[b]; });
  Eigenbasis<Scalar> basis{std::vector<double>(width), std::vector<Scalar>(matrix.size())};
  for (std::int64_t f = rank; f < width; ++f)
    basis.vectors[f * width + f] = 1;
  for (std::int64_t f = 0; f < rank; ++f) {
    basis.values[f] = std::max(0.0, values[order[f]] * unit);
    for (std::int64_t k = 0; k < rank; ++k)
      basis.vectors[k * width + f] = vectors(k, order[f]);
  }
  return basis;
}

template Eigenbasis<float> eigenbasis_of(const std::vector<double>&, int, int);
template Eigenbasis<double> eigenbasis_of(const std::vector<double>&, int, int);

} // namespace talus::mf
