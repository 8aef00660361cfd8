#include "blas/narrow.hpp"

#include "blas/workspace.hpp"
#include "core/kokkos/lanes.hpp"
#include "core/kokkos/spans.hpp"

namespace talus::blas {
namespace {

/// a b for one column, with a warp for each row.
template <class T>
struct RowDots {
  Matrix<T> a;
  const T* b;
  T* c;

  KOKKOS_FUNCTION void operator()(const Warp& warp) const {
    const int i = warp.index();
    const auto dot = warp.sum<T>([&](int lane) {
      T part = 0;
      for (int k = lane; k < a.extent_int(1); k += warp.width())
        part += a(i, k) * b[k];
      return part;
    });
    warp.once([&] { c[i] = dot; });
  }
};

constexpr std::int64_t band_rows = 64;

/// a^T b for each band of rows, with a lane for each element. Without `b`, it sums the band's rows.
template <class T>
struct BandProducts {
  const T* a;
  const T* b;
  std::int64_t rows;
  int a_width;
  int b_width;
  T* products;

  KOKKOS_FUNCTION void operator()(std::int64_t at, std::int64_t /*end*/) const {
    const std::int64_t first = at / (std::int64_t{a_width} * b_width) * band_rows;
    const std::int64_t i = at / b_width % a_width;
    const std::int64_t j = at % b_width;
    T sum = 0;
    for (std::int64_t k = first; k < first + band_rows && k < rows; ++k)
      sum += a[k * a_width + i] * (b != nullptr ? b[k * b_width + j] : 1);
    products[at] = sum;
  }
};

} // namespace

template <class T>
void multiply_narrow(const ExecutionSpace& space, bool transposed, const Matrix<T>& a,
                     const Matrix<T>& b, const Matrix<T>& c) {
  static const std::string label = "talus::blas::narrow_product";
  const auto elements = static_cast<int>(c.size());
  if (!transposed) {
    for_each_group<Warp>(label, space, elements, RowDots<T>{a, b.data(), c.data()});
    return;
  }
  BandProducts<T> level{a.data(),        b.data(),        static_cast<std::int64_t>(a.extent(0)),
                        a.extent_int(1), b.extent_int(1), nullptr};
  T* room = workspace<T>(space, 2 * divide_up(level.rows, band_rows) * elements);
  while (level.products != c.data()) {
    const std::int64_t bands = divide_up(level.rows, band_rows);
    T* products = bands == 1 ? c.data() : std::exchange(room, room + bands * elements);
    level.products = products;
    for_each_span(label, space, bands * elements, {1, band_rows}, level);
    level = {products, nullptr, bands, elements, 1, products};
  }
}

template void multiply_narrow(const ExecutionSpace&, bool, const Matrix<float>&,
                              const Matrix<float>&, const Matrix<float>&);
template void multiply_narrow(const ExecutionSpace&, bool, const Matrix<double>&,
                              const Matrix<double>&, const Matrix<double>&);

} // namespace talus::blas
