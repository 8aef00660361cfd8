#pragma once

#include "mf/model/entries_by_row.hpp"
#include "mf/neighbors/cooccurrences.hpp"

#include <talus/mf/options.hpp>

// A sparse EASE (Steck, 2019): each item's likes are regressed on those of the items that link to
// it. docs/recommendations.md has the formulas, and says where the constants were chosen.
namespace talus::mf {

/// What the neighbours count for, against the factors.
double strength_of_neighbors(const Options& options);

/// For each of the `items`, links to at most `Options::neighbors` others. Collective.
Links fit_neighbors(const Context& context, const EntriesByRow& entries, std::int64_t items,
                    const Options& options);

} // namespace talus::mf
