#include "blas/gemm.hpp"

#include "blas/back_end.hpp"
#include "blas/narrow.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "core/util/range.hpp"
#include "machine/blas.hpp"
#include "machine/pinning.hpp"

#include <KokkosBlas3_gemm.hpp>

namespace talus::blas {
namespace {

// KokkosKernels reaches the vendor's BLAS only if all three Views have one scalar type and layout.
template <class T>
void gemm(const ExecutionSpace& space, const char* op_a, const Part<T>& a, const char* op_b,
          const Part<T>& b, const Part<T>& c, Rounding rounding) {
  if constexpr (std::is_same_v<T, float>)
    if (back_end_takes(rounding)) {
      multiply_by_back_end(space, {a, *op_a == 'T'}, {b, *op_b == 'T'}, c, rounding);
      return;
    }
  call_kernels(
      space, [&](const auto&... on) { KokkosBlas::gemm(on..., op_a, op_b, T{1}, a, b, T{0}, c); });
}

/// Whether each thread can call the BLAS for itself. Kokkos Tools are not made for that.
bool threads_can_call_blas() {
#ifdef KOKKOSKERNELS_ENABLE_TPL_BLAS
  static const bool nests = machine::blas_nests_in_openmp();
  return host_backend && nests && !Kokkos::Tools::profileLibraryLoaded();
#else
  return false;
#endif
}

template <class T>
Part<T> rows(const Part<T>& matrix, std::pair<std::int64_t, std::int64_t> range) {
  return Kokkos::subview(matrix, range, Kokkos::ALL);
}

template <class T>
Part<T> columns(const Part<T>& matrix, std::pair<std::int64_t, std::int64_t> range) {
  return Kokkos::subview(matrix, Kokkos::ALL, range);
}

} // namespace

// A threaded BLAS shares packed panels between cores, and cuts each product its own way. Where
// the parts are wide enough, each thread rather takes the same units of a layer in every product,
// so that their weights, gradients and optimiser state stay in its cache.
template <class T>
void multiply(const ExecutionSpace& space, const char* op_a, const Matrix<T>& a, const char* op_b,
              const Matrix<T>& b, const Matrix<T>& c, Rounding rounding) {
  KOKKOS_EXPECTS(a.extent(*op_a == 'T' ? 1 : 0) == c.extent(0));
  KOKKOS_EXPECTS(b.extent(*op_b == 'T' ? 0 : 1) == c.extent(1));
  KOKKOS_EXPECTS(a.extent(*op_a == 'T' ? 0 : 1) == b.extent(*op_b == 'T' ? 1 : 0));
  constexpr std::int64_t line = 16;
  constexpr std::int64_t narrowest_part = 64;
  if (c.size() == 0)
    return;
  if (a.size() == 0) {
    Kokkos::deep_copy(space, c, T{0});
    return;
  }
  if (!can_round(rounding))
    rounding = Rounding::none;
  const bool by_rows = *op_a == 'T';
  if (!host_launches && *op_b == 'N' && is_narrow(by_rows, c)) {
    multiply_narrow(space, by_rows, a, b, c);
    return;
  }
  const auto units = static_cast<std::int64_t>(c.extent(by_rows ? 0 : 1));
  const int threads = host_threads();
  if (threads == 1 || units < narrowest_part * threads || c.extent(1) == 1 ||
      !threads_can_call_blas()) {
    gemm<T>(space, op_a, a, op_b, b, c, rounding);
    // Only if the next kernel would use all threads anyway.
    if (host_backend && worth_threads(static_cast<std::int64_t>(c.size())))
      machine::pin_new_threads();
    return;
  }
  const auto task = [&](int thread) {
    const Range lines = share(divide_up(units, line), thread, threads);
    const std::pair part{lines.begin * line, std::min(units, lines.end * line)};
    if (by_rows)
      gemm<T>(space, op_a, columns<T>(a, part), op_b, b, rows<T>(c, part), rounding);
    else
      gemm<T>(space, op_a, a, op_b, *op_b == 'T' ? rows<T>(b, part) : columns<T>(b, part),
              columns<T>(c, part), rounding);
  };
  static const std::string label = "talus::optim::gemm";
  using Host = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>;
  Kokkos::parallel_for(label, Host(0, threads).set_chunk_size(1), task);
}

template void multiply(const ExecutionSpace&, const char*, const Matrix<float>&, const char*,
                       const Matrix<float>&, const Matrix<float>&, Rounding);
template void multiply(const ExecutionSpace&, const char*, const Matrix<double>&, const char*,
                       const Matrix<double>&, const Matrix<double>&, Rounding);

} // namespace talus::blas
