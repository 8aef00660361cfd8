#pragma once

#include "core/memory/piece_list.hpp"
#include "io/features/label_list.hpp"
#include "io/features/table.hpp"

#include <limits>

namespace talus::io {

inline constexpr std::int64_t most_features = std::numeric_limits<std::int32_t>::max() - 1;

/// The rows that one thread has read. Dense ones have no indices and no ends.
struct RowList {
  std::int64_t rows = 0;
  std::int64_t width = 0; ///< enough for every index
  PieceList<double> values;
  PieceList<float> floats; ///< in their place, for Storage::floats
  PieceList<std::int32_t> indices;
  std::vector<std::int64_t> ends; ///< of each row's entries
  LabelList labels;

  void add_entry(std::int64_t index, double value) {
    indices.push_back(static_cast<std::int32_t>(index));
    values.push_back(value);
    width = std::max(width, index + 1);
    ++entries_;
  }

  void end_sparse_row() {
    ends.push_back(entries_);
    ++rows;
  }

  /// Takes over the rows of `other`, which has doubles and no labels.
  void append_features(RowList other) {
    for (const std::int64_t end : other.ends)
      ends.push_back(entries_ + end);
    entries_ += other.indices.size();
    values.append(std::move(other.values));
    indices.append(std::move(other.indices));
    rows += other.rows;
    width = std::max(width, other.width);
  }

private:
  std::int64_t entries_ = 0;
};

enum class Storage : std::uint8_t { doubles, floats, sparse };

/// Makes one set of the lists' rows, freeing them as it goes. It is as wide as the widest list of
/// any rank. Collective.
Table join_rows(const Communicator& comm, const std::string& source, std::vector<RowList> lists,
                Storage storage, std::size_t label_columns);

} // namespace talus::io
