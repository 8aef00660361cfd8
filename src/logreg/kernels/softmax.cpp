#include "logreg/kernels/softmax.hpp"

#include "blas/gemm.hpp"
#include "core/kokkos/spans.hpp"
#include "core/kokkos/vectors.hpp"
#include "core/util/exponentials.hpp"
#include "data/samples/sample_table.hpp"
#include "logreg/kernels/gradient.hpp"

namespace talus::logreg {
namespace {

Matrix<double> dense_part(const DeviceRows& rows, Range part) {
  // NOLINTNEXTLINE(*-const-cast): a vendor's GEMM is reached only if all Views have one type
  double* all = const_cast<double*>(rows.dense.data());
  return Matrix<double>(all + part.begin * rows.columns, part.size(), rows.columns);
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
  std::int64_t first;
  Matrix<double> scores;
  unsigned value_count = 2;

  KOKKOS_FUNCTION void operator()(std::int64_t row, value_type sums) const {
    constexpr double negligible = 1e-87; // whose products would become subnormal, and slow
    const int classes = scores.extent_int(1);
    const auto label = static_cast<int>(rows.signs(row));
    double* score = &scores(row - first, 0);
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
      score[k] = exp_of_negative(score[k] - top);
    for (int k = 0; k < classes; ++k)
      total += score[k];
    const double weight = rows.weight(row);
    const double share = weight / total;
    for (int k = 0; k < classes; ++k)
      score[k] *= score[k] < negligible ? 0 : share;
    score[label] -= weight;
    sums[0] += weight * (std::log(total) + margin) + finite;
    sums[1] += best == label ? 1 : 0;
  }
};

std::int64_t batch_rows(const DeviceRows& rows, std::int64_t columns, int classes) {
  constexpr std::int64_t scores = 1 << 22;
  // A batch of sparse rows costs a pass over the whole gradient, so it must not be much smaller.
  return std::min(rows.count,
                  std::max({scores / classes, rows.sparse ? columns : 0, std::int64_t{64}}));
}

class SoftmaxGradient {
public:
  SoftmaxGradient(const Context& context, const Dataset& data, int classes)
      : context_(context), softmax_(context, data, data.columns(), classes),
        ones_(allocate<Matrix<double>>(context.space(), "talus::logreg::ones",
                                       softmax_.batch_from(0).size(), 1)) {
    Kokkos::deep_copy(context.space(), ones_, 1.0);
    const auto* sparse = std::get_if<SparseRows>(&data.features);
    for (std::int64_t row = 0; row < data.rows() || batches_.empty();
         row = batches_.back().rows.end) {
      const Range rows = softmax_.batch_from(row);
      Batch& batch = batches_.emplace_back(Batch{rows});
      if (sparse == nullptr)
        continue;
      const SparseRows by_columns = data::transposed(*sparse, rows);
      batch.transpose.emplace(context, DeviceRows::of(context.space(), {by_columns}),
                              by_columns.offsets, Range{0, data.columns()}, classes);
    }
    const std::int64_t length = (data.columns() + 1) * classes;
    sum_ = allocate<Vector<double>>(context.space(), "talus::logreg::gradient", length);
    term_ = allocate<Vector<double>>(context.space(), "talus::logreg::gradient",
                                     batches_.size() > 1 ? length : 0);
  }

  double operator()(const Vector<const double>& points, const Vector<double>& gradient) {
    const std::int64_t columns = softmax_.rows().columns;
    const std::int64_t classes = static_cast<std::int64_t>(sum_.size()) / (columns + 1);
    Softmax::Sums sums;
    softmax_.set_point(part_of(points, 0, gradient.size()));
    for (const auto& [rows, transpose] : batches_) {
      const Matrix<double> slopes = softmax_.score(rows);
      softmax_.settle(rows, sums);
      double* result = (rows.begin == 0 ? sum_ : term_).data();
      const Matrix<double> by_weights(result, columns, classes);
      if (transpose)
        (*transpose)(slopes, by_weights);
      else
        blas::multiply(context_.space(), "T", dense_part(softmax_.rows(), rows), "N", slopes,
                       by_weights);
      blas::multiply(context_.space(), "T", Matrix<double>(ones_.data(), rows.size(), 1), "N",
                     slopes, Matrix<double>(result + columns * classes, 1, classes));
      if (rows.begin > 0)
        combine(context_.space(), sum_, 1, sum_, 1, term_);
    }
    for_each_span("talus::logreg::by_class", context_.space(), columns + 1, {256, classes},
                  GradientByClass{Matrix<double>(sum_.data(), columns + 1, classes),
                                  Matrix<double>(gradient.data(), classes, columns + 1)});
    if (points.size() > gradient.size())
      sums = softmax_.measure(part_of(points, gradient.size(), gradient.size()));
    fence(context_.space());
    return sums.loss;
  }

private:
  struct Batch {
    Range rows;
    std::optional<SparseTimesDense> transpose = {}; ///< if the rows are sparse
  };

  Context context_;
  Softmax softmax_;
  Matrix<double> ones_;
  std::vector<Batch> batches_;
  // Both are columns x classes, with a last row for the intercepts.
  Vector<double> sum_;
  Vector<double> term_;
};

} // namespace

Softmax::Softmax(const Context& context, const Dataset& rows, std::int64_t columns, int classes)
    : context_(context), rows_(DeviceRows::of(context.space(), rows)),
      by_column_(allocate<Matrix<double>>(context.space(), "talus::logreg::weights",
                                          rows_.sparse ? columns : rows_.columns, classes)),
      scores_(allocate<Matrix<double>>(context.space(), "talus::logreg::scores",
                                       batch_rows(rows_, columns, classes), classes)) {
  if (const auto* sparse = std::get_if<SparseRows>(&rows.features))
    for (Range batch = batch_from(0); batch.size() > 0; batch = batch_from(batch.end))
      batches_.emplace_back(context, rows_, sparse->offsets, batch, classes);
}

void Softmax::set_point(const Vector<const double>& point) {
  const int classes = scores_.extent_int(1);
  point_ = point;
  for_each_span("talus::logreg::by_column", context_.space(), by_column_.extent_int(0),
                {256, classes},
                WeightsByColumn{Matrix<const double>(point.data(), classes, point.size() / classes),
                                by_column_});
}

Matrix<double> Softmax::score(Range batch) const {
  const int classes = scores_.extent_int(1);
  const Matrix<double> scores(scores_.data(), batch.size(), classes);
  if (!rows_.sparse)
    blas::multiply(context_.space(), "N", dense_part(rows_, batch), "N", by_column_, scores);
  else if (batch.size() > 0)
    batches_[batch.begin / scores_.extent_int(0)](by_column_, scores);
  for_each_span(
      "talus::logreg::add_intercepts", context_.space(), batch.size(), {256, classes},
      AddIntercepts{Matrix<const double>(point_.data(), classes, point_.size() / classes), scores});
  return scores;
}

void Softmax::settle(Range batch, Sums& sums) const {
  std::array<double, 2> own{};
  Kokkos::parallel_reduce("talus::logreg::settle",
                          Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>(
                              context_.space(), batch.begin, batch.end),
                          SettleScores{rows_, batch.begin, scores_},
                          HostVector<double>(own.data(), own.size()));
  fence(context_.space());
  sums = {sums.loss + own[0], sums.correct + own[1]};
}

Softmax::Sums Softmax::measure(const Vector<const double>& point) {
  Sums sums;
  set_point(point);
  for (Range batch = batch_from(0); batch.size() > 0; batch = batch_from(batch.end)) {
    score(batch);
    settle(batch, sums);
  }
  return sums;
}

Gradient make_softmax_gradient(const Context& context, const Dataset& rows, int classes) {
  return SoftmaxGradient(context, rows, classes);
}

} // namespace talus::logreg
