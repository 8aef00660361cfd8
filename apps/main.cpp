#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/coding/reducer.hpp>
#include <talus/core/error.hpp>
#include <talus/runtime/context.hpp>
#include <talus/train/checkpoint.hpp>

#include <fmt/format.h>

#include <csignal>
#include <iostream>

namespace talus::app {
namespace {

constexpr int run_failed = 1;
constexpr int bad_usage = 2;
constexpr int worker_left_behind = 3;

void add_subcommands(Command& program) {
  Command& mf = program.add_group("mf", "Sparse matrix factorization");
  add_mf_train(mf);
  add_mf_tune(mf);
  add_mf_predict(mf);
  add_mf_recommend(mf);
  add_mf_similar(mf);
  add_mf_fold_in(mf);
  add_mf_export(mf);
  Command& logreg = program.add_group("logreg", "Logistic regression by gradient coding");
  add_logreg_train(logreg);
  add_logreg_predict(logreg);
  add_logreg_weights(logreg);
  Command& mlp = program.add_group("mlp", "Multilayer perceptrons");
  add_mlp_train(mlp);
  add_mlp_predict(mlp);
  add_mlp_export(mlp);
  Command& bench = program.add_group("bench", "Benchmarks");
  add_bench_mf(bench);
  add_bench_logreg(bench);
  add_bench_mlp(bench);
  add_bench_kernels(bench);
  add_bench_network(bench);
  add_bench_allreduce(bench);
  add_bench_stragglers(bench);
  if constexpr (std::is_same_v<MemorySpace, Kokkos::HostSpace>)
    add_bench_peak(bench);
  add_topo(program);
  add_generate(program);
  add_convert(program);
  add_inspect(program);
  add_report(program);
}

bool is_first_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank == 0;
}

/// Reports what every rank has thrown, and returns the exit status.
int fail_together(const Error& error) {
  if (is_first_rank())
    std::cerr << fmt::format("talus: error: {}\n", with_flags(error.what()));
  return dynamic_cast<const OptionError*>(&error) != nullptr ? bad_usage : run_failed;
}

int run(const Invocation& invocation, const Runtime& runtime) {
  const Context context;
  for (const std::string& warning : invocation.warnings)
    say(context, "warning: " + warning);
  speaker(context).note_each(runtime.notes());
  try {
    invocation.command->run(context);
    return 0;
  } catch (const Suspended& suspended) {
    say(context, suspended.what());
    return stopped_with_checkpoint;
  } catch (const Error& error) {
    return fail_together(error);
  } catch (const coding::ShutdownTimeout& error) {
    std::cerr << fmt::format("talus: error: training is complete, but {}\n",
                             printable(error.what()));
    abort_job(worker_left_behind);
  } catch (const std::exception& error) {
    std::cerr << fmt::format("talus: error on rank {}: {}\n", context.rank(),
                             with_flags(explain(error)));
    abort_job(run_failed);
  }
}

/// Help needs no Kokkos, so a GPU build gives it on a login node too.
int start(int argc, char** argv) {
  RuntimeOptions options;
  Command program("talus", "Gradient-descent training on clusters", options);
  add_subcommands(program);
  const Invocation invocation = parse_command_line(argc, argv, program);
  start_mpi(options);
  if (!invocation.help.empty()) {
    if (is_first_rank())
      write_now(stdout, "standard output", invocation.help);
    return 0;
  }
  try {
    if (invocation.command == nullptr)
      throw OptionError(invocation.usage_error);
    const Runtime runtime(options);
    return run(invocation, runtime);
  } catch (const Error& error) {
    return fail_together(error);
  }
}

/// For a timeout in an MPI call that cannot be interrupted, which comes from another thread.
[[noreturn]] void report_termination() {
  try {
    if (const std::exception_ptr cause = std::current_exception())
      std::rethrow_exception(cause);
  } catch (const std::exception& error) {
    std::cerr << fmt::format("talus: error: {}\n", with_flags(error.what()));
    std::_Exit(run_failed);
  }
  std::abort();
}

} // namespace
} // namespace talus::app

int main(int argc, char** argv) try {
  std::signal(SIGXFSZ, SIG_IGN); // a file size limit then fails a write, which is reported
  std::set_terminate(talus::app::report_termination);
  const int status = talus::app::start(argc, argv);
  talus::stop_mpi();
  return status;
} catch (const std::exception& error) {
  std::cerr << "talus: error: " + talus::app::with_flags(error.what()) + '\n';
  return talus::app::run_failed;
}
