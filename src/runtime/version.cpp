#include <talus/runtime/runtime.hpp>

#include "comm/session.hpp"

#include <KokkosKernels_config.h>
#include <Kokkos_Core.hpp>
#include <fmt/format.h>

#include <dlfcn.h>

namespace talus {
namespace {

/// What KokkosKernels hands a GEMM to.
std::string blas_name() {
#if defined(KOKKOSKERNELS_ENABLE_TPL_CUBLAS)
  return "cuBLAS";
#elif defined(KOKKOSKERNELS_ENABLE_TPL_ROCBLAS)
  return "rocBLAS";
#elif defined(KOKKOSKERNELS_ENABLE_TPL_BLAS)
  const auto text_from = [](void* function) {
    return std::string(reinterpret_cast<const char* (*)()>(function)());
  };
  if (void* function = dlsym(RTLD_DEFAULT, "openblas_get_config")) {
    const std::string config = text_from(function); // the name, the version, and then options
    return config.substr(0, config.find(' ', config.find(' ') + 1));
  }
  if (void* function = dlsym(RTLD_DEFAULT, "bli_info_get_version_str"))
    return "BLIS " + text_from(function);
  return dlsym(RTLD_DEFAULT, "MKL_Get_Version") != nullptr ? "MKL" : "an unnamed BLAS";
#else
  return "no vendor BLAS";
#endif
}

} // namespace

std::string version() {
  return fmt::format("talus {} ({} backend, Kokkos {}.{}.{}, {}, {})", TALUS_VERSION,
                     Kokkos::DefaultExecutionSpace::name(), KOKKOS_VERSION / 10000,
                     KOKKOS_VERSION / 100 % 100, KOKKOS_VERSION % 100, blas_name(),
                     detail::mpi_name());
}

} // namespace talus
