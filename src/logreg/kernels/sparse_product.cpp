#include "logreg/kernels/sparse_product.hpp"

#include "core/kokkos/allocate.hpp"

#include <talus/core/error.hpp>

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>
#include <fmt/format.h>

#include <numeric>

namespace talus::logreg {
namespace {

// cuSPARSE takes no other pair of index types.
using Crs =
    KokkosSparse::CrsMatrix<double, int, Kokkos::Device<ExecutionSpace, MemorySpace>, void, int>;

/// A counting sort of the entries by `line_of(row, column)`, which also gives their other index.
template <class LineOf>
Crs to_crs(const ExecutionSpace& space, const Dataset& data, LineOf line_of) {
  const auto& sparse = std::get<SparseRows>(data.features);
  const auto for_each_entry = [&](const auto& visit) {
    for (int row = 0; row < data.rows(); ++row)
      for (std::int64_t k = sparse.offsets(row); k < sparse.offsets(row + 1); ++k)
        visit(line_of(row, sparse.indices(k)), sparse.values(k));
  };
  const auto [lines, width] =
      line_of(static_cast<int>(data.rows()), static_cast<int>(data.columns()));
  const HostVector<int> offsets("talus::logreg::offsets", lines + std::size_t{1});
  for_each_entry([&](std::pair<int, int> place, double) { ++offsets(place.first + 1); });
  std::partial_sum(offsets.data(), offsets.data() + offsets.size(), offsets.data());

  const auto indices = allocate<HostVector<int>>("talus::logreg::indices", sparse.values.size());
  const auto values = allocate<HostVector<double>>("talus::logreg::values", sparse.values.size());
  std::vector<int> next(offsets.data(), offsets.data() + lines);
  for_each_entry([&](std::pair<int, int> place, double value) {
    indices(next[place.first]) = place.second;
    values(next[place.first]++) = value;
  });
  return Crs("talus::logreg::matrix", lines, width, static_cast<int>(values.size()),
             mirrored<MemorySpace>(space, values), mirrored<MemorySpace>(space, offsets),
             mirrored<MemorySpace>(space, indices));
}

} // namespace

SparseProduct make_sparse_product(const ExecutionSpace& space, const Dataset& data,
                                  Orientation orientation) {
  const auto entries = static_cast<std::int64_t>(std::get<SparseRows>(data.features).values.size());
  if (std::max(entries, data.rows()) >= std::numeric_limits<int>::max())
    throw Error(fmt::format("{}: a partition has {} rows and {} entries, and a GPU takes fewer "
                            "than 2^31 of each; use more workers",
                            data.source, data.rows(), entries));
  if (entries == 0)
    return [space](const Vector<const double>&, const Vector<double>& y) {
      Kokkos::deep_copy(space, y, 0.0);
    };
  const Crs matrix = to_crs(space, data, [&](int row, int column) {
    return orientation == Orientation::transposed ? std::pair(column, row) : std::pair(row, column);
  });
#if KOKKOS_VERSION >= 40300 // the handle keeps the vendor's analysis and buffer between products
  using Handle =
      KokkosSparse::SPMVHandle<ExecutionSpace, Crs, Vector<const double>, Vector<double>>;
  return [space, matrix, handle = std::make_shared<Handle>()](const Vector<const double>& x,
                                                              const Vector<double>& y) {
    KokkosSparse::spmv(space, handle.get(), "N", 1.0, matrix, x, 0.0, y);
  };
#else
  return [space, matrix](const Vector<const double>& x, const Vector<double>& y) {
    fence(space);
    KokkosSparse::spmv("N", 1.0, matrix, x, 0.0, y);
    fence(ExecutionSpace());
  };
#endif
}

} // namespace talus::logreg
