#pragma once

#include "io/formats/entry_list.hpp"
#include "mf/objective/objective.hpp"

#include <algorithm>
#include <optional>
#include <span>

// Implicit feedback as weighted least squares over all pairs (Hu, Koren and Volinsky, 2008), with a
// penalty that grows with a row's weight (Rendle, Krichene, Zhang and Koren, 2022).
namespace talus::mf {

inline constexpr Objective implicit_als_objective{.method = Method::als, .implicit = true};

/// Whether the values of the likes can weigh them, which those of 0 or less cannot.
inline bool has_counts(bool has_values, std::optional<double> min_value) {
  return has_values && min_value.value_or(1) > 0;
}

/// A pair that is absent should score 0, and has the weight 1. An entry should score 1, and has the
/// weight 1 + `weight(count)`.
struct Confidence {
  double of_mean = 0;    ///< `Options::confidence`
  double mean_count = 1; ///< of the training entries

  double weight(double count) const { return of_mean * std::log2(1 + count / mean_count); }

  /// Turns one row's entries, by ascending column, into one for each column, with its weight.
  /// Without values, each counts as the mean. A sum of 0 or less is no entry. Returns how many
  /// are left.
  std::size_t weigh(std::span<io::Entry> entries, bool has_values) const {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < entries.size();) {
      io::Entry sum{entries[i].row, entries[i].column, 0};
      for (; i < entries.size() && entries[i].column == sum.column; ++i)
        sum.value += has_values ? entries[i].value : mean_count;
      if (sum.value > 0)
        entries[kept++] = {sum.row, sum.column, weight(sum.value)};
    }
    return kept;
  }
};

} // namespace talus::mf
