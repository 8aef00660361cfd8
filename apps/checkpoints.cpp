#include "checkpoints.hpp"

#include "event_log.hpp"
#include "outputs.hpp"

#include "io/bytes/shared_file.hpp"
#include "train/checkpoint_file.hpp"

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

CheckpointClaim claim_run_files(const Context& context, std::vector<std::string> inputs,
                                std::vector<std::string> outputs, const std::string& log,
                                const Checkpointing& checkpointing, int patience) {
  const detail::Communicator& comm = communicator_of(context);
  const std::string& path = checkpointing.path;
  const std::string best = patience > 0 && !path.empty() ? path + detail::best_suffix : "";
  outputs.insert(outputs.end(), {path, best});
  check_run_files(context, std::move(inputs), std::move(outputs), log);
  comm.require_same("the checkpoint", path);
  CheckpointClaim claim{{comm, path}};
  if (!detail::root_finds(comm, path))
    return claim;
  claim.resumes = checkpointing.resume;
  claim.lacks_best_state = claim.resumes && !detail::root_finds(comm, best);
  say(context,
      claim.resumes
          ? fmt::format("resuming from {}", path)
          : fmt::format("note: starting afresh though {} exists, since there is no --resume",
                        path));
  return claim;
}

void log_checkpoint(EventLog& log, const std::string& unit, int done, bool suspends) {
  log.write("checkpoint", {{{unit, done}, {"suspended", suspends}}});
}

} // namespace talus::app
