#include "logreg/kernels/rows.hpp"

#include "core/kokkos/spans.hpp"

#include <span>

namespace talus::logreg {
namespace {

template <class View>
auto on_device(const View& host) {
  return Kokkos::create_mirror_view_and_copy(MemorySpace(), host);
}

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

DeviceRows DeviceRows::of(const Dataset& data) {
  DeviceRows rows;
  rows.count = data.rows();
  rows.columns = data.columns();
  if (data.labels)
    rows.signs = on_device(*data.labels);
  if (const auto* sparse = std::get_if<SparseRows>(&data.features)) {
    rows.sparse = true;
    rows.offsets = on_device(sparse->offsets);
    rows.indices = on_device(sparse->indices);
    if (std::ranges::any_of(std::span(sparse->values.data(), sparse->values.size()),
                            [](double x) { return x != 1; }))
      rows.values = on_device(sparse->values);
  } else {
    rows.dense = on_device(std::get<HostMatrix<double>>(data.features));
  }
  return rows;
}

HostVector<double> scores_of(const ExecutionSpace& space, const DeviceRows& rows,
                             const Vector<const double>& point) {
  constexpr std::int64_t span_length = 256;
  const auto scores = allocate<Vector<double>>("talus::logreg::scores", rows.count);
  for_each_span("talus::logreg::score", space, rows.count, span_length, Score{rows, point, scores});
  fence(space);
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), scores);
}

} // namespace talus::logreg
