#include "blas/back_end.hpp"

#include <stdexcept>

namespace talus::blas {

bool can_round(Rounding rounding) {
  return rounding == Rounding::none;
}

bool back_end_takes(Rounding /*rounding*/) {
  return false;
}

void multiply_by_back_end(const ExecutionSpace& /*space*/, const Factor& /*a*/, const Factor& /*b*/,
                          const Part<float>& /*c*/, Rounding /*rounding*/) {
  throw std::logic_error("this build multiplies through KokkosKernels alone");
}

} // namespace talus::blas
