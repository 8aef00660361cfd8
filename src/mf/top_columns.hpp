#pragma once

#include "mf/model_data.hpp"

namespace talus::detail {

struct ScoredColumn {
  double score;
  Index column;
};

enum class Likeness : std::uint8_t {
  prediction, ///< of a row for the column
  cosine,     ///< between a column and the column
};

/// How many queries a rank should bring at once.
std::int64_t queries_in_batch(const ModelData& model, int top);

/// For each of this rank's `queries`, the `top` best columns that are not in its ascending list of
/// `excluded` ones. Collective.
///
/// The columns pass by in tiles. A GEMM in single precision finds those that could be among the
/// best, and only they are scored in double, so the result does not depend on the BLAS.
std::vector<std::vector<ScoredColumn>> top_columns(const ModelData& model, Likeness likeness,
                                                   int top, const std::vector<Index>& queries,
                                                   const std::vector<std::vector<Index>>& excluded);

} // namespace talus::detail
