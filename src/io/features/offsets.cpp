#include "io/features/offsets.hpp"

#include "io/features/missing_values.hpp"

namespace talus::io {

std::vector<std::int64_t> offset_features(const Communicator& comm, const Features& features) {
  const bool is_rounded = std::holds_alternative<HostMatrix<float>>(features);
  std::vector<std::int64_t> offsets;
  for (std::int64_t feature = 0; const auto& [low, high] : feature_ranges(comm, features)) {
    if ((low < high || (low == high && is_rounded)) && is_offset_range(low, high))
      offsets.push_back(feature);
    ++feature;
  }
  return offsets;
}

ExactFeatures exact_features(const Features& features, std::vector<std::int64_t> chosen) {
  std::erase_if(chosen, [&](std::int64_t feature) { return feature >= columns_of(features); });
  if (chosen.empty())
    return {};
  std::vector<std::int64_t> places(columns_of(features), -1);
  for (std::int64_t place = 0; const std::int64_t feature : chosen)
    places[feature] = place++;
  const HostMatrix<double> values("talus::io::exact_features", rows_of(features), chosen.size());
  for_each_value(features, {0, rows_of(features)},
                 [&](std::int64_t row, std::int64_t feature, double value) {
                   if (places[feature] >= 0)
                     values(row, places[feature]) += value;
                 });
  return {std::move(chosen), values};
}

void measure_exact_fills(const Communicator& comm, const ExactFeatures& exact,
                         const std::vector<Origin::Gap>& gaps, Encoding& fills) {
  if (exact.features.empty())
    return;
  refill_exact(exact, gaps, nullptr);
  const std::vector<double> means = measure_fills(comm, exact.values, {std::ssize(exact.features)});
  const std::vector<std::int64_t> column_of = fills.columns_of_features();
  for (std::size_t place = 0; place < means.size(); ++place)
    if (const std::int64_t column = column_of[exact.features[place]]; column >= 0)
      fills.fills[column] = means[place];
}

void refill_exact(const ExactFeatures& exact, const std::vector<Origin::Gap>& gaps,
                  const Encoding* fills) {
  const auto column_of =
      fills != nullptr ? fills->columns_of_features() : std::vector<std::int64_t>();
  for (const auto& [row, feature] : gaps)
    if (const auto found = std::ranges::find(exact.features, feature);
        found != exact.features.end())
      exact.values(row, found - exact.features.begin()) =
          fills != nullptr ? fills->fills[column_of[feature]] : NAN;
}

} // namespace talus::io
