#include "blas/gemv.hpp"

#include <KokkosBlas2_gemv.hpp>

namespace talus::blas {

template <class T>
void multiply_on_host(const HostMatrix<T>& a, std::span<const T> x, std::span<T> y) {
  // KokkosKernels reaches the BLAS only with LayoutLeft, in which the same memory is the transpose.
  const Kokkos::View<const T**, Kokkos::LayoutLeft, Kokkos::HostSpace> transpose(
      a.data(), a.extent(1), a.extent(0));
  KokkosBlas::gemv("T", T{1}, transpose, HostVector<const T>(x.data(), x.size()), T{0},
                   HostVector<T>(y.data(), y.size()));
}

template void multiply_on_host(const HostMatrix<float>&, std::span<const float>, std::span<float>);
template void multiply_on_host(const HostMatrix<double>&, std::span<const double>,
                               std::span<double>);

} // namespace talus::blas
