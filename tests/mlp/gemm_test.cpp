#include "blas/gemm.hpp"
#include "blas/narrow.hpp"
#include "core/kokkos/allocate.hpp"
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

Dense product(const char* op_a, const Dense& a, const char* op_b, const Dense& b,
              blas::Rounding rounding = blas::Rounding::none) {
  const auto stored = [](const char* op, const Dense& matrix) {
    return on_device(*op == 'T' ? Dense(matrix.transpose()) : matrix);
  };
  Dense c = Dense::Ones(a.rows(), b.cols());
  const Matrix<float> device = on_device(c);
  blas::multiply(ExecutionSpace(), op_a, stored(op_a, a), op_b, stored(op_b, b), device, rounding);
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
          for (const auto rounding :
               {blas::Rounding::none, blas::Rounding::bf16, blas::Rounding::tf32})
            EXPECT_TRUE(product(op_a, a, op_b, b, rounding) == a.lazyProduct(b))
                << op_a << op_b << ' ' << rows << 'x' << inner << 'x' << columns;
      }
}

TEST(Gemm, NarrowProductsOfAnyDepthAreEigens) {
  std::mt19937 random(1);
  const auto draw = [&] { return static_cast<float>(random() % 9) - 4; };
  for (const int depth : {1, 64, 65, 4097, 300'000})
    for (const bool transposed : {false, true}) {
      const Dense a = Dense::NullaryExpr(7, depth, draw);
      const Dense b = Dense::NullaryExpr(depth, transposed ? 3 : 1, draw);
      Dense c = Dense::Ones(a.rows(), b.cols());
      const Matrix<float> device = on_device(c);
      blas::multiply_narrow(ExecutionSpace(), transposed,
                            on_device(transposed ? Dense(a.transpose()) : a), on_device(b), device);
      Kokkos::deep_copy(HostMatrix<float>(c.data(), c.rows(), c.cols()), device);
      EXPECT_TRUE(c == a.lazyProduct(b)) << depth << ' ' << transposed;
    }
}

// With 8 bits of precision, 1 + 3/256 lies halfway between two numbers, of which 1 + 4/256 is even.
TEST(Gemm, Bf16RoundsTheFactorsWhereTheMachineHasIt) {
  const Dense a = Dense::Constant(128, 64, 1 + 3.0F / 256);
  const Dense c = product("N", a, "T", Dense::Ones(64, 256), blas::Rounding::bf16);
  const bool rounds = blas::can_round(blas::Rounding::bf16);
  EXPECT_EQ(c.minCoeff(), c.maxCoeff());
  EXPECT_EQ(c(0, 0), rounds ? 65 : 64.75);
}

} // namespace
} // namespace talus::test
