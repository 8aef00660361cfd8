#pragma once

#include "train/run/event_log.hpp"

#include <talus/train/assessment.hpp>

namespace talus::train {

Json to_json(const Assessment& assessment);

/// Tables for a terminal, without a final line end.
std::string assessment_text(const Assessment& assessment);

} // namespace talus::train
