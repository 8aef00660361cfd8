#include "core/kokkos/profiling.hpp"
#include "data/samples/labels.hpp"
#include "logreg/kernels/softmax.hpp"
#include "logreg/metrics.hpp"
#include "logreg/model_data.hpp"
#include "machine/memory.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <numeric>

namespace talus::logreg {

Dataset Schema::admit(const Communicator& comm, const Dataset& data) const {
  data::require_consistent(comm, data);
  data::require_same_features(*encoding, data.encoding.get(), data.source);
  if (!data.open_ended && data.columns() != encoding->width)
    throw Error(fmt::format("{}: there are {} features, but training had {}", data.source,
                            data.columns(), encoding->width));
  Dataset admitted = data.labels ? data::with_coded_labels(comm, data, classes) : data;
  admitted.weights.reset();
  return admitted;
}

void fail_on_scores(const std::string& source) {
  throw Error(
      fmt::format("{}: a score is not finite, so a feature is not, or is far too large", source));
}

void require_finite_scores(const HostVector<const double>& scores, const std::string& source) {
  if (!std::all_of(scores.data(), scores.data() + scores.size(),
                   [](double x) { return std::isfinite(x); }))
    fail_on_scores(source);
}

namespace {

/// One score is the log odds of the second of two classes.
void to_probabilities(std::span<const double> scores, std::span<double> result) {
  if (scores.size() == 1) {
    result[0] = 1 / (1 + std::exp(scores[0]));
    result[1] = 1 / (1 + std::exp(-scores[0]));
    return;
  }
  const double top = std::ranges::max(scores);
  std::ranges::transform(scores, result.begin(),
                         [&](double score) { return std::exp(score - top); });
  const double total = std::accumulate(result.begin(), result.end(), 0.0);
  for (double& share : result)
    share /= total;
}

int likeliest(std::span<const double> scores) {
  return static_cast<int>(scores.size() == 1 ? static_cast<std::ptrdiff_t>(scores[0] > 0)
                                             : std::ranges::max_element(scores) - scores.begin());
}

/// Scores this rank's rows. With more than two classes, it holds one batch of them at a time.
class Scorer {
public:
  /// Collective.
  Scorer(const ModelData& model, const Dataset& data)
      : context_(model.context), rows_(model.schema.admit(communicator_of(context_), data)),
        width_(model.schema.blocks()) {
    const ExecutionSpace& space = context_.space();
    context_.agree([&] {
      const Vector<const double> point =
          copy_to_device(space, "talus::logreg::point", model.point(model.schema.columns()));
      if (width_ > 1) {
        softmax_ = std::make_unique<Softmax>(context_, rows_, model.schema.columns(), width_);
        softmax_->set_point(point);
        return;
      }
      batch_ = {0, rows_.rows()};
      scores_ = scores_of(space, DeviceRows::of(space, rows_), point);
      require_finite_scores(scores_, rows_.source);
    });
  }

  /// Valid until the next call. Ascending rows cost least.
  std::span<const double> of(std::int64_t row) {
    if (row < batch_.begin || row >= batch_.end) {
      batch_ = softmax_->batch_from(row);
      const Matrix<double> scores = softmax_->score(batch_);
      scores_ = allocate<HostVector<double>>("talus::logreg::scores", scores.size());
      copy_and_wait(context_.space(), scores_, Vector<double>(scores.data(), scores.size()));
      require_finite_scores(scores_, rows_.source);
      if (rows_.labels)
        softmax_->settle(batch_, sums_);
    }
    return {&scores_((row - batch_.begin) * width_), static_cast<std::size_t>(width_)};
  }

  /// The first pass, which calls `visit(row, scores)`. Collective.
  template <class Visit>
  std::optional<Metrics> visit_all(Visit visit) {
    const Communicator& comm = communicator_of(context_);
    comm.agree([&] {
      for (std::int64_t row = 0; row < rows_.rows(); ++row)
        visit(row, of(row));
    });
    std::array sums{sums_.loss, sums_.correct, static_cast<double>(rows_.rows())};
    comm.sum_each(sums);
    if (!rows_.labels || sums[2] == 0)
      return std::nullopt;
    const std::optional<Metrics> metrics =
        width_ > 1 ? Metrics{sums[0] / sums[2], sums[1] / sums[2], std::nullopt}
                   : measure_scores(comm, scores_, *rows_.labels);
    if (metrics && !std::isfinite(metrics->log_loss))
      fail_on_scores(rows_.source);
    return metrics;
  }

private:
  Context context_;
  Dataset rows_;
  int width_;
  std::unique_ptr<Softmax> softmax_;
  Softmax::Sums sums_;
  Range batch_;
  HostVector<double> scores_;
};

} // namespace

void Predictions::probabilities(std::int64_t row, std::span<double> result) const {
  const std::size_t width = result.size() == 2 ? 1 : result.size();
  to_probabilities({&scores(row * width), width}, result);
}

std::vector<int> likeliest_classes(const ModelData& model, const Dataset& data) {
  std::vector<int> classes;
  Scorer(model, data).visit_all([&](std::int64_t, auto scores) {
    classes.push_back(likeliest(scores));
  });
  return classes;
}

Predictions Model::predict(const Dataset& data) const {
  const ProfilingRegion region("talus::logreg::predict");
  Scorer scorer(*data_, data);
  const std::int64_t width = data_->schema.blocks();
  Predictions result;
  data_->context.agree([&] {
    machine::require_memory(sizeof(double) * static_cast<double>(data.rows() * width),
                            fmt::format("{}: the scores of {} rows for {} classes", data.source,
                                        data.rows(), classes().size()),
                            "predict fewer rows at a time");
    result.scores = allocate<HostVector<double>>("talus::logreg::scores", data.rows() * width);
  });
  result.metrics = scorer.visit_all([&](std::int64_t row, std::span<const double> scores) {
    std::ranges::copy(scores, &result.scores(row * width));
  });
  return result;
}

std::optional<Metrics> Model::write_predictions(const Dataset& data, const std::string& path,
                                                TableFormat format) const {
  Scorer scorer(*data_, data);
  const std::optional<Metrics> metrics = scorer.visit_all([](std::int64_t, auto) {});
  const std::size_t first = classes().size() == 2 ? 1 : 0; // of two probabilities, one says all
  std::vector<std::string> columns{"prediction"};
  for (const std::string& name : std::span(classes()).subspan(first))
    columns.push_back("p_" + name);
  std::vector<double> probabilities(classes().size());
  TableWriter table(data_->context, path, format, columns);
  table.append(data.rows(), [&](std::int64_t row, TableWriter::Line& line) {
    to_probabilities(scorer.of(row), probabilities);
    line.text(classes()[likeliest(scorer.of(row))]);
    for (const double probability : std::span(probabilities).subspan(first))
      line.number(probability);
  });
  table.commit();
  return metrics;
}

} // namespace talus::logreg
