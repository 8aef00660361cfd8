#include "mlp/training/least_squares.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "train/moments.hpp"
#include "train/supervised.hpp"

#include <Eigen/Cholesky>

namespace talus::mlp {
namespace {

/// The lower triangle of the weighted products of the centred features and labels. Collective.
Eigen::MatrixXd scatter_of(const Communicator& comm, const Samples& samples,
                           std::span<const double> weights, const Eigen::VectorXd& means) {
  constexpr std::int64_t block_rows = 256;
  const Eigen::Index inputs = samples.columns();
  Eigen::MatrixXd scatter = Eigen::MatrixXd::Zero(means.size(), means.size());
  for (std::int64_t first = 0; first < samples.rows(); first += block_rows) {
    comm::show_progress();
    Eigen::MatrixXd block(means.size(), std::min(block_rows, samples.rows() - first));
    for (Eigen::Index i = 0; i < block.cols(); ++i) {
      const std::int64_t row = first + i;
      for (Eigen::Index j = 0; j < means.size(); ++j)
        block(j, i) = j < inputs ? samples.features(row, j) : samples.labels(row, j - inputs);
      block.col(i) = (block.col(i) - means) * (weights.empty() ? 1 : std::sqrt(weights[row]));
    }
    scatter.selfadjointView<Eigen::Lower>().rankUpdate(block);
  }
  comm.sum_each(std::span(scatter.data(), scatter.size()));
  return scatter;
}

} // namespace

bool suits_least_squares(const Samples& samples) {
  constexpr std::int64_t most_columns = 4096;
  return !samples.sparse_features &&
         samples.columns() + samples.labels.extent_int(1) <= most_columns;
}

HostVector<float> least_squares(const Communicator& comm, const Samples& samples,
                                const Scaling& scaling) {
  const ProfilingRegion region("talus::mlp::least_squares");
  const Eigen::Index inputs = samples.columns();
  const Eigen::Index outputs = samples.labels.extent_int(1);
  const HostMatrix<double> weights = train::weigh_rows(comm, samples, {}, ClassWeight::none).values;
  Eigen::VectorXd means(inputs + outputs);
  for (double* next = means.data();
       const data::Features& columns :
       {data::Features(samples.features), data::Features(samples.labels)})
    next = std::ranges::copy(train::ColumnStatistics(comm, columns, elements_of(weights)).means(),
                             next)
               .out;
  Eigen::MatrixXd scatter = scatter_of(comm, samples, elements_of(weights), means);

  // A ridge just above the rounding of the features keeps dependent columns from fitting that.
  constexpr double rounding = 10 * std::numeric_limits<float>::epsilon();
  const auto rows = static_cast<double>(comm.sum(samples.rows()));
  for (Eigen::Index j = 0; j < inputs; ++j)
    scatter(j, j) += rounding * rounding * (scatter(j, j) + rows * means[j] * means[j]);
  const Eigen::MatrixXd slopes = scatter.topLeftCorner(inputs, inputs)
                                     .ldlt()
                                     .solve(scatter.bottomLeftCorner(outputs, inputs).transpose());

  const HostVector<float> layer("talus::mlp::layer", outputs * (inputs + 1));
  for (Eigen::Index k = 0; k < outputs; ++k) {
    const double unit = scaling.targets.factor[k];
    double bias = means[inputs + k] - scaling.targets.mean[k];
    for (Eigen::Index j = 0; j < inputs; ++j)
      if (const double factor = scaling.inputs.factor[j]; factor != 0) {
        layer(k * inputs + j) = static_cast<float>(unit * slopes(j, k) / factor);
        bias += slopes(j, k) * (scaling.inputs.mean[j] - means[j]);
      }
    layer(outputs * inputs + k) = static_cast<float>(unit * bias);
  }
  return layer;
}

} // namespace talus::mlp
