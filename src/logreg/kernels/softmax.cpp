#include "logreg/kernels/softmax.hpp"

#include "blas/gemm.hpp"
#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/rows.hpp"
#include "core/kokkos/vectors.hpp"
#include "data/samples/sample_table.hpp"
#include "logreg/kernels/gradient.hpp"

namespace talus::logreg {
namespace {

/// One row of the product of sparse rows and a matrix. Each sum has one owner and a fixed order.
struct SparseTimesMatrix {
  DeviceRows rows;
  Matrix<const double> matrix;
  Matrix<double> product;

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    const int width = product.extent_int(1);
    double* __restrict sums = &product(row, 0);
    for (int k = part.first; k < width; k += Part::step)
      sums[k] = 0;
    for (std::int64_t entry = rows.offsets(row); entry < rows.offsets(row + 1); ++entry) {
      if (rows.indices(entry) >= matrix.extent_int(0))
        continue;
      const double value = rows.values.size() > 0 ? rows.values(entry) : 1;
      const double* __restrict factors = &matrix(rows.indices(entry), 0);
      for (int k = part.first; k < width; k += Part::step)
        sums[k] += value * factors[k];
    }
  }
};

/// Dense rows may be `transposed`; sparse ones are stored as they are needed.
void multiply_rows(const Context& context, const DeviceRows& rows, bool transposed,
                   const Matrix<double>& matrix, const Matrix<double>& product) {
  if (rows.sparse) {
    for_each_row("talus::logreg::sparse_product", context.space(), traits_of(context).teams,
                 rows.count, {64, rows.entries_per_row() * product.extent_int(1)},
                 SparseTimesMatrix{rows, matrix, product});
    return;
  }
  // NOLINTNEXTLINE(*-const-cast): a vendor's GEMM is reached only if all Views have one type
  const Matrix<double> dense(const_cast<double*>(rows.dense.data()), rows.count, rows.columns);
  blas::multiply(context.space(), transposed ? "T" : "N", dense, "N", matrix, product);
}

struct WeightsByColumn {
  Matrix<const double> blocks;
  Matrix<double> by_column;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (int k = 0; k < blocks.extent_int(0); ++k)
      for (std::int64_t j = begin; j < end; ++j)
        by_column(j, k) = j + 1 < blocks.extent_int(1) ? blocks(k, j) : 0;
  }
};

struct GradientByClass {
  Matrix<const double> by_column;
  Matrix<double> blocks;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (int k = 0; k < blocks.extent_int(0); ++k)
      for (std::int64_t j = begin; j < end; ++j)
        blocks(k, j) = by_column(j, k);
  }
};

struct AddIntercepts {
  Matrix<const double> blocks;
  Matrix<double> scores;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t row = begin; row < end; ++row)
      for (int k = 0; k < blocks.extent_int(0); ++k)
        scores(row, k) += blocks(k, blocks.extent(1) - 1);
  }
};

struct SettleScores {
  using value_type = double[]; // NOLINT(readability-identifier-naming): Kokkos asks for it

  DeviceRows rows;
  Matrix<double> scores;
  unsigned value_count = 2;

  KOKKOS_FUNCTION void operator()(std::int64_t row, value_type sums) const {
    constexpr double negligible = -200; // whose products would become subnormal, and slow
    const int classes = scores.extent_int(1);
    const auto label = static_cast<int>(rows.signs(row));
    double* score = &scores(row, 0);
    int best = 0;
    double finite = 0; // 0 times anything else is NaN
    for (int k = 0; k < classes; ++k) {
      best = score[k] > score[best] ? k : best;
      finite += 0 * score[k];
    }
    const double top = score[best];
    const double margin = top - score[label];
    double total = 0;
    for (int k = 0; k < classes; ++k)
      total += score[k] = score[k] - top < negligible ? 0 : std::exp(score[k] - top);
    const double weight = rows.weight(row);
    for (int k = 0; k < classes; ++k)
      score[k] *= weight / total;
    score[label] -= weight;
    sums[0] += weight * (std::log(total) + margin) + finite;
    sums[1] += best == label ? 1 : 0;
  }
};

class SoftmaxGradient {
public:
  SoftmaxGradient(const Context& context, const Dataset& data, int classes)
      : context_(context), softmax_(context, data, data.columns(), classes),
        columns_(by_columns(data)),
        ones_(allocate<Matrix<double>>(context.space(), "talus::logreg::ones", 1, data.rows())),
        by_column_(allocate<Matrix<double>>(context.space(), "talus::logreg::gradient",
                                            data.columns() + 1, classes)) {
    Kokkos::deep_copy(context.space(), ones_, 1.0);
  }

  double operator()(const Vector<const double>& points, const Vector<double>& gradient) {
    const int columns = by_column_.extent_int(0) - 1;
    const int classes = by_column_.extent_int(1);
    const Matrix<double> slopes = softmax_.score(part_of(points, 0, gradient.size()));
    double loss = softmax_.settle().loss;
    multiply_rows(context_, columns_, true, slopes,
                  Matrix<double>(by_column_.data(), columns, classes));
    blas::multiply(context_.space(), "N", ones_, "N", slopes,
                   Matrix<double>(by_column_.data() + by_column_.size() - classes, 1, classes));
    for_each_span(
        "talus::logreg::by_class", context_.space(), columns + 1, {256, classes},
        GradientByClass{by_column_, Matrix<double>(gradient.data(), classes, columns + 1)});
    if (points.size() > gradient.size()) {
      softmax_.score(part_of(points, gradient.size(), gradient.size()));
      loss = softmax_.settle().loss;
    }
    fence(context_.space());
    return loss;
  }

private:
  DeviceRows by_columns(const Dataset& data) const {
    const auto* sparse = std::get_if<SparseRows>(&data.features);
    return sparse != nullptr ? DeviceRows::of(context_.space(), {data::transposed(*sparse)})
                             : softmax_.rows();
  }

  Context context_;
  Softmax softmax_;
  DeviceRows columns_;
  Matrix<double> ones_;
  Matrix<double> by_column_;
};

} // namespace

Softmax::Softmax(const Context& context, const Dataset& rows, std::int64_t columns, int classes)
    : context_(context), rows_(DeviceRows::of(context.space(), rows)),
      by_column_(allocate<Matrix<double>>(context.space(), "talus::logreg::weights",
                                          rows_.sparse ? columns : rows_.columns, classes)),
      scores_(allocate<Matrix<double>>(context.space(), "talus::logreg::scores", rows_.count,
                                       classes)) {}

const Matrix<double>& Softmax::score(const Vector<const double>& point) {
  const int classes = scores_.extent_int(1);
  const Matrix<const double> blocks(point.data(), classes, point.size() / classes);
  for_each_span("talus::logreg::by_column", context_.space(), by_column_.extent_int(0),
                {256, classes}, WeightsByColumn{blocks, by_column_});
  multiply_rows(context_, rows_, false, by_column_, scores_);
  for_each_span("talus::logreg::add_intercepts", context_.space(), rows_.count, {256, classes},
                AddIntercepts{blocks, scores_});
  return scores_;
}

Softmax::Sums Softmax::settle() const {
  std::array<double, 2> sums{};
  Kokkos::parallel_reduce("talus::logreg::settle",
                          Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>(
                              context_.space(), 0, rows_.count),
                          SettleScores{rows_, scores_},
                          HostVector<double>(sums.data(), sums.size()));
  fence(context_.space());
  return {sums[0], sums[1]};
}

Gradient make_softmax_gradient(const Context& context, const Dataset& rows, int classes) {
  return SoftmaxGradient(context, rows, classes);
}

} // namespace talus::logreg
