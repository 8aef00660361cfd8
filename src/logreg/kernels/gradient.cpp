#include "logreg/kernels/gradient.hpp"

#include "core/kokkos/backend_traits.hpp"

namespace talus::logreg {

Gradient make_gradient(const Context& context, const Dataset& rows, int classes) {
  if (classes > 2)
    return make_softmax_gradient(context, rows, classes);
  if constexpr (host_backend)
    if (!traits_of(context).teams)
      return make_simd_gradient(context.space(), rows);
  return std::holds_alternative<SparseRows>(rows.features)
             ? make_spmv_gradient(context.space(), rows)
             : make_team_gradient(context.space(), rows);
}

} // namespace talus::logreg
