#pragma once

#include "cli/json.hpp"
#include "train/run/event_log.hpp"

namespace talus::app {

using train::EventLog;
using train::to_json;

} // namespace talus::app
