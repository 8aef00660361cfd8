#include "logreg/training/feature_sizes.hpp"

#include "core/kokkos/profiling.hpp"
#include "core/util/hash.hpp"

#include <Eigen/Core>

#include <numeric>

namespace talus::logreg {
namespace {

/// As many as cost less to multiply with than the rows do. Those with an offset come first.
FrequentColumns choose_columns(const FeatureSizes& sizes, bool sparse) {
  std::vector<double> ranks(sizes.nonzeros.begin(), sizes.nonzeros.end() - 1);
  const double entries = std::reduce(ranks.begin(), ranks.end());
  std::vector<double> origins(ranks.size());
  for (const OffsetColumn& offset : sizes.offsets) {
    ranks[offset.column] += static_cast<double>(sizes.rows);
    origins[offset.column] = offset.mean;
  }
  const auto most =
      static_cast<std::ptrdiff_t>(std::clamp(std::sqrt(entries) / (sparse ? 5 : 2), 128.0, 1024.0));
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + std::min(most, std::ssize(order));
  std::partial_sort(order.begin(), end, order.end(), [&](std::size_t a, std::size_t b) {
    return ranks[a] != ranks[b] ? ranks[a] > ranks[b] : a < b;
  });
  FrequentColumns frequent{{order.begin(), end}};
  for (const std::size_t column : frequent.columns)
    frequent.origins.push_back(origins[column]);
  return frequent;
}

struct Drawn {
  std::int64_t row;
  double weight;
};

// Both add to the lower triangle.

void add_products(const HostMatrix<double>& dense, std::span<const Drawn> rows,
                  const FrequentColumns& frequent, Eigen::MatrixXd& sums) {
  constexpr std::size_t together = 256;
  for (std::size_t first = 0; first < rows.size(); first += together) {
    const auto count = static_cast<Eigen::Index>(std::min(together, rows.size() - first));
    Eigen::MatrixXd rests = Eigen::MatrixXd::Ones(sums.rows(), count);
    for (Eigen::Index i = 0; i < count; ++i) {
      const auto [row, weight] = rows[first + i];
      for (Eigen::Index k = 0; k + 1 < sums.rows(); ++k)
        rests(k, i) = dense(row, frequent.columns[k]) - frequent.origins[k];
      rests.col(i) *= std::sqrt(weight);
    }
    sums.selfadjointView<Eigen::Lower>().rankUpdate(rests);
  }
}

void add_products(const SparseRows& sparse, std::span<const Drawn> rows,
                  const FrequentColumns& frequent, Eigen::MatrixXd& sums) {
  const auto ones = static_cast<int>(frequent.columns.size());
  std::vector<int> places(sparse.columns, -1);
  for (int k = 0; k < ones; ++k)
    places[frequent.columns[k]] = k;
  std::vector<double> rests(ones + 1, 1);
  std::vector<int> present;
  for (const auto [row, weight] : rows) {
    std::ranges::transform(frequent.origins, rests.begin(), std::negate());
    for (std::int64_t at = sparse.offsets(row); at < sparse.offsets(row + 1); ++at)
      if (const int k = places[sparse.indices(at)]; k >= 0)
        rests[k] += sparse.values(at);
    present.clear();
    for (int k = 0; k <= ones; ++k)
      if (rests[k] != 0)
        present.push_back(k);
    for (std::size_t n = 0; n < present.size(); ++n)
      for (const int k : std::span(present).subspan(n))
        sums(k, present[n]) += weight * rests[k] * rests[present[n]];
  }
}

} // namespace

FrequentColumns measure_frequent(const Communicator& comm, const Dataset& data,
                                 const FeatureSizes& sizes) {
  const ProfilingRegion region("talus::logreg::measure_frequent");
  FrequentColumns frequent =
      choose_columns(sizes, std::holds_alternative<SparseRows>(data.features));
  const std::int64_t usual_sample =
      std::max<std::int64_t>(1 << 14, 32 * std::ssize(frequent.columns));
  const std::uint64_t stride = std::max<std::int64_t>(1, sizes.rows / usual_sample);
  const std::int64_t first = comm.sum_before(data.rows());
  const auto width = static_cast<Eigen::Index>(frequent.columns.size()) + 1;
  std::vector<Drawn> rows;
  comm.agree([&] {
    for (std::int64_t row = 0; row < data.rows(); ++row)
      if (mix(first + row + golden_ratio) <= UINT64_MAX / stride)
        rows.push_back({row, data.weights ? (*data.weights)(row) : 1});
    Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(width, width);
    std::visit([&](const auto& features) { add_products(features, rows, frequent, sums); },
               data.features);
    const Eigen::MatrixXd whole = sums.selfadjointView<Eigen::Lower>();
    frequent.products.assign(whole.data(), whole.data() + whole.size());
  });
  comm.sum_each(frequent.products);
  const auto count = static_cast<double>(comm.sum(std::ssize(rows)));
  const double weight = std::max(frequent.products.back(), std::numeric_limits<double>::min());
  for (double& product : frequent.products)
    product /= weight;
  frequent.sampled_rows = stride > 1 ? count : 0;
  return frequent;
}

} // namespace talus::logreg
