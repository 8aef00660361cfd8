#pragma once

#include "data/ratings/ratings_data.hpp"
#include "mf/model/model_data.hpp"
#include "mf/recommend/best_columns.hpp"

// The items with the most likes, which come first, and of equals the earlier.
namespace talus::mf {

/// The `top` of the first `columns`, given any parts of their `counts` on each rank.
/// The same on all ranks. Collective.
std::vector<ScoredColumn> most_popular(const Communicator& comm, std::int64_t columns,
                                       const std::vector<ScoredColumn>& counts, std::int64_t top);

/// The first `top` of a `list` that are not in the ascending `barred`.
std::vector<ScoredColumn> first_not_among(const std::vector<ScoredColumn>& list,
                                          const std::vector<io::Index>& barred, int top);

/// What a model keeps of them, for users that it lacks. Collective.
io::Metadata record_popular(const Communicator& comm, const data::RatingsData& train,
                            std::optional<double> min_value);
/// Empty if the model has no such record.
std::vector<ScoredColumn> recorded_popular(const ModelData& model);

} // namespace talus::mf
