#pragma once

#include "mf/recommend/pick_best.hpp"

namespace talus::mf {

enum class Likeness : std::uint8_t {
  prediction, ///< of a row for the column
  cosine,     ///< between a column and the column
};

/// Calls `visit(range)` with this rank's part of one batch of `count` queries after another.
/// Collective.
void in_batches(const ModelData& model, std::int64_t count, int top,
                const std::function<void(Range)>& visit);

/// Finds the best columns for one batch of queries after another. Every member is collective.
///
/// The columns pass by in tiles. A GEMM in single precision finds those that could be among the
/// best, and only they are scored in double, so the result does not depend on the BLAS. The first
/// tiles are kept between batches: 1.5 GiB of them on a GPU, and 100 MB on a CPU. One rank alone
/// has a PrunedSearch instead, for a few queries, and on a CPU beside neighbours.
class ColumnSearch {
public:
  /// For so many `queries` in all. Unless empty, `allowed` says for each column whether it may be
  /// found. `model` must outlive it.
  ColumnSearch(const ModelData& model, Likeness likeness, std::int64_t queries, bool with_neighbors,
               std::vector<char> allowed = {});

  /// For each of this rank's `queries`, the `top` best columns that are not in its ascending list
  /// of `excluded` ones. Any `neighbors` add their scores.
  std::vector<std::vector<ScoredColumn>> best(int top, const std::vector<io::Index>& queries,
                                              const ColumnLists& excluded,
                                              const std::optional<NeighborScores>& neighbors) const;

private:
  /// A rank that does not want it gets an empty one.
  SearchVectors fetch_tile(std::int64_t number, bool wanted) const;

  std::vector<ScoredColumn> search_tiles(std::vector<double> records, const ColumnLists& excluded,
                                         const NeighborScores* neighbors,
                                         std::int64_t length) const;

  const ModelData& model_;
  bool cosine_;
  bool is_direct_; ///< whether it is a PrunedSearch, with no tiles
  std::vector<char> allowed_;
  Vector<const char> device_allowed_;
  std::int64_t tile_length_;
  std::vector<SearchVectors> kept_;
};

} // namespace talus::mf
