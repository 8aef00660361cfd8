#include "checkpoints.hpp"

#include "event_log.hpp"
#include "outputs.hpp"

#include "comm/communicator.hpp"

#include <fmt/core.h>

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

bool resumes(const Context& context, const Checkpointing& checkpointing) {
  std::error_code ignored;
  const bool seen = context.rank() == 0 && std::filesystem::exists(checkpointing.path, ignored);
  if (communicator_of(context).sum(seen ? 1 : 0) == 0)
    return false;
  say(context,
      checkpointing.resume
          ? fmt::format("resuming from {}", checkpointing.path)
          : fmt::format("note: starting afresh though {} exists, since there is no --resume",
                        checkpointing.path));
  return checkpointing.resume;
}

void log_checkpoint(EventLog& log, const std::string& unit, int done, bool suspends) {
  log.write("checkpoint", {{{unit, done}, {"suspended", suspends}}});
}

} // namespace talus::app
