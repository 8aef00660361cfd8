#include "mf/solvers/als/eigenbasis.hpp"

#include <Eigen/Eigenvalues>

namespace talus::mf {

Eigenbasis eigenbasis_of(const std::vector<double>& matrix, int width, int rank) {
  // Eigen stores columns, so it sees the lower triangle, which is the one that it reads.
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::Map<const Eigen::MatrixXd>(matrix.data(), width, width).topLeftCorner(rank, rank));
  Eigenbasis basis{std::vector<double>(width), std::vector<double>(matrix.size())};
  for (std::int64_t f = 0; f < width; ++f) { // the largest first
    basis.vectors[f * width + f] = 1;
    if (f >= rank)
      continue;
    basis.values[f] = std::max(0.0, solver.eigenvalues()[rank - 1 - f]);
    for (std::int64_t k = 0; k < rank; ++k)
      basis.vectors[k * width + f] = solver.eigenvectors()(k, rank - 1 - f);
  }
  return basis;
}

} // namespace talus::mf
