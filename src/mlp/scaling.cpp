#include "mlp/scaling.hpp"

#include "core/kokkos/allocate.hpp"
#include "data/samples/features.hpp"
#include "data/samples/gaps.hpp"
#include "mlp/ranges.hpp"
#include "train/moments.hpp"

namespace talus::mlp {
namespace {

/// A column that never varies gets the factor `if_constant`.
void standardize(const train::Moments& moments, float if_constant, ColumnScaling& scaling) {
  scaling.mean.assign(moments.means.begin(), moments.means.end());
  scaling.factor.clear();
  // A file has the sum of a mean and its origin, from which the same mean must come back.
  for (std::size_t j = 0; j < scaling.origin.size(); ++j)
    scaling.mean[j] = static_cast<float>(scaling.origin[j] + scaling.mean[j] - scaling.origin[j]);
  for (const double variance : moments.variances) {
    // Rounding the variance first hides the order of the sum, but it may be out of range.
    const auto rounded = static_cast<float>(variance);
    const float factor = std::isnormal(rounded) ? 1 / std::sqrt(rounded)
                                                : static_cast<float>(1 / std::sqrt(variance));
    scaling.factor.push_back(std::isfinite(factor) ? factor : if_constant);
  }
}

/// The lowest value is exact, and so the same on any number of ranks.
std::vector<double> origins_of(const network::Ranges& ranges, const ColumnScaling& scaling) {
  std::vector<double> origins;
  origins.reserve(ranges.size());
  for (const auto& [low, high] : ranges)
    origins.push_back(low < high && data::is_offset_range(low, high) &&
                              scaling.floor_of(origins.size()) == 0
                          ? low
                          : 0);
  return std::ranges::count(origins, 0) < std::ssize(origins) ? origins : std::vector<double>();
}

HostMatrix<float> dense_from(const Samples& samples, const ColumnScaling& scaling) {
  const std::size_t given = samples.features.extent(1);
  const std::size_t width = scaling.mean.size();
  const auto features = allocate<HostMatrix<float>>("talus::mlp::features", samples.rows(), width);
  for (std::size_t row = 0; row < features.extent(0); ++row) {
    for (std::size_t j = 0; j < width; ++j)
      features(row, j) =
          static_cast<float>(scaling.prepared(j, j < given ? samples.features(row, j) : 0));
    for (std::size_t place = 0; place < samples.exact.features.size(); ++place)
      if (const std::size_t j = samples.exact.features[place]; j < width)
        features(row, j) =
            static_cast<float>(scaling.prepared(j, exact_value(samples, row, place)));
  }
  return features;
}

/// Every row gets one entry for each feature that has an origin or a logarithm.
SparseRows sparse_from(const Samples& samples, const ColumnScaling& scaling) {
  const std::int64_t width = std::ssize(scaling.mean);
  const auto moves = [&](std::int64_t j) {
    return j < width && (scaling.origin_of(j) != 0 || scaling.floor_of(j) > 0);
  };
  const SparseRows& rows = samples.sparse_features.value_or(SparseRows());
  std::vector<std::int32_t> moved;
  for (std::int32_t j = 0; j < width; ++j)
    if (moves(j))
      moved.push_back(j);
  const HostVector<std::int64_t> offsets("talus::mlp::offsets", samples.rows() + 1);
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  for (std::int64_t row = 0; row < samples.rows(); ++row) {
    for (const std::int32_t j : moved) {
      indices.push_back(j);
      values.push_back(0);
    }
    data::for_each_value(rows, {row, row + 1}, [&](std::int64_t, std::int64_t j, double value) {
      if (moves(j)) {
        values[offsets(row) + (std::ranges::lower_bound(moved, j) - moved.begin())] += value;
        return;
      }
      indices.push_back(static_cast<std::int32_t>(j));
      values.push_back(value);
    });
    for (std::int64_t at = offsets(row); const std::int32_t j : moved) {
      values[at] = scaling.prepared(j, values[at]);
      ++at;
    }
    offsets(row + 1) = std::ssize(values);
  }
  SparseRows result{samples.open_ended ? std::max(rows.columns, width) : rows.columns, offsets,
                    allocate<HostVector<std::int32_t>>("talus::mlp::indices", indices.size()),
                    allocate<HostVector<double>>("talus::mlp::values", values.size())};
  std::ranges::copy(indices, result.indices.data());
  std::ranges::copy(values, result.values.data());
  return result;
}

} // namespace

void find_origins(const Communicator& comm, const Samples& samples, const network::Ranges& ranges,
                  bool quantities, Scaling& scaling) {
  scaling.inputs.origin = origins_of(ranges, scaling.inputs);
  if (quantities)
    scaling.targets.origin =
        origins_of(data::feature_ranges(comm, samples.labels), scaling.targets);
}

Samples from_origins(const Communicator& comm, Samples samples, const Scaling& scaling) {
  comm.agree([&] {
    const auto& [inputs, targets] = scaling;
    if (inputs.changes_values() &&
        (samples.open_ended || samples.columns() == std::ssize(inputs.mean))) {
      if (samples.sparse_features)
        samples.sparse_features = sparse_from(samples, inputs);
      else
        samples.features = dense_from(samples, inputs);
    }
    const std::size_t width = targets.mean.size();
    if (!targets.changes_values() || samples.labels.extent(1) != width)
      return;
    const auto labels = allocate<HostMatrix<double>>("talus::mlp::labels", samples.rows(), width);
    for (std::size_t at = 0; at < labels.size(); ++at)
      labels.data()[at] = targets.prepared(at % width, samples.labels.data()[at]);
    samples.labels = labels;
  });
  samples.exact = {};
  return samples;
}

std::shared_ptr<const Encoding> with_origins(Encoding encoding, const ColumnScaling& inputs) {
  encoding.offset_features.clear();
  for (std::int64_t j = 0; j < std::ssize(inputs.origin); ++j)
    if (inputs.origin[j] != 0)
      encoding.offset_features.push_back(j);
  return std::make_shared<const Encoding>(std::move(encoding));
}

ColumnScaling with_origin(ColumnScaling scaling, const std::vector<double>& origin) {
  for (std::size_t j = 0; j < scaling.mean.size() && scaling.origin != origin; ++j)
    scaling.mean[j] = static_cast<float>(scaling.origin_of(j) - (origin.empty() ? 0 : origin[j]) +
                                         scaling.mean[j]);
  scaling.origin = origin;
  return scaling;
}

void standardize_targets(const Communicator& comm, const Samples& samples, ColumnScaling& scaling) {
  standardize(train::ColumnStatistics(comm, samples.labels).moments(), 1, scaling);
}

void standardize_inputs(const Communicator& comm, const Samples& samples, bool all,
                        ColumnScaling& scaling) {
  const train::ColumnStatistics statistics(comm, data::features_of(samples));
  standardize(statistics.moments(train::Rounding::to_float), 0, scaling);
  if (all)
    return;
  // With deviation 1, a feature that one row in 10,000 has would be 100 there.
  constexpr double rarest = 0.25;
  for (std::size_t j = 0; const train::Support& support : statistics.supports()) {
    float& factor = scaling.factor[j++];
    if (support.is_indicator && factor != 0)
      factor = static_cast<float>(1 / (support.high - support.low));
    else if (support.nonzero_share < rarest)
      factor *= static_cast<float>(std::sqrt(support.nonzero_share / rarest));
  }
}

std::vector<HostVector<float>> with_target_scaling(const ExecutionSpace& space,
                                                   const ModelData& model,
                                                   const ColumnScaling& scaling) {
  std::vector<HostVector<float>> layers = model.layers;
  const HostVector<float> last = layers.back() =
      duplicate<Kokkos::HostSpace>(space, "talus::mlp::layer", layers.back());
  const std::size_t outputs = scaling != scaling.unstandardized() ? scaling.mean.size() : 0;
  const std::size_t inputs = model.schema.graph.nodes.back().inputs;
  for (std::size_t k = 0; k < outputs; ++k) {
    for (float& weight : std::span(&last(k * inputs), inputs))
      weight *= scaling.factor[k];
    float& bias = last(outputs * inputs + k);
    bias = (bias - scaling.mean[k]) * scaling.factor[k];
  }
  return layers;
}

void undo_target_scaling(Schema& schema, const HostVector<float>& last) {
  ColumnScaling& scaling = schema.scaling.targets;
  const ColumnScaling identity = scaling.unstandardized();
  if (scaling == identity)
    return;
  const std::size_t outputs = scaling.mean.size();
  const std::size_t inputs = last.size() / outputs - 1;
  for (std::size_t k = 0; k < outputs; ++k) {
    for (float& weight : std::span(&last(k * inputs), inputs))
      weight /= scaling.factor[k];
    float& bias = last(outputs * inputs + k);
    bias = bias / scaling.factor[k] + scaling.mean[k];
    // A file has their sum, from which the same bias must come back.
    bias = static_cast<float>(scaling.origin_of(k) + bias - scaling.origin_of(k));
  }
  scaling = identity;
}

} // namespace talus::mlp
