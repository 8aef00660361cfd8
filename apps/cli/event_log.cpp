#include "cli/event_log.hpp"

#include "cli/assessment.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"

#include <talus/core/error.hpp>
#include <talus/runtime/runtime.hpp>

#include <fmt/format.h>

#include <unistd.h>

#include <cstring>

namespace talus::app {

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json to_json(const Timing& timing) {
  return {{"seconds", timing.seconds},
          {"compute_seconds", timing.compute_seconds},
          {"comm_seconds", timing.comm_seconds},
          {"wait_seconds", timing.wait_seconds}};
}

Json to_json(std::optional<double> value) {
  return value ? Json(*value) : Json();
}

EventLog::EventLog(const Context& context, const std::string& path, bool continues)
    : context_(context), name_(path == "-" ? "standard output" : path) {
  context.agree([&] {
    if (context.rank() > 0 || path.empty())
      return;
    std::FILE* file = path == "-" || path == "/dev/stdout"
                          ? fdopen(dup(STDOUT_FILENO), "w")
                          : std::fopen(path.c_str(), continues ? "a" : "w");
    if (file == nullptr)
      throw Error(fmt::format("{}: cannot write: {}", name_, std::strerror(errno)));
    file_.reset(file, std::fclose);
  });
}

void EventLog::start(const std::string& command, const Json& settings) {
  write("start", {{{"command", command},
                   {"version", version()},
                   {"ranks", context_.size()},
                   {"threads", context_.threads()}},
                  settings});
  check();
}

void EventLog::write(const std::string& event, std::initializer_list<Json> parts) {
  if (!file_ || failure_)
    return;
  Json line{{"event", event}};
  for (const Json& part : parts)
    line.update(part);
  try {
    write_now(file_.get(), name_, json_line(line));
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
}

void EventLog::check() const {
  context_.agree([&] {
    if (failure_)
      std::rethrow_exception(failure_);
  });
}

void finish_training(const Context& context, EventLog& log, const Outcome& outcome,
                     const Json& metrics, const std::string& metrics_text) {
  log.write("done", {{{outcome.unit + "s", outcome.epochs},
                      {"kept", outcome.kept},
                      {"seconds", outcome.seconds},
                      {"checksum", outcome.checksum}},
                     metrics,
                     outcome.assessment ? Json{{"assessment", to_json(*outcome.assessment)}}
                                        : Json::object()});
  const bool patience_spent =
      outcome.patience > 0 && outcome.epochs - outcome.kept >= outcome.patience;
  if (outcome.epochs < outcome.planned_epochs)
    say(context, fmt::format("stopped after {} {} by {}", outcome.unit, outcome.epochs,
                             patience_spent ? "--patience" : "--max-runtime"));
  if (outcome.patience > 0)
    say(context,
        fmt::format("kept {} {}, which had {}{}", outcome.unit, outcome.kept, outcome.merit,
                    outcome.lacked_best_state
                        ? " since resuming; there was no .best file from before that"
                        : ""));
  if (outcome.assessment)
    say(context, assessment_text(*outcome.assessment));
  if (outcome.shortfall)
    say(context, "warning: " + *outcome.shortfall);
  say(context, fmt::format("done in {}: {}  checksum {}", duration_text(outcome.seconds),
                           metrics_text, outcome.checksum));
  say(context, outcome.model_path.empty() ? "no --model was given, so none is saved"
                                          : "saved " + outcome.model_path);
}

} // namespace talus::app
