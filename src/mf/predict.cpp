#include <talus/mf/model.hpp>

#include "comm/exchange.hpp"
#include "io/ratings_data.hpp"
#include "mf/model_data.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace talus::mf {

using namespace detail;

namespace {

/// The vector of each of `indices`, followed by its bias; zeros for `no_index`. Collective.
template <class Scalar>
std::vector<Scalar> fetch_rows(const Communicator& comm, const SideParameters<Scalar>& side,
                               std::int64_t total, const std::vector<Index>& indices) {
  const std::size_t rank = side.vectors.extent(1);
  const std::int64_t first = comm.share(total).begin;
  std::vector<Scalar> rows(indices.size() * (rank + 1));
  fetch<Scalar>(
      comm, indices, rank + 1,
      [&](Index index) { return index == no_index ? comm.rank() : comm.owner(total, index); },
      [&](Index index, Scalar* row) {
        if (index == no_index)
          return;
        std::copy_n(&side.vectors(index - first, 0), rank, row);
        row[rank] = side.biases(index - first);
      },
      [&](std::int64_t i, const Scalar* row) {
        std::copy_n(row, rank + 1, &rows[i * (rank + 1)]);
      });
  return rows;
}

template <class Scalar>
void predict_values(const ModelData& model, const PerSide<SideParameters<Scalar>>& sides,
                    const PerSide<std::vector<Index>>& indices, const HostVector<double>& values) {
  const Communicator& comm = communicator_of(model.context);
  const std::size_t width = model.rank + 1;
  in_rounds(comm, std::ssize(indices.rows), 4 * width * sizeof(Scalar), [&](Range range) {
    PerSide<std::vector<Scalar>> rows;
    for (const Side side : both_sides)
      rows[side] =
          fetch_rows(comm, sides[side], model.ids[side].count(),
                     {indices[side].begin() + range.begin, indices[side].begin() + range.end});
    for (std::int64_t i = 0; i < range.size(); ++i) {
      const Scalar* w = &rows.rows[i * width];
      const Scalar* h = &rows.columns[i * width];
      const double product = std::transform_reduce(w, w + model.rank, h, 0.0, std::plus<double>(),
                                                   std::multiplies<double>());
      values(range.begin + i) =
          model.mean + model.scale * (product + w[model.rank] + h[model.rank]);
    }
  });
}

/// Does not depend on the number of ranks.
double root_mean_square_error(const Communicator& comm, const EntryList& entries,
                              const HostVector<double>& predictions) {
  EntryList errors;
  std::int64_t i = 0;
  entries.for_each(
      [&](const Entry& entry) { errors.push_back({0, 0, entry.value - predictions(i++)}); });
  const ValueStatistics statistics = describe_values(comm, errors);
  return std::hypot(statistics.mean, statistics.deviation);
}

} // namespace

Predictions Model::predict(const Ratings& pairs) const {
  const Communicator& comm = communicator_of(data_->context);
  const RatingsData& input = data_of(pairs);
  const auto row_of_slot =
      data_->ids.rows.translate(comm, input.rows.ids, input.rows.index_of_slot);
  const auto column_of_slot =
      data_->ids.columns.translate(comm, input.columns.ids, input.columns.index_of_slot);
  PerSide<std::vector<Index>> indices;
  std::int64_t unseen = 0;
  input.entries.for_each([&](const Entry& entry) {
    indices.rows.push_back(row_of_slot[entry.row]);
    indices.columns.push_back(column_of_slot[entry.column]);
    unseen += indices.rows.back() == no_index || indices.columns.back() == no_index ? 1 : 0;
  });

  const HostVector<double> values("talus::mf::predictions", indices.rows.size());
  std::visit([&](const auto& sides) { predict_values(*data_, sides, indices, values); },
             data_->parameters);
  return {values, comm.sum(unseen),
          input.has_values ? root_mean_square_error(comm, input.entries, values)
                           : std::numeric_limits<double>::quiet_NaN()};
}

} // namespace talus::mf
