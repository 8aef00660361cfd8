#include "mlp/ranges.hpp"

#include "data/samples/sample_table.hpp"
#include "io/text/words.hpp"
#include "mlp/schema.hpp"
#include "train/moments.hpp"

#include <fmt/format.h>

namespace talus::mlp {
namespace {

/// The usual case, in a loop that vectorises.
class DenseBounds {
public:
  DenseBounds(const Schema& schema, const Samples& samples) : features_(samples.features) {
    if (samples.sparse_features || !schema.scaling.inputs.origin.empty() ||
        features_.extent(1) != schema.ranges.size())
      return;
    for (const auto& [low, high] : schema.ranges) {
      lows_.push_back(static_cast<float>(low));
      highs_.push_back(static_cast<float>(high));
    }
  }

  bool surely_hold(std::size_t row) const {
    const float* x = features_.data() + row * lows_.size();
    std::size_t inside = 0;
    for (std::size_t j = 0; j < lows_.size(); ++j)
      inside += (x[j] >= lows_[j] ? 1 : 0) & (x[j] <= highs_[j] ? 1 : 0);
    return inside > 0 && inside == lows_.size();
  }

private:
  HostMatrix<float> features_;
  std::vector<float> lows_;
  std::vector<float> highs_;
};

/// Calls `visit(row, feature)` for each stored value outside its range. A row that leaves out a
/// feature whose range lacks 0 is visited with the first such feature of the model.
template <class Visit>
void for_each_outside(const Schema& schema, const Samples& samples, Visit visit) {
  const network::Ranges& ranges = schema.ranges;
  const auto is_outside = [&](std::size_t j, double x) {
    return std::isnan(x) || x < ranges[j].first || x > ranges[j].second;
  };
  std::vector<std::int64_t> needed;
  for (std::int64_t j = 0; j < std::ssize(ranges); ++j)
    if (is_outside(j, 0))
      needed.push_back(j);
  std::vector<std::int64_t> exact_places(ranges.size(), -1);
  for (std::int64_t place = 0; const std::size_t j : samples.exact.features) {
    if (j < ranges.size() && !samples.sparse_features)
      exact_places[j] = place;
    ++place;
  }
  const data::Features features = data::features_of(samples);
  const DenseBounds bounds(schema, samples);
  for (std::int64_t row = 0; row < samples.rows() && !ranges.empty(); ++row) {
    if (bounds.surely_hold(row))
      continue;
    std::int64_t lacking = std::ssize(needed);
    data::for_each_value(features, {row, row + 1}, [&](std::int64_t, std::size_t j, double x) {
      if (j >= ranges.size())
        return;
      if (schema.scaling.inputs.origin_of(j) == 0)
        x = static_cast<float>(x);
      else if (exact_places[j] >= 0)
        x = exact_value(samples, row, exact_places[j]);
      lacking -= is_outside(j, 0) ? 1 : 0;
      if (is_outside(j, x))
        visit(row, j);
    });
    if (lacking > 0)
      visit(row, needed.front());
  }
}

} // namespace

network::Ranges ranges_of(const Communicator& comm, const Samples& samples,
                          const ColumnScaling& scaling) {
  network::Ranges ranges;
  if (samples.sparse_features) { // whose zeros are not stored
    for (const train::Support& support :
         train::ColumnStatistics(comm, *samples.sparse_features).supports())
      ranges.emplace_back(support.low, support.high);
    return ranges;
  }
  ranges = data::feature_ranges(comm, data::features_of(samples));
  for (std::size_t place = 0; place < samples.exact.features.size(); ++place) {
    const std::size_t j = samples.exact.features[place];
    if (!data::is_offset_range(ranges[j].first, ranges[j].second) &&
        (j >= scaling.origin.size() || scaling.origin[j] == 0))
      continue;
    const auto column = allocate<HostMatrix<double>>("talus::mlp::exact", samples.rows(), 1);
    for (std::size_t row = 0; row < column.size(); ++row)
      column(row, 0) = exact_value(samples, row, place);
    ranges[j] = data::feature_ranges(comm, column)[0];
  }
  return ranges;
}

void widen_ranges(Schema& schema, const network::Ranges& more) {
  schema.ranges.resize(schema.graph.inputs, {HUGE_VAL, -HUGE_VAL});
  for (std::size_t j = 0; auto& [low, high] : schema.ranges) {
    const auto seen = [&](double x) {
      return schema.scaling.inputs.origin_of(j) == 0 ? static_cast<float>(x) : x;
    };
    low = std::min(low, j < more.size() ? seen(more[j].first) : 0);
    high = std::max(high, j < more.size() ? seen(more[j].second) : 0);
    ++j;
  }
}

HostVector<bool> Model::in_range(const Samples& samples) const {
  require_usable(communicator_of(data_->context), samples, data_->schema);
  const auto inside = allocate<HostVector<bool>>("talus::mlp::in_range", samples.rows());
  std::ranges::fill(elements_of(inside), true);
  for_each_outside(data_->schema, samples, [&](std::int64_t row, auto) { inside(row) = false; });
  return inside;
}

std::optional<std::string> Model::range_note(const Samples& samples) const {
  const Communicator& comm = communicator_of(data_->context);
  require_usable(comm, samples, data_->schema);
  std::vector<std::int64_t> counts(ranges().size());
  std::int64_t rows = 0;
  std::int64_t latest = -1;
  for_each_outside(data_->schema, samples, [&](std::int64_t row, std::size_t feature) {
    rows += std::exchange(latest, row) != row ? 1 : 0;
    ++counts[feature];
  });
  rows = comm.sum(rows);
  if (rows == 0)
    return std::nullopt;
  comm.sum_each(counts);
  const auto worst = std::ranges::max_element(counts) - counts.begin();
  const int digits = data_->schema.scaling.inputs.origin_of(worst) == 0 ? 6 : 15;
  return fmt::format(
      "{} of the {} rows of {} {} outside the range of training, where predictions "
      "may be far off; most often in the feature {}, which was from {:.{}g} to {:.{}g}",
      rows, comm.sum(samples.rows()), samples.source, rows == 1 ? "lies" : "lie",
      io::shown(feature_names()[worst]), ranges()[worst].first, digits, ranges()[worst].second,
      digits);
}

} // namespace talus::mlp
