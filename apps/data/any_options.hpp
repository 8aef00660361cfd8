#pragma once

#include <talus/io/inspect.hpp>
#include <talus/train/input.hpp>

namespace talus::app {

/// For the commands that take a file of any workload.
inline void add_any_options(OptionTable& table, AnyOptions& options) {
  table.add("as", &options.kind, std::array{"ratings", "samples"},
            "What it holds [from its header, or ratings up to 4 columns]");
  table.add("labels", &options.samples.labels_path,
            "Those of samples, if they are in a file of their own");
  add_options(table, options.samples, true);
  OptionTable of_ratings;
  add_options(of_ratings, options.ratings);
  table.borrow(of_ratings, {"columns", "duplicates"});
}

} // namespace talus::app
