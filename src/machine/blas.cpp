#include "machine/blas.hpp"

#include <fmt/format.h>

#include <dlfcn.h>

#include <cstdint>

namespace talus::detail {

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
#ifdef __x86_64__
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

} // namespace talus::detail
