#pragma once

#include <talus/io/frame.hpp>
#include <talus/mf/model.hpp>

// Features describe items or users, so that those without entries get a vector too. They are pairs
// of an id and a feature, in the form of Ratings. All of it is collective.
namespace talus::mf {

/// From a table whose first column has the ids, each on any number of rows. Words, categories and
/// ranges of numbers become features. A sparse matrix of ids by features is taken as it is. Of the
/// `options`, it uses the text, `more_paths`, and the name of the ids in `trained_on`.
Ratings read_features(const Context& context, const std::string& path,
                      const ReadOptions& options = {});
Ratings features_of_frame(const Context& context, const Frame& frame,
                          const ReadOptions& options = {});

/// A model that is trained on the `ratings` will have the ids of the `features` too.
void add_features(Ratings& ratings, Side side, Ratings features);

} // namespace talus::mf
