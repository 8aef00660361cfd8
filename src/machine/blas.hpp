#pragma once

#include <string>
#include <vector>

// Whichever BLAS the process has loaded.
namespace talus::detail {

/// For BLAS libraries that keep their own count and do not follow OpenMP's.
void set_blas_threads(int threads);

/// Whether the BLAS is known to use one thread when called inside an OpenMP region.
bool blas_nests_in_openmp();

/// What the user can do if OpenBLAS, being older than the processor, has chosen narrow kernels.
std::vector<std::string> blas_advice();

} // namespace talus::detail
