#pragma once

#include <optional>
#include <string>
#include <vector>

// Whichever BLAS the process has loaded.
namespace talus::machine {

/// The library that KokkosKernels hands the backend's GEMM to, if any. For SYCL it knows none.
std::optional<std::string> vendor_blas();

/// For BLAS libraries that keep their own count and do not follow OpenMP's.
void set_blas_threads(int threads);

/// Whether the BLAS is known to use one thread when called inside an OpenMP region.
bool blas_nests_in_openmp();

/// What the user can do if there is no vendor BLAS, or if OpenBLAS, being older than the processor,
/// has chosen narrow kernels.
std::vector<std::string> blas_advice();

} // namespace talus::machine
