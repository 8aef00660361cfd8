#pragma once

#include "mf/recommend/best_columns.hpp"
#include "mf/recommend/neighbor_scores.hpp"

namespace talus::mf {

/// Records in the backend's memory, whose dot products are the scores.
struct SearchVectors {
  Vector<const double> exact;
  Matrix<float> rough;
  double longest = 0; ///< of their norms
};

/// A tile of columns, and some queries that it is offered to, in the backend's memory.
struct TileOffer {
  SearchVectors asking;
  SearchVectors tile;
  std::int64_t first_column;
  const float* rough_scores; ///< queries x the tile's columns
  const std::int64_t* first_excluded;
  const io::Index* excluded;
  ScoredColumn* heaps; ///< of each query's `top` best so far
  std::int64_t top;
  const char* allowed; ///< may be null
  const std::int64_t* first_added;
  const Link* added; ///< by the neighbours
};

/// Launches the update of the heaps, with a thread for each query on a CPU, and a warp on a GPU.
void pick_best(const Context& context, const TileOffer& offer);

} // namespace talus::mf
