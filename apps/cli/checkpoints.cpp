#include "cli/checkpoints.hpp"

#include "cli/event_log.hpp"
#include "cli/outputs.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <csignal>

namespace talus::app {
namespace {

void suspend_on_signals() {
  struct sigaction action = {};
  action.sa_handler = [](int) { request_suspension(); };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGUSR1, SIGTERM})
    sigaction(number, &action, nullptr);
}

} // namespace

void add_checkpoint_options(Command command, Checkpointing& checkpointing) {
  command.add_heading("Checkpoints");
  const auto set_path = [&](const std::string& path) {
    checkpointing.path = path;
    if (!path.empty())
      suspend_on_signals();
  };
  const Option file = command.add_option_function<std::string>(
      "--checkpoint", set_path, "Where to keep one; SIGUSR1 then stops with status 75");
  command.add_flag("--resume", checkpointing.resume, "Go on from it, if it exists").needs(file);
  command
      .add_option("--checkpoint-interval", checkpointing.interval_seconds,
                  "Seconds between checkpoints [600]")
      .needs(file);
}

Resumption claim_run_files(const Context& context, const TrainingFiles& files,
                           const Checkpointing& checkpointing, int patience) {
  const CheckpointClaim claim = claim_files(context, files, checkpointing, patience);
  const bool resumes = claim.has_checkpoint && checkpointing.resume;
  if (resumes)
    say(context, "resuming from " + checkpointing.path);
  else if (claim.has_checkpoint)
    say(context, fmt::format("note: starting afresh though {} exists, since there is no --resume",
                             checkpointing.path));
  return {claim, resumes, resumes && !claim.has_best_state};
}

void log_checkpoint(EventLog& log, const std::string& unit, int done, bool suspends) {
  log.write("checkpoint", {{{unit, done}, {"suspended", suspends}}});
}

} // namespace talus::app
