#include <talus/runtime/runtime.hpp>

#include "comm/session.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/util/instruction_set.hpp"
#include "machine/blas.hpp"

#include <Kokkos_Core.hpp>
#include <fmt/format.h>

namespace talus {

std::string version() {
  constexpr std::string_view arrow = TALUS_ARROW_VERSION;
  constexpr std::string_view onednn = TALUS_ONEDNN_VERSION;
  constexpr std::string_view onnx = TALUS_ONNX_VERSION;
  return fmt::format("talus {} ({} backend, Kokkos {}.{}.{}, {}, {}{}{}{}{}{}{}{})", TALUS_VERSION,
                     Kokkos::DefaultExecutionSpace::name(), KOKKOS_VERSION / 10000,
                     KOKKOS_VERSION / 100 % 100, KOKKOS_VERSION % 100,
                     machine::vendor_blas().value_or("no vendor BLAS"), comm::mpi_name(),
                     arrow.empty() ? "" : ", Parquet by Arrow ", arrow,
                     onednn.empty() ? "" : ", oneDNN ", onednn, onnx.empty() ? "" : ", ONNX ", onnx,
                     host_backend ? fmt::format(", {} kernels", instruction_set()) : "");
}

} // namespace talus
