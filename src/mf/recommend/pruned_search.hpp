#pragma once

#include "mf/recommend/best_columns.hpp"
#include "mf/recommend/neighbor_scores.hpp"

namespace talus::mf {

/// Queries for a model that is all on this rank.
struct PrunedSearch {
  const std::vector<double>& records; ///< a vector and a 1 for each
  const ColumnLists& excluded;
  const std::vector<char>& allowed; ///< may be empty
  const NeighborScores* neighbors;  ///< may be null

  /// Fills a heap for each query. It reads a column's vector only if its norm would let it into the
  /// heap, which beside the neighbours' scores is rare.
  void run(const ModelData& model, std::span<ScoredColumn> heaps) const;
};

} // namespace talus::mf
