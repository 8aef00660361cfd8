#pragma once

#include "data/samples/features.hpp"

namespace talus::train {

struct Moments {
  std::vector<double> means;
  std::vector<double> variances;
};

/// The precision in which a mean will be subtracted.
enum class Rounding : std::uint8_t { none, to_float };

/// Which values a column takes. Those that sparse rows leave out count as zeros.
struct Support {
  double low = 0;
  double high = 0;
  double nonzero_share = 0;  ///< of the rows
  bool is_indicator = false; ///< whether it takes just two values
};

/// Describes each column over all ranks. All members are collective.
class ColumnStatistics {
public:
  /// `weights` has one of mean 1 for each row, or is empty. It and `comm` must outlive this.
  ColumnStatistics(const Communicator& comm, data::Features columns,
                   std::span<const double> weights = {});

  std::vector<double> means() const;
  Moments moments(Rounding rounding = Rounding::none) const;
  std::vector<Support> supports() const;

private:
  /// For each column, the sum of `term(weight, column, value)` over the stored values.
  template <class Term>
  std::vector<double> sums_of(Term term) const;

  const Communicator& comm_;
  data::Features columns_;
  std::span<const double> weights_;
  double rows_;
  // Of the stored values. The first three are weighted.
  std::vector<double> sums_;
  std::vector<double> stored_;
  std::vector<double> nonzero_;
  std::vector<double> counts_;
  std::vector<double> highs_;
  std::vector<double> negated_lows_;
  /// Unless the stored values of some column vary, as those of indicators do not, one pass has told
  /// all.
  bool varies_ = false;
};

} // namespace talus::train
