#include <talus/mf/model.hpp>

#include "comm/exchange.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "data/ratings/ratings_data.hpp"
#include "mf/recommend/neighbor_scores.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace talus::mf {
namespace {

void predict_values(const ModelData& model, const PerSide<std::vector<io::Index>>& indices,
                    const HostVector<double>& values) {
  const std::size_t width = model.rank + 1;
  comm::in_rounds(communicator_of(model.context), std::ssize(indices.rows),
                  4 * width * sizeof(double), [&](Range range) {
                    PerSide<std::vector<double>> rows;
                    for (const Side side : both_sides)
                      rows[side] = fetch_records(
                          model, side,
                          {indices[side].begin() + range.begin, indices[side].begin() + range.end});
                    for (std::int64_t i = 0; i < range.size(); ++i) {
                      const double* w = &rows.rows[i * width];
                      const double* h = &rows.columns[i * width];
                      const double product = std::transform_reduce(w, w + model.rank, h, 0.0);
                      values(range.begin + i) =
                          model.mean + model.scale * (product + w[model.rank] + h[model.rank]);
                    }
                  });
}

/// A model for lists predicts the scores of its lists.
void add_neighbors(const ModelData& model, const PerSide<std::vector<io::Index>>& indices,
                   const HostVector<double>& values) {
  constexpr std::size_t usual_likes = 512;
  comm::in_rounds(communicator_of(model.context), std::ssize(indices.rows),
                  usual_likes * sizeof(io::Index), [&](Range range) {
                    const auto pairs = std::span(indices.rows).subspan(range.begin, range.size());
                    std::vector<io::Index> users(pairs.begin(), pairs.end());
                    std::ranges::sort(users);
                    users.erase(std::ranges::unique(users).begin(), users.end());
                    const auto scores = NeighborScores::of_users(model, *model.history, users);
                    run_on_host("talus::mf::predict", static_cast<int>(range.size()), [&](int n) {
                      values(range.begin + n) +=
                          scores.at(std::ranges::lower_bound(users, pairs[n]) - users.begin(),
                                    indices.columns[range.begin + n]);
                    });
                  });
}

/// Does not depend on the number of ranks.
double root_mean_square_error(const Communicator& comm, const io::EntryList& entries,
                              const HostVector<double>& predictions) {
  io::EntryList errors;
  std::int64_t i = 0;
  entries.for_each(
      [&](const io::Entry& entry) { errors.push_back({0, 0, entry.value - predictions(i++)}); });
  const data::ValueStatistics statistics = data::describe_values(comm, errors);
  return std::hypot(statistics.mean, statistics.deviation);
}

} // namespace

Predictions Model::predict(const Ratings& pairs) const {
  const ProfilingRegion region("talus::mf::predict");
  const Communicator& comm = communicator_of(data_->context);
  const data::RatingsData& input = data_of(pairs);
  const auto row_of_slot =
      data_->ids.rows.translate(comm, input.rows.ids, input.rows.index_of_slot);
  const auto column_of_slot =
      data_->ids.columns.translate(comm, input.columns.ids, input.columns.index_of_slot);
  const auto known_rows = without_unused(*data_, Side::rows, row_of_slot);
  const auto known_columns = without_unused(*data_, Side::columns, column_of_slot);
  PerSide<std::vector<io::Index>> indices;
  std::int64_t unseen = 0;
  input.entries.for_each([&](const io::Entry& entry) {
    indices.rows.push_back(row_of_slot[entry.row]);
    indices.columns.push_back(column_of_slot[entry.column]);
    unseen += known_rows[entry.row] == io::no_index || known_columns[entry.column] == io::no_index
                  ? 1
                  : 0;
  });

  const HostVector<double> values("talus::mf::predictions", indices.rows.size());
  predict_values(*data_, indices, values);
  if (is_implicit() && has_neighbors() && has_history())
    add_neighbors(*data_, indices, values);
  return {values, comm.sum(unseen),
          input.has_values && !data_->objective().implicit
              ? root_mean_square_error(comm, input.entries, values)
              : std::numeric_limits<double>::quiet_NaN()};
}

} // namespace talus::mf
