#pragma once

#include <algorithm>
#include <talus/io/inspect.hpp>

namespace talus {

/// Belongs to one rank's rows.
struct Origin {
  struct Gap {
    std::int64_t row;
    std::int64_t feature;
  };

  /// A user may have changed the rows since. If their number differs, the rest is void.
  std::int64_t rows = 0;
  /// Where a value has been filled in, in the order of the rows.
  std::vector<Gap> gaps = {};
  /// Whether the encoding's fills were measured on these rows, and not on a training set.
  bool has_own_fills = false;
  /// Whether `hold_out` has taken these rows out of a training set.
  bool is_held_out = false;

  // Under `SampleOptions::keep_fields`.
  std::vector<std::string> header = {};
  std::vector<std::string> lines = {}; ///< for each row, its fields with a NUL after each
  bool lines_have_labels = false;

  /// Under `SampleRequest::describes_columns`.
  std::vector<ColumnSummary> columns = {};

  /// Whether whole numbers were taken for ids or codes, as `SampleOptions::keep_ids` would not.
  bool lacks_ids = false;
  /// What the file called the columns of its labels.
  std::vector<std::string> outputs = {};

  /// For some of the rows, in ascending order.
  Origin pick(const std::vector<std::int64_t>& chosen) const {
    Origin part{std::ssize(chosen), {},      has_own_fills, is_held_out, header, {},
                lines_have_labels,  columns, lacks_ids,     outputs};
    for (const Gap& gap : gaps)
      if (const auto at = std::ranges::lower_bound(chosen, gap.row);
          at != chosen.end() && *at == gap.row)
        part.gaps.push_back({at - chosen.begin(), gap.feature});
    for (std::size_t i = 0; i < chosen.size() && !lines.empty(); ++i)
      part.lines.push_back(lines[chosen[i]]);
    return part;
  }
};

} // namespace talus
