#include "mlp/training/overfitting.hpp"

#include <algorithm>
#include <numeric>

namespace talus::mlp {
namespace {

/// Without units, so that about 1 means all noise: one for each quantity that varies, or one for
/// all classes.
std::vector<double> relative_losses(const Metrics& metrics, const Schema& schema,
                                    const LabelSummary& labels) {
  if (!schema.classes.empty())
    return {metrics.loss / schema.target_width()};
  std::vector<double> losses;
  for (std::size_t k = 0; k < labels.variances.size(); ++k)
    if (labels.variances[k] > 0)
      losses.push_back(metrics.rmse[k] * metrics.rmse[k] / labels.variances[k]);
  return losses;
}

double total(const std::vector<double>& losses) {
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

} // namespace

void Overfitting::observe(const EpochReport& report, const Schema& schema,
                          const LabelSummary& labels) {
  constexpr int patience = 8;
  constexpr double largest_factor = 10;
  if (!report.validation)
    return;
  const std::vector<double> held_out = relative_losses(*report.validation, schema, labels);
  if (total(held_out) < lowest_loss) {
    lowest_loss = total(held_out);
    lowest_epoch = report.epoch;
  }
  const bool overfits =
      report.epoch >= lowest_epoch + patience &&
      total(relative_losses(report.train, schema, labels)) < 0.85 * total(held_out);
  if (overfits) // a clean label must not pay for a noisy one
    decay_factor = std::clamp(largest_factor * std::ranges::min(held_out), 1.0, largest_factor);
}

} // namespace talus::mlp
