#include "logreg/kernels/rows.hpp"

#include "core/kokkos/spans.hpp"

#include <span>

namespace talus::logreg {
namespace {

struct Score {
  DeviceRows rows;
  Vector<const double> point;
  Vector<double> scores;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t row = begin; row < end; ++row)
      scores(row) = rows.score(row, point);
  }
};

} // namespace

DeviceRows DeviceRows::of(const ExecutionSpace& space, const Dataset& data) {
  DeviceRows rows;
  rows.count = data.rows();
  rows.columns = data.columns();
  if (data.labels)
    rows.signs = mirrored<MemorySpace>(space, *data.labels);
  if (data.weights)
    rows.weights = mirrored<MemorySpace>(space, *data.weights);
  if (const auto* sparse = std::get_if<SparseRows>(&data.features)) {
    rows.sparse = true;
    rows.offsets = mirrored<MemorySpace>(space, sparse->offsets);
    rows.indices = mirrored<MemorySpace>(space, sparse->indices);
    if (std::ranges::any_of(std::span(sparse->values.data(), sparse->values.size()),
                            [](double x) { return x != 1; }))
      rows.values = mirrored<MemorySpace>(space, sparse->values);
  } else {
    rows.dense = mirrored<MemorySpace>(space, std::get<HostMatrix<double>>(data.features));
  }
  return rows;
}

HostVector<double> scores_of(const ExecutionSpace& space, const DeviceRows& rows,
                             const Vector<const double>& point) {
  KOKKOS_EXPECTS(point.size() > 0);
  constexpr std::int64_t span_length = 256;
  const auto scores = allocate<Vector<double>>(space, "talus::logreg::scores", rows.count);
  for_each_span("talus::logreg::score", space, rows.count, {span_length, rows.entries_per_row()},
                Score{rows, point, scores});
  fence(space);
  return mirrored<Kokkos::HostSpace>(space, scores);
}

} // namespace talus::logreg
