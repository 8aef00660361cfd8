#include "blas/back_end.hpp"

#include "blas/workspace.hpp"
#include "core/kokkos/spans.hpp"
#include "machine/gpus.hpp"

#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <fmt/format.h>

#include <array>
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

/// A factor as cuBLAS takes it.
struct Operand {
  const void* values;
  int stride;
};

struct RoundToBf16 {
  Part<float> from;
  __nv_bfloat16* to;
  int stride;

  KOKKOS_FUNCTION void operator()(std::int64_t at, std::int64_t /*end*/) const {
    const std::int64_t row = at / from.extent_int(1);
    const std::int64_t column = at % from.extent_int(1);
    to[row * stride + column] = __float2bfloat16(from(row, column));
  }
};

// CUBLAS_COMPUTE_32F_FAST_16BF only allows cuBLAS to round, and it may take TF32 instead.
std::array<Operand, 2> rounded_copies(const ExecutionSpace& space, const Factor& a,
                                      const Factor& b) {
  static const std::string label = "talus::blas::round";
  constexpr int aligned = 8; // as tensor cores want their rows
  const auto stride_of = [](const Factor& factor) {
    return static_cast<int>(round_up(factor.stored.extent_int(1), aligned));
  };
  const auto size_of = [&](const Factor& factor) {
    return factor.stored.extent(0) * stride_of(factor);
  };
  auto* next =
      reinterpret_cast<__nv_bfloat16*>(workspace<std::uint16_t>(space, size_of(a) + size_of(b)));
  const auto copy = [&](const Factor& factor) {
    for_each_span(label, space, static_cast<std::int64_t>(factor.stored.size()), {},
                  RoundToBf16{factor.stored, next, stride_of(factor)});
    return Operand{std::exchange(next, next + size_of(factor)), stride_of(factor)};
  };
  return {copy(a), copy(b)};
}

} // namespace

bool can_round(Rounding rounding) {
  constexpr int ampere = 80;
  return rounding == Rounding::none || machine::compiled_capability() >= ampere;
}

bool back_end_takes(Rounding rounding) {
  return rounding != Rounding::none;
}

// cuBLAS goes by columns, so it gets the transposed product.
void multiply_by_back_end(const ExecutionSpace& space, const Factor& a, const Factor& b,
                          const Part<float>& c, Rounding rounding) {
  const auto op = [](const Factor& factor) {
    return factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const auto stride = [](const Part<float>& part) { return static_cast<int>(part.stride(0)); };
  const bool in_bf16 = rounding == Rounding::bf16;
  const auto [left, right] = in_bf16 ? rounded_copies(space, a, b)
                                     : std::array{Operand{a.stored.data(), stride(a.stored)},
                                                  Operand{b.stored.data(), stride(b.stored)}};
  const cudaDataType_t type = in_bf16 ? CUDA_R_16BF : CUDA_R_32F;
  const float one = 1;
  const float zero = 0;
  require_success(cublasSetStream(handle(), space.cuda_stream()));
  require_success(cublasGemmEx(
      handle(), op(b), op(a), c.extent_int(1), c.extent_int(0),
      a.stored.extent_int(a.transposed ? 0 : 1), &one, right.values, type, right.stride,
      left.values, type, left.stride, &zero, c.data(), CUDA_R_32F, stride(c),
      in_bf16 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT));
}

} // namespace talus::blas
