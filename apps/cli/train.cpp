// The three `train` commands, which only show what the library's run tells them.
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "cli/subcommands.hpp"

#include <talus/talus.hpp>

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

template <class Job>
void run_train(const Context& context, Job job) {
  Progress progress;
  const auto on_message = [&](const Message& message) {
    progress.end_line();
    speaker(context).on_message(message);
  };
  const auto on_step = [&](const StepReport& step) {
    if (context.rank() == 0)
      progress.show(step);
  };
  bool is_suspended = false;
  job.options.checkpoint.on_written = [&](int, bool suspends) { is_suspended = suspends; };
  try {
    run(context, std::move(job), {on_message, on_step});
  } catch (const std::exception& error) {
    progress.end_line();
    if (!is_suspended || dynamic_cast<const coding::ShutdownTimeout*>(&error) == nullptr)
      throw;
    say(context, std::string("the checkpoint is in place, though ") + error.what());
    abort_job(stopped_with_checkpoint);
  }
}

template <class Job>
void add_train(Command& parent, const std::string& summary) {
  auto [table, job] = parent.add_command("train", summary, run_train<Job>);
  add_options(table, *job);
  table.at("checkpoint")
      .then([&path = job->options.checkpoint.path] {
        if (!path.empty())
          suspend_on_signals();
      })
      .help += "; SIGUSR1 then stops with status 75";
}

} // namespace

void add_mf_train(Command& parent) {
  add_train<mf::Job>(parent, "Factorize ratings");
}

void add_logreg_train(Command& parent) {
  add_train<logreg::Job>(parent, "Train logistic regression, without waiting for stragglers");
}

void add_mlp_train(Command& parent) {
  add_train<mlp::Job>(parent, "Train a multilayer perceptron");
}

} // namespace talus::app
