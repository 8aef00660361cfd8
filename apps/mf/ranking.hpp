#pragma once

#include "cli/event_log.hpp"

#include <talus/mf/recommend.hpp>

namespace talus::app {

/// Measures a model's lists beside those of the most popular items, prints both, and returns them
/// as keys of the log. Collective.
Json report_ranking(const Context& context, const mf::Model& model, int top, const Ratings& test,
                    const Ratings* seen);

} // namespace talus::app
