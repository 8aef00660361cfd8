#pragma once

#include <talus/mf/options.hpp>

#include <cmath>
#include <numeric>
#include <vector>

// Plain SGD, straight from the formulas in docs/matrix-factorization.md: the oracle for the tuned
// kernels.
namespace talus::test {

struct ReferenceRow {
  std::vector<double> factors;
  double entries = 0;
  double bias = 0;
  double squared_errors = 0;
  std::vector<double> squares = std::vector<double>(factors.size());
};

inline double reference_error(const ReferenceRow& w, const ReferenceRow& h, double value) {
  return value - w.bias - h.bias -
         std::inner_product(w.factors.begin(), w.factors.end(), h.factors.begin(), 0.0);
}

inline double reference_penalty(const ReferenceRow& row, const mf::Options& options) {
  const double norm =
      std::inner_product(row.factors.begin(), row.factors.end(), row.factors.begin(), 0.0);
  if (options.method == mf::Method::adapm)
    return options.lambda * norm;
  return options.lambda * ((row.entries + 240) * norm + 120 * row.bias * row.bias);
}

inline void reference_move(ReferenceRow& own, const ReferenceRow& partner, double error,
                           const mf::Options& options) {
  const std::vector<double>& other = partner.factors;
  if (options.method == mf::Method::adapm) {
    for (std::size_t f = 0; f < other.size(); ++f) {
      const double g = -2 * error * other[f] + 2 * options.lambda * own.factors[f] / own.entries;
      own.squares[f] += g * g;
      own.factors[f] -= options.step * g / std::sqrt(own.squares[f] + 1e-6);
    }
    return;
  }
  own.squared_errors += error * error;
  const double eta = options.step / std::sqrt(std::max(1 + own.squared_errors,
                                                       partner.squared_errors / partner.entries));
  for (std::size_t f = 0; f < other.size(); ++f)
    own.factors[f] = (own.factors[f] + eta * error * other[f]) /
                     (1 + eta * options.lambda * (own.entries + 240) / own.entries);
  own.bias = (own.bias + eta / 4 * error) / (1 + eta / 4 * options.lambda * 120 / own.entries);
}

/// Returns the error before the update.
inline double reference_update(ReferenceRow& w, ReferenceRow& h, double value,
                               const mf::Options& options) {
  const double error = reference_error(w, h, value);
  const ReferenceRow old_w = w;
  reference_move(w, h, error, options);
  reference_move(h, old_w, error, options);
  return error;
}

} // namespace talus::test
