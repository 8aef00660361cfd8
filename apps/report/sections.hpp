#pragma once

#include "report/run_log.hpp"

// The parts of a report, as HTML. Each is empty if the logs have nothing for it.
namespace talus::app {

std::string summary_table(const std::vector<RunLog>& logs);
std::string learning_curves(const std::vector<RunLog>& logs);
/// For each run that has one: the scores of its classes, or the plots of its outputs.
std::string assessments(const std::vector<RunLog>& logs);
std::string time_shares(const std::vector<RunLog>& logs);
std::string reply_timelines(const std::vector<RunLog>& logs);

} // namespace talus::app
