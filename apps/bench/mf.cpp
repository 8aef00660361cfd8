#include "bench/log.hpp"
#include "bench/median.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "comm/communicator.hpp"
#include "core/util/require.hpp"
#include "core/util/timer.hpp"
#include "data/generate/generated_ratings.hpp"

#include <talus/mf/trainer.hpp>

#include <fmt/format.h>

#include <sys/resource.h>

namespace talus::app {
namespace {

struct MfArguments {
  SyntheticRatings data{
      .rows = 480'000, .columns = 17'800, .entries = 100'000'000, .test_fraction = 0.01};
  mf::Options options{.rank = 128, .epochs = 10, .history = false};
  std::string log;
};

std::int64_t peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return std::int64_t{1024} * usage.ru_maxrss;
}

void run_mf(const Context& context, const MfArguments& arguments) {
  require_positive("epochs", arguments.options.epochs);
  EventLog log(context, arguments.log);
  log.start("bench mf", {{"rows", arguments.data.rows},
                         {"columns", arguments.data.columns},
                         {"entries", arguments.data.entries},
                         {"rank", arguments.options.rank}});
  Ratings train = data::generated_ratings(context, arguments.data, false);
  std::optional<Ratings> test;
  if (arguments.data.test_fraction > 0)
    test = data::generated_ratings(context, arguments.data, true);
  const Timer timer;
  mf::Trainer trainer(context, std::move(train), arguments.options, std::move(test));
  const double setup_seconds = timer.seconds();

  std::vector<double> seconds;
  mf::EpochReport last;
  while (trainer.epoch() < arguments.options.epochs)
    seconds.push_back((last = trainer.step()).timing.seconds);
  const double rate = static_cast<double>(last.updates) / median(seconds);
  const std::int64_t peak = communicator_of(context).max(peak_bytes());
  log.write("done", {{{"seconds", median(seconds)},
                      {"setup_seconds", setup_seconds},
                      {"updates_per_second", rate},
                      {"test_rmse", to_json(last.metrics.test_rmse)},
                      {"peak_bytes", peak}}});
  const auto& rmse = last.metrics.test_rmse;
  say(context, fmt::format("{:.1f} million updates a second, {}set-up {:.2f} s, "
                           "at most {} MB of host memory a rank",
                           rate / 1e6, rmse ? fmt::format("test RMSE {:.4f}, ", *rmse) : "",
                           setup_seconds, peak / 1'000'000));
  log.check();
}

} // namespace

void add_bench_mf(Command& parent) {
  auto [table, arguments] =
      parent.add_command("mf", "Time a factorization of generated ratings", run_mf);
  table.add("rows", &arguments->data.rows, "[480000]");
  table.add("columns", &arguments->data.columns, "[17800]");
  table.add("entries", &arguments->data.entries, "Training and test together [100000000]");
  table.add("test_fraction", &arguments->data.test_fraction, "[0.01]");
  table.add("rank", &arguments->options.rank, "[128]");
  table.add("epochs", &arguments->options.epochs, "Of which the median counts [10]");
  table.add("algorithm", &arguments->options.algorithm, mf::algorithm_names, "[dsgd]");
  table.add("neighbors", &arguments->options.neighbors, "Which the set-up fits [0]");
  table.add("log", &arguments->log, "Where to write events (JSON Lines)");
}

} // namespace talus::app
