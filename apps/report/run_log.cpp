#include "report/run_log.hpp"

#include <talus/core/error.hpp>
#include <talus/io/files.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::app {
namespace {

/// Discarded if the line is no event. The depth is bounded, since copying a value recurses.
Json parse_event(std::string_view line) {
  bool shallow = true;
  const auto watch_depth = [&](int depth, Json::parse_event_t, Json&) {
    return shallow = shallow && depth < 8;
  };
  Json event = Json::parse(line, watch_depth, false);
  return shallow && event.is_object() && event.contains("event") && event["event"].is_string()
             ? event
             : Json(Json::value_t::discarded);
}

void take_event(RunLog& log, Json event) {
  const std::string kind = event["event"];
  if (kind == "start") {
    if (!log.done.empty())
      log.notes.push_back(fmt::format("{}: a run starts after another has ended; where their steps "
                                      "overlap, only the later is shown",
                                      log.name));
    log.start = std::move(event);
    log.done = Json::object();
  } else if (kind == "done") {
    log.done = std::move(event);
  } else if (kind == "epoch" || kind == "iteration") {
    RunLog::Step step{0, 0, std::move(event)};
    step.number = step.value(kind).value_or(0);
    while (!log.steps.empty() && log.steps.back().number >= step.number) // lost with a killed run
      log.steps.pop_back();
    step.end_seconds = (log.steps.empty() ? 0 : log.steps.back().end_seconds) +
                       std::max(0.0, step.value("seconds").value_or(0));
    log.unit = kind;
    log.steps.push_back(std::move(step));
  }
}

} // namespace

std::optional<double> RunLog::Step::value(const std::string& name) const {
  constexpr double largest = 1e300; // so that differences are finite too
  const auto found = event.find(name);
  return found != event.end() && found->is_number() && std::abs(found->get<double>()) < largest
             ? std::optional(found->get<double>())
             : std::nullopt;
}

RunLog read_run_log(const Context& context, const std::string& path) {
  RunLog log{path};
  std::int64_t number = 0;
  read_lines(context, path, [&](std::string_view line) {
    ++number;
    if (line.find_first_not_of(" \t") == std::string_view::npos)
      return;
    if (Json event = parse_event(line); !event.is_discarded())
      take_event(log, std::move(event));
    else if (log.start.empty() || log.notes.size() > 100)
      throw Error(fmt::format("{}:{}: this is no event of a log that --log wrote", path, number));
    else
      log.notes.push_back(
          fmt::format("{}:{}: this line is cut short or damaged, and is left out", path, number));
  });
  if (log.steps.empty())
    throw Error(fmt::format(
        "{}: there are no epochs or iterations; give the --log of a train command", path));
  return log;
}

} // namespace talus::app
