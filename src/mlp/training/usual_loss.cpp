#include "mlp/training/usual_loss.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/util/hash.hpp"
#include "data/samples/gaps.hpp"
#include "data/samples/labels.hpp"
#include "data/schema/encoding.hpp"
#include "data/schema/names.hpp"
#include "io/text/numbers.hpp"
#include "mlp/ranges.hpp"
#include "mlp/scaling.hpp"

#include <fmt/format.h>

#include <numeric>

namespace talus::mlp {
namespace {

/// The mean features of the rows with each label, in the order of the labels. The features are
/// standardized, and many are added up with random signs.
class Centroids {
public:
  /// Collective.
  Centroids(const Communicator& comm, const Samples& given, const std::vector<std::string>& labels)
      : width_(std::min<std::size_t>(given.columns(), 64)), counts_(labels.size()),
        means_(labels.size() * width_) {
    Scaling scaling{ColumnScaling::identity(given.columns()), {}};
    find_origins(comm, given, ranges_of(comm, given), false, scaling);
    const Samples samples = from_origins(comm, given, scaling);
    standardize_inputs(comm, samples, false, scaling.inputs);
    const std::vector<int> label_of = data::class_numbers(comm, samples, labels);
    std::vector<double> row(width_);
    std::vector<double> squares(width_);
    for (std::int64_t i = 0; i < samples.rows(); ++i) {
      std::ranges::fill(row, 0);
      data::for_each_value(
          data::features_of(samples), {i, i + 1}, [&](std::int64_t, std::int64_t j, double value) {
            row[j % width_] += (mix(j) % 2 == 0 ? value : -value) * scaling.inputs.factor[j];
          });
      ++counts_[label_of[i]];
      for (std::size_t f = 0; f < width_; ++f) {
        means_[label_of[i] * width_ + f] += row[f];
        squares[f] += row[f] * row[f];
      }
    }
    for (std::vector<double>* sums : {&counts_, &means_, &squares})
      comm.sum_each(*sums);
    spread_ = std::reduce(squares.begin(), squares.end());
    for (std::size_t at = 0; at < means_.size(); ++at) {
      means_[at] /= counts_[at / width_];
      spread_ -= counts_[at / width_] * means_[at] * means_[at];
    }
    spread_ /= std::reduce(counts_.begin(), counts_.end()) - static_cast<double>(counts_.size());
  }

  const std::vector<double>& counts() const { return counts_; }

  struct Distance {
    double squared; ///< without what chance adds
    double chance;
  };

  /// The mean distance between labels that are `lag` places apart.
  Distance at_lag(std::size_t lag) const {
    double squares = 0;
    double weights = 0;
    for (std::size_t a = 0, b = lag; b < counts_.size(); ++a, ++b) {
      const double weight = 1 / (1 / counts_[a] + 1 / counts_[b]);
      for (std::size_t f = 0; f < width_; ++f)
        squares += weight * std::pow(means_[a * width_ + f] - means_[b * width_ + f], 2);
      weights += weight;
    }
    const double chance = spread_ * static_cast<double>(counts_.size() - lag) / weights;
    return {squares / weights - chance, chance};
  }

private:
  std::size_t width_;
  std::vector<double> counts_;
  std::vector<double> means_;
  double spread_ = 0; ///< the variance within a label, summed over the features
};

/// The rows of neighbouring quantities are alike, and those of neighbouring codes are not. Where
/// the features show neither, codes count from 0 or 1, and none is rare. Collective.
bool are_codes(const Communicator& comm, const Samples& samples,
               const std::vector<std::string>& labels) {
  const Centroids centroids(comm, samples, labels);
  const auto near = centroids.at_lag(1);
  if (near.squared > near.chance)
    return near.squared > 0.3 * centroids.at_lag(labels.size() / 2).squared;
  for (const std::size_t part : {2, 4})
    if (const auto far = centroids.at_lag(labels.size() / part);
        far.squared > far.chance && near.squared < 0.3 * far.squared)
      return false;
  const auto [rarest, commonest] = std::ranges::minmax(centroids.counts());
  const double first = io::to_number(labels.front()).value_or(-1);
  const double last = io::to_number(labels.back()).value_or(-1);
  return (first == 0 || first == 1) && last - first < static_cast<double>(labels.size()) &&
         commonest < 10 * rarest;
}

/// Of one column of whole numbers. Collective.
bool are_classes(const Communicator& comm, const Samples& samples) {
  constexpr std::int64_t few = 10;
  constexpr std::int64_t least_rows = 4; // of a class, on average
  constexpr std::int64_t most_classes = 1 << 16;
  std::vector<double> own(samples.labels.data(), samples.labels.data() + samples.labels.size());
  std::ranges::sort(own);
  if (comm.max(std::int64_t{std::ranges::unique(own).begin() - own.begin()}) > most_classes)
    return false;
  const std::vector<std::string> labels = data::find_classes(comm, samples, std::nullopt);
  const std::int64_t count = std::ssize(labels);
  if (count <= 2)
    return true;
  if (count > few && least_rows * count > comm.sum(samples.rows()))
    return false;
  const bool has_name = samples.encoding && samples.encoding->outputs.size() == 1;
  switch (has_name ? data::meaning_of(samples.encoding->outputs[0]).numbers
                   : data::Numbers::unknown) {
  case data::Numbers::ids:
  case data::Numbers::codes:
    return true;
  case data::Numbers::counts:
  case data::Numbers::quantities:
    return false;
  case data::Numbers::unknown:
    break;
  }
  return count <= few || are_codes(comm, samples, labels);
}

} // namespace

Loss usual_loss(const Communicator& comm, const Samples& samples, std::vector<std::string>& notes) {
  const auto all_labels = [&](auto test) {
    return comm.sum(std::ranges::all_of(elements_of(samples.labels), test) ? 0 : 1) == 0;
  };
  const bool are_words = !samples.label_names.empty();
  if (samples.encoding && samples.encoding->label_lists)
    return Loss::binary;
  if (samples.labels.extent(1) > 1)
    return are_words || all_labels([](double y) { return y == 0 || y == 1; }) ? Loss::binary
                                                                              : Loss::squared;
  if (are_words)
    return Loss::cross_entropy;
  if (!all_labels([](double y) { return y == std::floor(y); }))
    return Loss::squared;
  const bool classes = are_classes(comm, samples);
  if (const auto [low, high] = data::feature_ranges(comm, samples.labels)[0]; high - low > 2)
    notes.push_back(
        fmt::format("the labels are whole numbers from {} to {}, and are taken for {}", low, high,
                    classes ? "classes; `.loss = squared` makes them quantities"
                            : "quantities; `.loss = cross-entropy` makes them classes"));
  return classes ? Loss::cross_entropy : Loss::squared;
}

} // namespace talus::mlp
