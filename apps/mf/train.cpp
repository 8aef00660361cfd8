#include "mf/train.hpp"

#include "cli/checkpoints.hpp"
#include "cli/event_log.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/progress.hpp"
#include "mf/ranking.hpp"

#include "comm/communicator.hpp"
#include "core/kokkos/backend_traits.hpp"
#include "io/bytes/paths.hpp"
#include "io/output/dense_matrix.hpp"
#include "io/ratings/repeats.hpp"
#include "mf/options.hpp"

#include <talus/talus.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

using Arguments = MfTrainArguments;

/// AdaPM's files of start factors: W is rows x rank, and H is rank x columns.
struct FactorFile {
  mf::Side side;
  const char* name;
  io::Stored stored;
};
constexpr std::array factor_files{FactorFile{mf::Side::rows, "W.mma", io::Stored::as_is},
                                  FactorFile{mf::Side::columns, "H.mma", io::Stored::transposed}};

/// Turns --dataset into paths. Rank 0 looks at the file system, so that all ranks agree.
void resolve_dataset(const Communicator& comm, Arguments& arguments) {
  std::string& prefix = arguments.dataset;
  if (prefix.empty()) {
    if (arguments.train.empty())
      throw OptionError("--train is required (see `talus mf train --help`)");
    if (arguments.read_start_factors)
      throw OptionError("--init-parameters 1 reads W.mma and H.mma, so it needs --dataset");
    return;
  }
  comm.on_root([&] {
    if (io::is_folder(prefix) && !prefix.ends_with('/') && !io::is_present(prefix + "train.mmc"))
      prefix += '/';
    if (arguments.test.empty() && !arguments.split && io::is_present(prefix + "test.mmc"))
      arguments.test = prefix + "test.mmc";
  });
  comm.broadcast(prefix);
  comm.broadcast(arguments.test);
  if (arguments.train.empty())
    arguments.train = prefix + "train.mmc";
}

CheckpointClaim claim_files(const Context& context, const Arguments& arguments) {
  std::vector inputs{arguments.train, arguments.test};
  std::vector<std::string> outputs;
  for (const FactorFile& file : factor_files) {
    if (arguments.read_start_factors)
      inputs.push_back(arguments.dataset + file.name);
    if (!arguments.start_factors_output.empty())
      outputs.push_back(arguments.start_factors_output + file.name);
  }
  return claim_run_files(context, inputs, arguments.model, arguments.log,
                         arguments.options.checkpoint, arguments.options.patience, outputs);
}

void require_size(const std::string& path, const char* flag, std::int64_t expected,
                  std::int64_t found) {
  if (expected != 0 && expected != found)
    throw Error(fmt::format("{}: {} is {}, but the file has {}", path, flag, expected, found));
}

void exchange_start_factors(const Context& context, const Arguments& arguments,
                            mf::Trainer& trainer) {
  if (arguments.read_start_factors)
    for (const auto& [side, name, stored] : factor_files) {
      const MatrixSlice factors = io::read_dense_matrix(context, arguments.dataset + name, stored);
      try {
        trainer.set_factors(side, factors);
      } catch (const Error& error) {
        throw Error(fmt::format("{}{}: {}; check --rank", arguments.dataset, name, error.what()));
      }
    }
  if (arguments.start_factors_output.empty())
    return;
  const mf::Model start = trainer.model();
  io::OutputSet files;
  for (const auto& [side, name, stored] : factor_files)
    io::write_dense_matrix(context, {arguments.start_factors_output + name, &files},
                           start.factors(side).vectors, stored);
  communicator_of(context).on_root([&] { files.commit(); });
}

Json to_json(const mf::Metrics& metrics) {
  return {{"train_loss", metrics.train_loss},
          {"train_rmse", app::to_json(metrics.train_rmse)},
          {"test_loss", app::to_json(metrics.test_loss)},
          {"test_rmse", app::to_json(metrics.test_rmse)}};
}

Json to_json(const std::optional<store::Statistics>& traffic) {
  if (!traffic)
    return Json::object();
  return {{"local_accesses", traffic->local_accesses},
          {"remote_accesses", traffic->remote_accesses},
          {"relocations", traffic->relocations},
          {"replicas", traffic->replicas},
          {"bytes", traffic->bytes}};
}

std::string to_text(const mf::Metrics& metrics) {
  const std::string loss = fmt::format("train loss {:#.6g}", metrics.train_loss);
  if (metrics.test_rmse)
    return fmt::format("test RMSE {:#.5g}  {}", *metrics.test_rmse, loss);
  return metrics.test_loss ? fmt::format("test loss {:#.5g}  {}", *metrics.test_loss, loss) : loss;
}

void announce(const Context& context, const RatingsSummary& data, const mf::Trainer& trainer,
              double read_seconds, EventLog& log) {
  const mf::Options& options = trainer.options();
  const auto words = mf::describe(options);
  if (trainer.unseen_test_entries() > 0)
    say(context, fmt::format("{} test entries have a row or a column that training lacks",
                             trainer.unseen_test_entries()));
  const char* algorithm = mf::algorithm_names.at(static_cast<std::size_t>(options.algorithm));
  const bool dsgd = options.algorithm == mf::Algorithm::dsgd;
  if (dsgd && (options.windows > 0 || options.early_stop > 0))
    say(context, "note: --windows and --early-stop are for --algorithm columnwise and plain_sgd");
  if (const auto cause = mf::single_warp_cause(options); cause && traits_of(context).teams)
    say(context,
        fmt::format("warning: {} keeps an exact order, so only one warp of the GPU trains; "
                    "a CPU build will be faster",
                    *cause));
  say(context, fmt::format("rank {}, {}, seed {}, {}, on {} x {} (ranks x threads)", options.rank,
                           words.at("precision"), options.seed,
                           dsgd ? fmt::format("grid {}", options.grid)
                                : fmt::format("{} in {} window{}", algorithm, options.windows,
                                              options.windows == 1 ? "" : "s"),
                           context.size(), context.threads()));
  log.start("mf train", {{"rows", data.rows},
                         {"columns", data.columns},
                         {"entries", data.entries},
                         {"read_seconds", read_seconds},
                         {"algorithm", algorithm},
                         {"windows", dsgd ? Json() : Json(options.windows)},
                         {"method", words.at("method")},
                         {"precision", words.at("precision")},
                         {"rank", options.rank},
                         {"epochs", options.epochs},
                         {"step", options.step},
                         {"lambda", options.lambda},
                         {"grid", options.grid},
                         {"seed", options.seed}});
}

/// Copies of the ratings, for --top.
struct RankingSets {
  Ratings seen;
  Ratings test;
};

mf::Model train_and_report(const Context& context, mf::Trainer& trainer, EventLog& log,
                           int& last_epoch) {
  Progress progress(context.rank() == 0, trainer.options().epochs);
  return mf::train(trainer, [&](const mf::EpochReport& report) {
    last_epoch = report.epoch;
    log.write("epoch",
              {{{"epoch", report.epoch}, {"updates", report.updates}, {"step", report.step}},
               app::to_json(report.timing),
               to_json(report.metrics),
               to_json(report.traffic)});
    progress.show(report.epoch, to_text(report.metrics),
                  static_cast<double>(report.updates) / report.timing.seconds, "updates");
  });
}

} // namespace

void run_mf_train(const Context& context, Arguments arguments) {
  const Timer timer;
  communicator_of(context).agree([&] { mf::validate(arguments.options); });
  resolve_dataset(communicator_of(context), arguments);
  const CheckpointClaim claim = claim_files(context, arguments);

  const bool bpr = arguments.options.method == mf::Method::bpr;
  const bool tests = arguments.split || !arguments.test.empty();
  const int top = arguments.top.value_or(bpr && tests ? 10 : 0);
  if (top > 0 && !tests)
    throw OptionError("--top needs a test set; give --test or --test-fraction");
  arguments.reading.require_values = !bpr;

  const Timer reading;
  Ratings ratings = read_and_describe(context, arguments.train, arguments.reading);
  const double read_seconds = reading.seconds();
  std::optional<Ratings> test;
  if (arguments.split) {
    test = hold_out(context, ratings, *arguments.split);
    say(context, fmt::format("{} of them are held out", test->summary().entries));
  } else if (tests) {
    test = read_and_describe(context, arguments.test, arguments.reading);
  }
  const RatingsSummary data = ratings.summary();
  require_size(arguments.train, "--num-rows", arguments.expected_rows, data.rows);
  require_size(arguments.train, "--num-cols", arguments.expected_columns, data.columns);
  if (bpr && data.has_values && data.minimum <= 0)
    say(context, "note: BPR counts every entry as liked, also those with a value of 0 or less");
  const std::int64_t test_entries = test ? test->summary().entries : 0;
  std::optional<RankingSets> ranking;
  if (top > 0 && test)
    ranking = RankingSets{ratings.copy(context), test->copy(context)};

  // Only now, so that bad input leaves an old log whole.
  EventLog log(context, arguments.log, claim.resumes);
  arguments.options.checkpoint.on_written = [&](int done, bool suspends) {
    log_checkpoint(log, "epoch", done, suspends);
  };
  mf::Trainer trainer(context, std::move(ratings), arguments.options, std::move(test));
  if (!claim.resumes)
    exchange_start_factors(context, arguments, trainer);
  if (trainer.repeated_entries() > 0)
    say(context, "warning: " + io::describe_repeats(arguments.train, trainer.repeated_entries(),
                                                    Repeats::keep));
  warn_of_unknown_ids(context, arguments.test, trainer.unseen_test_entries(), test_entries);
  announce(context, data, trainer, read_seconds, log);
  const double start_loss = trainer.evaluate().train_loss;
  int last_epoch = trainer.epoch();
  const mf::Model model = train_and_report(context, trainer, log, last_epoch);
  const mf::Metrics metrics = trainer.evaluate();
  if (!claim.resumes && metrics.train_loss > start_loss)
    say(context, "warning: the loss is higher than before training; try a smaller --step");
  if (!arguments.model.empty())
    model.save(arguments.model);

  Json facts = to_json(metrics);
  facts["grid"] = trainer.options().grid;
  if (ranking) {
    const mf::RankingMetrics quality =
        mf::measure_ranking(model, top, ranking->test, &ranking->seen);
    facts.update(ranking_json(quality, top));
    say(context, ranking_text(quality, top));
  }
  finish_training(context, log,
                  {last_epoch, arguments.options.epochs, timer.seconds(), model.checksum(),
                   arguments.model, "epoch", arguments.options.patience, trainer.epoch(),
                   claim.lacks_best_state},
                  facts, to_text(metrics));
  log.check();
}

} // namespace talus::app
