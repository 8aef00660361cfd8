#include "blas/back_end.hpp"

#include <cublas_v2.h>
#include <fmt/format.h>

#include <stdexcept>

namespace talus::blas {
namespace {

void require_success(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(fmt::format("cuBLAS failed with status {}", static_cast<int>(status)));
}

/// KokkosKernels keeps its own to itself.
cublasHandle_t handle() {
  static cublasHandle_t shared = nullptr;
  if (shared == nullptr) {
    require_success(cublasCreate(&shared));
    Kokkos::push_finalize_hook([] { cublasDestroy(shared); });
  }
  return shared;
}

} // namespace

// On a GPU that is too old for one, cuBLAS computes in single precision.
bool can_round(Rounding /*rounding*/) {
  return true;
}

bool back_end_takes(Rounding rounding) {
  return rounding != Rounding::none;
}

// cuBLAS goes by columns, so it gets the transposed product. It rounds the factors as it reads
// them.
void multiply_by_back_end(const ExecutionSpace& space, const Factor& a, const Factor& b,
                          const Part<float>& c, Rounding rounding) {
  const auto op = [](const Factor& factor) {
    return factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const auto stride = [](const Part<float>& part) { return static_cast<int>(part.stride(0)); };
  const float one = 1;
  const float zero = 0;
  require_success(cublasSetStream(handle(), space.cuda_stream()));
  require_success(cublasGemmEx(handle(), op(b), op(a), c.extent_int(1), c.extent_int(0),
                               a.stored.extent_int(a.transposed ? 0 : 1), &one, b.stored.data(),
                               CUDA_R_32F, stride(b.stored), a.stored.data(), CUDA_R_32F,
                               stride(a.stored), &zero, c.data(), CUDA_R_32F, stride(c),
                               rounding == Rounding::bf16 ? CUBLAS_COMPUTE_32F_FAST_16BF
                                                          : CUBLAS_COMPUTE_32F_FAST_TF32,
                               CUBLAS_GEMM_DEFAULT));
}

} // namespace talus::blas
