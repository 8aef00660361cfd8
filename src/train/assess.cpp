#include "train/assess.hpp"

#include "comm/exchange.hpp"
#include "core/util/range.hpp"
#include "io/text/fields.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <unordered_map>

namespace talus {
namespace {

double ratio_or_zero(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

/// Each class's rows, predictions and correct predictions.
class ClassCounts {
public:
  explicit ClassCounts(const std::vector<std::string>& names)
      : names_(names), counts_(3 * names.size()) {}

  void add(std::size_t number, bool is_true, bool is_predicted) {
    counts_[3 * number] += is_true ? 1 : 0;
    counts_[3 * number + 1] += is_predicted ? 1 : 0;
    counts_[3 * number + 2] += is_true && is_predicted ? 1 : 0;
  }

  std::vector<ClassScore> total(const Communicator& comm) {
    comm.sum_each(counts_);
    std::vector<ClassScore> scores(names_.size());
    for (std::size_t k = 0; k < scores.size(); ++k)
      scores[k] = {names_[k], counts_[3 * k], counts_[3 * k + 1], counts_[3 * k + 2]};
    return scores;
  }

private:
  const std::vector<std::string>& names_;
  std::vector<std::int64_t> counts_;
};

/// Each rank has its `own` values of each list, none of them negative. Such floats are ordered as
/// their bits are, so each round finds one bit of every list's median, and nothing is gathered.
std::vector<double> medians_of(const Communicator& comm,
                               const std::vector<std::vector<float>>& own) {
  const auto counts_below = [&](const auto& bound_of) {
    std::vector<std::int64_t> counts(own.size());
    for (std::size_t k = 0; k < own.size(); ++k)
      counts[k] = std::ranges::count_if(own[k], [bound = bound_of(k)](float x) {
        return std::bit_cast<std::uint32_t>(x) < bound;
      });
    comm.sum_each(counts);
    return counts;
  };
  const std::vector totals = counts_below([](std::size_t) { return ~std::uint32_t{0}; });
  std::vector<std::uint32_t> bits(own.size());
  for (std::uint32_t bit = 1U << 30; bit > 0; bit /= 2) {
    const std::vector below = counts_below([&](std::size_t k) { return bits[k] | bit; });
    for (std::size_t k = 0; k < own.size(); ++k)
      bits[k] |= below[k] <= totals[k] / 2 ? bit : 0;
  }
  std::vector<double> medians(own.size()); // of no values, all bits are set, which is a NaN
  std::ranges::transform(bits, medians.begin(), [](auto x) { return std::bit_cast<float>(x); });
  return medians;
}

} // namespace

double ClassScore::precision() const {
  return ratio_or_zero(correct, predicted);
}

double ClassScore::recall() const {
  return ratio_or_zero(correct, rows);
}

double ClassScore::f1() const {
  return ratio_or_zero(2 * correct, rows + predicted);
}

Assessment train::assess_classes(const Communicator& comm, const std::vector<std::string>& names,
                                 std::span<const int> truth, std::span<const int> predicted) {
  constexpr std::ptrdiff_t most_confused = 100;
  const std::ptrdiff_t side = std::ssize(names) <= most_confused ? std::ssize(names) : 0;
  ClassCounts counts(names);
  std::vector<std::int64_t> cells(side * side);
  for (std::size_t row = 0; row < truth.size(); ++row) {
    counts.add(truth[row], true, predicted[row] == truth[row]);
    counts.add(predicted[row], false, predicted[row] != truth[row]);
    if (side > 0)
      ++cells[truth[row] * side + predicted[row]];
  }
  comm.sum_each(cells);
  Assessment result{.rows = comm.sum(std::ssize(truth)), .classes = counts.total(comm)};
  for (auto row = cells.begin(); row != cells.end(); row += side)
    result.confusion.emplace_back(row, row + side);
  std::int64_t correct = 0;
  for (const ClassScore& score : result.classes)
    correct += score.correct;
  result.accuracy = ratio_or_zero(correct, result.rows);
  result.trivial_accuracy =
      ratio_or_zero(std::ranges::max(result.classes, {}, &ClassScore::rows).rows, result.rows);
  return result;
}

Assessment train::assess_labels(const Communicator& comm, const std::vector<std::string>& names,
                                std::span<const int> truth, std::span<const int> predicted) {
  const std::size_t width = names.size();
  ClassCounts counts(names);
  for (std::size_t at = 0; at < truth.size(); ++at)
    counts.add(at % width, truth[at] != 0, predicted[at] != 0);
  Assessment result{.rows = comm.sum(std::ssize(truth) / std::ssize(names)),
                    .classes = counts.total(comm)};
  std::vector<std::uint64_t> combinations; // as hashes
  combinations.reserve(truth.size() / width);
  for (std::size_t at = 0; at < truth.size(); at += width)
    combinations.push_back(std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(&truth[at]), width * sizeof(int)}));
  std::int64_t correct = 0;
  for (std::size_t at = 0; at < truth.size(); at += width)
    correct += std::ranges::equal(truth.subspan(at, width), predicted.subspan(at, width)) ? 1 : 0;
  result.accuracy = ratio_or_zero(comm.sum(correct), result.rows);
  std::unordered_map<std::uint64_t, std::int64_t> rows_with;
  std::int64_t most = 0;
  comm::deliver(
      comm, combinations, [&](std::uint64_t hash) { return hash % comm.size(); },
      [&](std::uint64_t hash) { most = std::max(most, ++rows_with[hash]); });
  result.trivial_accuracy = ratio_or_zero(comm.max(most), result.rows);
  return result;
}

Assessment train::assess_quantities(const Communicator& comm, const std::vector<std::string>& names,
                                    std::span<const double> truth,
                                    std::span<const double> predicted) {
  constexpr std::int64_t most_examples = 500;
  constexpr std::size_t most_with_examples = 12;
  const std::size_t width = names.size();
  const std::int64_t own = std::ssize(truth) / std::ssize(names);
  const std::int64_t first = comm.sum_before(own);
  Assessment result{.rows = comm.sum(own)};
  const auto means_of = [&](auto term) {
    std::vector<double> sums(width);
    for (std::size_t at = 0; at < truth.size(); ++at)
      sums[at % width] += term(at) / static_cast<double>(result.rows);
    comm.sum_each(sums);
    return sums;
  };
  const auto means = means_of([&](std::size_t at) { return truth[at]; });
  const auto spreads =
      means_of([&](std::size_t at) { return std::pow(truth[at] - means[at % width], 2); });
  const auto errors =
      means_of([&](std::size_t at) { return std::pow(truth[at] - predicted[at], 2); });

  std::vector<std::vector<float>> relative(width);
  std::vector<double> largest(width);
  for (std::size_t at = 0; at < truth.size(); ++at)
    if (truth[at] != 0) {
      const double error = std::abs(predicted[at] / truth[at] - 1);
      relative[at % width].push_back(static_cast<float>(error));
      largest[at % width] = std::max(largest[at % width], error);
    }
  comm.max_each(largest);
  const std::vector<double> medians = medians_of(comm, relative);

  const std::int64_t stride = divide_up(result.rows, most_examples);
  for (std::size_t k = 0; k < width; ++k) {
    result.outputs.push_back({names[k],
                              std::sqrt(errors[k]),
                              std::sqrt(spreads[k]),
                              {},
                              medians[k],
                              std::isnan(medians[k]) ? medians[k] : largest[k]});
    if (k >= most_with_examples)
      continue;
    std::vector<double> pairs(2 * divide_up(result.rows, stride));
    for (std::int64_t row = round_up(first, stride); row < first + own; row += stride) {
      pairs[2 * (row / stride)] = truth[(row - first) * width + k];
      pairs[2 * (row / stride) + 1] = predicted[(row - first) * width + k];
    }
    comm.sum_each(pairs);
    for (std::size_t at = 0; at < pairs.size(); at += 2)
      result.outputs.back().examples.push_back({pairs[at], pairs[at + 1]});
  }
  return result;
}

std::optional<std::string> train::shortfall_of(const Assessment& assessment,
                                               const std::string& rows, bool reweighted) {
  const std::string verdict =
      fmt::format("on the {} rows, the model is no better than the trivial predictor", rows);
  for (const OutputScore& output : assessment.outputs)
    if (output.trivial_rmse > 0 && output.rmse > least_rmse_gain * output.trivial_rmse)
      return fmt::format(
          "{}: its RMSE{} of {:.4g} is not clearly below the {:.4g} of always the mean", verdict,
          assessment.outputs.size() > 1 ? " for " + io::shown(output.name) : "", output.rmse,
          output.trivial_rmse);

  const auto is_within_chance = [](double share, double trivial, double count) {
    return trivial < 1 && share <= trivial + std::sqrt(trivial * (1 - trivial) / count);
  };
  const double accuracy = assessment.accuracy.value_or(1);
  const double trivial = assessment.trivial_accuracy.value_or(1);
  if (!is_within_chance(accuracy, trivial, static_cast<double>(assessment.rows)))
    return std::nullopt;
  // Guessing finds each class as often as it names it.
  const auto is_found = [&](const ClassScore& score) {
    return score.rows > 0 &&
           !is_within_chance(score.recall(), ratio_or_zero(score.predicted, assessment.rows),
                             static_cast<double>(score.rows) / 4) &&
           score.predicted < assessment.rows;
  };
  if (reweighted && std::ranges::any_of(assessment.classes, is_found))
    return std::nullopt;
  return fmt::format(
      "{}: its accuracy of {:.4f} is not clearly above the {:.4f} of always the commonest answer{}",
      verdict, accuracy, trivial,
      trivial > 2.0 / 3 && !reweighted ? "; its probabilities may still tell a rare class, which "
                                         "`.class_weight = balanced` would predict"
                                       : "");
}

} // namespace talus
