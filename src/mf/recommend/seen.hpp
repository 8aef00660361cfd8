#pragma once

#include "mf/model/model_data.hpp"

#include <talus/mf/recommend.hpp>

// What lists must leave out: the items that a user has seen, and those that nobody may get. All of
// it is collective.
namespace talus::mf {

/// For `ratings` that are to be matched to a model. Throws if they, or one of their files, match
/// nothing.
EntriesByRow by_user(const ModelData& model, const Ratings& ratings);

/// The history of `model`, or null if it keeps none. One that is lost is an Error, unless the
/// caller `has_substitute`.
const EntriesByRow* history_to_exclude(const ModelData& model, bool has_substitute);

/// Whether lists in this `order` have the scores of neighbours, if the users' likes are known.
/// Throws an OptionError for an order that the model does not have. Not collective.
bool uses_neighbors(const ModelData& model, Order order);

/// For each column, whether a list may have it. Empty if any may.
std::vector<char> allowed_columns(const ModelData& model, const Query& query = {});

/// Adds the `more` columns to those of each list. Not collective.
void unite(ColumnLists& lists, const ColumnLists& more);

} // namespace talus::mf
