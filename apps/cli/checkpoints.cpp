#include "cli/checkpoints.hpp"

#include "cli/event_log.hpp"
#include "cli/outputs.hpp"

#include "io/bytes/paths.hpp"
#include "io/bytes/shared_file.hpp"
#include "train/checkpoint_file.hpp"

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

/// A pipe hides the file that it is fed from, and so does a launcher's standard input. That file
/// can be any but a model or a log, in which JSON starts at byte 8 or 0.
void require_not_fed_from(const std::vector<std::string>& inputs, const std::string& output) {
  const bool piped = std::ranges::any_of(
      inputs, [](const std::string& input) { return io::is_stream(io::spelled_as_input(input)); });
  if (!piped || !io::is_present(output) || io::is_stream(output))
    return;
  const std::string head = io::open_input(output).head(10);
  if (!head.empty() && !head.starts_with("{\"event\":") && !head.ends_with("{\""))
    throw OptionError(fmt::format("{}: this is not an earlier model or log, and could be the data "
                                  "that is piped in; remove it, or name another file",
                                  output));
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

CheckpointClaim claim_run_files(const Context& context, const std::vector<std::string>& inputs,
                                const std::string& model, const std::string& log,
                                const Checkpointing& checkpointing, int patience,
                                std::vector<std::string> outputs) {
  const Communicator& comm = communicator_of(context);
  const std::string& path = checkpointing.path;
  const std::string best = patience > 0 && !path.empty() ? path + train::best_suffix : "";
  outputs.insert(outputs.end(), {model, path, best});
  check_run_files(context, inputs, std::move(outputs), log);
  comm.on_root([&] {
    for (const std::string& output : {model, log})
      require_not_fed_from(inputs, output);
  });
  comm.require_same("the checkpoint", path);
  CheckpointClaim claim{{comm, path}};
  if (!io::root_finds(comm, path))
    return claim;
  claim.resumes = checkpointing.resume;
  claim.lacks_best_state = claim.resumes && !io::root_finds(comm, best);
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
