#pragma once

#include "data/samples/sample_table.hpp"

// The features that categories, and pairs of them, become. All of it is collective.
namespace talus::data {

/// Rows whose indices are places in their own list of `names`, which are as in
/// `Encoding::features`.
struct NamedRows {
  std::vector<io::RowList> lists;
  std::vector<io::Fields> names; ///< for each list
};

/// Makes one matrix of the rows of a training file, and gives `encoding` their features.
SparseRows number_features(const Communicator& comm, const std::string& source, NamedRows rows,
                           Encoding& encoding);

/// The same for a later file. A category that `training` lacks stands for the same in another
/// spelling, or a gap for what fills it, or else is left out.
SparseRows match_features(const Communicator& comm, NamedRows rows, const Encoding& training);

/// The `rows`, whose features are those of `encoding`, each followed by the pairs of its
/// categories.
NamedRows with_pairs(const Communicator& comm, const std::string& source, const SparseRows& rows,
                     const Encoding& encoding);

} // namespace talus::data
