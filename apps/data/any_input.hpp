#pragma once

#include "cli/command.hpp"

#include <talus/io/dataset.hpp>
#include <talus/io/ratings.hpp>

// For the commands that take a file of any workload.
namespace talus::app {

enum class Kind : std::uint8_t { ratings, samples };

struct AnyOptions {
  std::optional<Kind> kind;
  ReadOptions ratings{.require_values = false};
  DatasetOptions samples; ///< its `text` serves both
};

void add_any_options(Command command, AnyOptions& options);

/// Unless the options tell, a table of up to 4 columns holds ratings. Collective.
std::variant<Ratings, Dataset> read_any(const Context& context, const std::string& path,
                                        AnyOptions options);

} // namespace talus::app
