#pragma once

#include "mf/model/model_data.hpp"

namespace talus::mf {

struct ScoredColumn {
  double score;
  io::Index column;
};

enum class Likeness : std::uint8_t {
  prediction, ///< of a row for the column
  cosine,     ///< between a column and the column
};

/// How many queries a rank should bring at once.
std::int64_t queries_in_batch(const ModelData& model, int top);

/// Records in the backend's memory, whose dot products are the scores.
struct SearchVectors {
  Vector<const double> exact;
  Matrix<float> rough;
  double longest = 0; ///< of their norms
};

/// Finds the best columns for one batch of queries after another. Every member is collective.
///
/// The columns pass by in tiles. A GEMM in single precision finds those that could be among the
/// best, and only they are scored in double, so the result does not depend on the BLAS. A GPU keeps
/// the first tiles between batches, as many as fit in 1.5 GiB.
class ColumnSearch {
public:
  /// `model` must outlive it.
  ColumnSearch(const ModelData& model, Likeness likeness);

  /// For each of this rank's `queries`, the `top` best columns that are not in its ascending list
  /// of `excluded` ones.
  std::vector<std::vector<ScoredColumn>>
  best(int top, const std::vector<io::Index>& queries,
       const std::vector<std::vector<io::Index>>& excluded) const;

private:
  /// A rank that does not want it gets an empty one.
  SearchVectors fetch_tile(std::int64_t number, bool wanted) const;

  const ModelData& model_;
  bool cosine_;
  std::int64_t tile_length_;
  std::vector<SearchVectors> kept_;
};

} // namespace talus::mf
