#pragma once

#include <vector>

namespace talus::mf {

template <class Scalar>
struct Eigenbasis {
  std::vector<double> values;  ///< none below 0, and 0 from `rank` on
  std::vector<Scalar> vectors; ///< as the columns of a matrix like the one given
};

/// Of the first `rank` rows and columns of a symmetric `matrix` that is `width` wide, of which the
/// upper triangle is given. The other axes stay as they are. No bit depends on the threads.
template <class Scalar>
Eigenbasis<Scalar> eigenbasis_of(const std::vector<double>& matrix, int width, int rank);

} // namespace talus::mf
