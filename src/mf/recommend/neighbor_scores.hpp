#pragma once

#include "mf/model/model_data.hpp"

namespace talus::mf {

/// What the neighbours add to the scores of a batch of queries. Each sum has a fixed order.
class NeighborScores {
public:
  /// For any `users` of `entries`. One who has entries but likes none is led to the popular items.
  /// In a model of ratings, so is one without entries. Collective.
  static NeighborScores of_users(const ModelData& model, const EntriesByRow& entries,
                                 const std::vector<io::Index>& users);
  /// Each item's links, as shares of its strongest. Collective.
  static NeighborScores of_items(const ModelData& model, const std::vector<io::Index>& items);

  /// Adds to the score of every item. Returns the highest that one has had meanwhile, or 0.
  float add(std::int64_t query, float* scores) const;
  /// What that adds to a 0.
  float at(std::int64_t query, io::Index item) const;

private:
  NeighborScores(const ModelData& model, ColumnLists sources);
  std::span<const Link> links_of(io::Index source) const {
    return source == io::no_index ? std::span(popular_) : (*rows_)[source];
  }

  ColumnLists sources_; ///< `no_index` stands for the popular items
  std::vector<float> factors_;
  std::unique_ptr<FetchedRows<Link>> rows_;
  std::vector<Link> popular_;
};

} // namespace talus::mf
