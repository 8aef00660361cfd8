#include "blas/gemm.hpp"
#include "support/fixtures.hpp"

#include <Eigen/Core>

#include <random>

namespace talus::test {
namespace {

using Dense = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Matrix<float> on_device(Dense values) {
  Matrix<float> device("talus::test::matrix", values.rows(), values.cols());
  Kokkos::deep_copy(device, HostMatrix<float>(values.data(), values.rows(), values.cols()));
  return device;
}

Dense product(const char* op_a, const Dense& a, const char* op_b, const Dense& b) {
  const auto stored = [](const char* op, const Dense& matrix) {
    return on_device(*op == 'T' ? Dense(matrix.transpose()) : matrix);
  };
  Dense c = Dense::Ones(a.rows(), b.cols());
  const Matrix<float> device = on_device(c);
  blas::multiply(ExecutionSpace(), op_a, stored(op_a, a), op_b, stored(op_b, b), device);
  Kokkos::deep_copy(HostMatrix<float>(c.data(), c.rows(), c.cols()), device);
  return c;
}

// Narrow and small products each take a way of their own. Small integers keep the sums exact.
TEST(Gemm, EveryShapeOfALayerGivesEigensProduct) {
  std::mt19937 random(1);
  const auto draw = [&] { return static_cast<float>(random() % 9) - 4; };
  for (const int rows : {1, 7, 130})
    for (const int inner : {1, 70})
      for (const int columns : {1, 9, 130}) {
        const Dense a = Dense::NullaryExpr(rows, inner, draw);
        const Dense b = Dense::NullaryExpr(inner, columns, draw);
        for (const auto& [op_a, op_b] : {std::pair("N", "T"), {"T", "N"}, {"N", "N"}})
          EXPECT_TRUE(product(op_a, a, op_b, b) == a.lazyProduct(b))
              << op_a << op_b << ' ' << rows << 'x' << inner << 'x' << columns;
      }
}

} // namespace
} // namespace talus::test
