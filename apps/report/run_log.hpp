#pragma once

#include "cli/json.hpp"

#include <talus/runtime/context.hpp>

#include <optional>
#include <vector>

namespace talus::app {

/// What the log of a `train` command holds, across any resumptions.
struct RunLog {
  struct Step {
    double number;
    double end_seconds; ///< of training so far
    Json event;

    /// Nothing unless the event has a finite number by that name.
    std::optional<double> value(const std::string& name) const;
  };

  std::string name;
  std::string unit = "epoch";
  Json start = Json::object();
  Json done = Json::object(); ///< empty if the run has not ended
  std::vector<Step> steps = {};
  std::vector<std::string> notes = {};
};

/// Collective.
RunLog read_run_log(const Context& context, const std::string& path);

} // namespace talus::app
