#include "machine/blas.hpp"

#include "core/kokkos/allocate.hpp"

#include <KokkosKernels_config.h>
#include <fmt/format.h>

#include <dlfcn.h>

#include <cstdint>

namespace talus::machine {

std::optional<std::string> vendor_blas() {
#if defined(KOKKOSKERNELS_ENABLE_TPL_CUBLAS)
  return "cuBLAS";
#elif defined(KOKKOSKERNELS_ENABLE_TPL_ROCBLAS)
  return "rocBLAS";
#elif defined(KOKKOSKERNELS_ENABLE_TPL_BLAS)
  if (!host_backend)
    return std::nullopt;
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
  return std::nullopt;
#endif
}

bool blas_nests_in_openmp() {
#ifdef _OPENMP
  constexpr int built_with_openmp = 2;
  if (void* enabled = dlsym(RTLD_DEFAULT, "bli_info_get_enable_openmp"))
    return reinterpret_cast<int (*)()>(enabled)() != 0;
  void* threading = dlsym(RTLD_DEFAULT, "openblas_get_parallel");
  return threading != nullptr && reinterpret_cast<int (*)()>(threading)() == built_with_openmp;
#else
  return false;
#endif
}

void set_blas_threads(int threads) {
  for (const char* name : {"openblas_set_num_threads", "MKL_Set_Num_Threads"})
    if (void* function = dlsym(RTLD_DEFAULT, name))
      reinterpret_cast<void (*)(int)>(function)(threads);
  if (void* function = dlsym(RTLD_DEFAULT, "bli_thread_set_num_threads"))
    reinterpret_cast<void (*)(std::int64_t)>(function)(threads);
}

std::vector<std::string> blas_advice() {
  if (!vendor_blas())
    return {
        "this build has no vendor BLAS, so KokkosKernels multiplies matrices itself, which is far "
        "slower; rebuild KokkosKernels with one, which every backend but SYCL allows"};
#ifdef __x86_64__
  if (!host_backend)
    return {};
  void* function = dlsym(RTLD_DEFAULT, "openblas_get_corename");
  const std::string core =
      function != nullptr ? reinterpret_cast<const char* (*)()>(function)() : "";
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  const bool fallback = core == "Prescott" && __builtin_cpu_supports("avx2");
  if (fallback || (avx512 && (core == "Haswell" || core == "Zen")))
    return {fmt::format("OpenBLAS uses its {} kernels, which are narrower than this processor's "
                        "vectors; try OPENBLAS_CORETYPE={}, or a newer BLAS",
                        core, avx512 ? "SkylakeX" : "Haswell")};
#endif
  return {};
}

} // namespace talus::machine
