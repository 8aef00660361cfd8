#include "cli/checkpoints.hpp"
#include "cli/common_options.hpp"
#include "cli/subcommands.hpp"
#include "mf/train.hpp"

namespace talus::app {
namespace {

void add_files(Command command, MfTrainArguments& arguments) {
  command.add_paths("--train", arguments.train, arguments.reading.more_paths,
                    "Ratings: CSV, Parquet, Matrix Market, or SciPy's .npz");
  const Option test =
      command.add_option("--test", arguments.test, "Ratings to measure after each epoch");
  add_split_options(command, arguments.split, test);
  add_split_rule(command, arguments.split, arguments.reading, test);
  command.add_option("--top", arguments.top,
                     "Measure lists of N items at the end [0: no; als and bpr: 10]");
  command.add_option("--init-model", arguments.start_model,
                     "Start from this model, and add the new entries to its history");
  command.add_option("--model", arguments.model, "Where to write the model (safetensors)");
  command.add_option("--log", arguments.log, "Where to write events (JSON Lines)");
}

void add_training(Command command, MfTrainArguments& arguments) {
  mf::Options& options = arguments.options;
  add_model_options(command, options);
  add_history_switch(command, options);
  add_patience(command, options.patience, options.validation_fraction, "epochs");
  command.add_choice("--stop-on", {"loss", "ndcg"},
                     "What --patience goes by; ndcg is logged each epoch [loss; als: ndcg]",
                     [&](std::size_t choice) { arguments.stops_on_ndcg = choice == 1; });
  command.add_option("--max-runtime", options.max_seconds,
                     "Seconds of training to stop after [0: never]");
  command.add_option("--wor-blocks", options.shuffle_blocks, "Shuffle the blocks [1]");
  command.add_option("--wor-points", options.shuffle_entries, "Shuffle within a block [1]");
  command.add_option("--bold-driver", options.bold_driver,
                     "Scale the step by how the loss moved [0; adapm: 1]");
  command.add_option("--increase-step-factor", options.increase_step_factor,
                     "After the loss fell [1.05]");
  command.add_option("--decrease-step-factor", options.decrease_step_factor, "Otherwise [0.5]");
  command.add_option_function<bool>(
      "--compute-loss",
      [&](bool compute) {
        options.exact_loss = compute;
        options.bold_driver = options.bold_driver && compute;
      },
      "Measure the exact loss each epoch; 0 also stops the bold driver");
}

void add_adapm(Command command, MfTrainArguments& arguments) {
  command.add_heading("AdaPM's files and flags");
  command.add_option("-d,--dataset", arguments.dataset,
                     "Prefix of train.mmc, test.mmc, W.mma and H.mma");
  command.add_option("--num-rows", arguments.expected_rows, "Checked against the ratings");
  command.add_option("--num-cols", arguments.expected_columns, "Checked against the ratings");
  command.add_choice("--init-parameters", {"0", "1", "2"}, "Zeros, W.mma and H.mma, random [2]",
                     [&](std::size_t choice) {
                       arguments.options.start = choice == 2 ? mf::Start::random : mf::Start::zeros;
                       arguments.read_start_factors = choice == 1;
                     });
  command.add_option("--write-generated-factors", arguments.start_factors_output,
                     "Prefix under which to write the start factors");
  command.add_option_function<bool>(
      "--prevent-full-model-pull", [](bool) {}, "Accepted; evaluation never pulls the full model");
}

void add_store(Command command, mf::Options& options) {
  command.add_heading("The parameter store of columnwise and plain_sgd");
  command
      .add_option("--windows", options.windows, "Ticks of its clock in an epoch [from the ranks]")
      .within(1, 4096);
  command.add_option("--signal-intent-rows", options.announce_rows,
                     "Announce a rank's rows once [1]");
  command.add_option("--signal-intent-cols", options.column_lookahead,
                     "Announce columns at least so far ahead [1000; 0: never]");
  command.add_option("--sync-push", options.synchronous,
                     "Wait for each window's updates to arrive [0]");
  command.add_enum("--sys.techniques", std::array{"all", "replication_only", "relocation_only"},
                   options.store.technique, "[all]");
  command.add_option_function<bool>(
      "--enforce-full-replication",
      [&](bool full) {
        if (full)
          options.store.technique = store::Technique::full_replication;
      },
      "Keep every key on every rank [0]");
  command.add_option("--enforce-random-keys", options.store.random_homes,
                     "Give keys random home ranks [0]");
  command.add_option("--early-stop", options.early_stop,
                     "End each worker's epoch after N entries [0: never]");
  command.share_timeout(options.store.timeout_seconds);
}

} // namespace

void add_model_options(Command command, mf::Options& options) {
  command.add_heading("Training");
  // CLI11 applies options in the order they are declared, so the others override the preset.
  command.add_choice(
      "--preset", {"ratings", "als", "bpr", "adapm"},
      "For lists: als, or bpr; or AdaPM's objective [ratings; for pairs and counts: als]",
      [&](std::size_t choice) {
        options =
            std::array{mf::Options(), mf::als_options(), mf::bpr_options(), mf::adapm_options()}.at(
                choice);
      });
  command.add_option("-r,--rank", options.rank, "Factors of each row and column [64; als: 128]");
  command.add_option("-e,--epochs", options.epochs,
                     "Passes over the ratings [30; als: 10; bpr: from the data]");
  command.add_option("--step,--eps", options.step, "Step size [0.6; adapm: 0.001]");
  command.add_option("-l,--lambda", options.lambda,
                     "Regularisation [0.025; adapm: 0.05; als: 0.4]");
  command.add_option("--confidence", options.confidence,
                     "For --preset als: the extra weight of an entry [from the data]");
  command
      .add_option("--grid", options.grid, "DSGD's blocks along each side [from data and workers]")
      .within(1, 4096);
  command.add_option("--seed,--model-seed", options.seed,
                     "With --grid, fixes every bit on CPUs [1]");
  command.add_enum("--precision", mf::precision_names, options.precision, "[float; adapm: double]");
  command.add_enum("--algorithm", mf::algorithm_names, options.algorithm, "[dsgd]");
  command.add_flag("--nonnegative", options.nonnegative, "Keep every factor at 0 or above");
}

void add_history_switch(Command command, mf::Options& options) {
  command.add_switch("--history", "--no-history",
                     "Save the users' entries beside the model, as MODEL.history",
                     [&](bool on) { options.history = on; });
}

void add_mf_train(Command parent) {
  auto [command, arguments] = parent.add_command("train", "Factorize ratings", run_mf_train);
  add_files(command, *arguments);
  add_training(command, *arguments);
  arguments->given = command.given();
  add_checkpoint_options(command, arguments->options.checkpoint);
  add_read_options(command, arguments->reading);
  add_adapm(command, *arguments);
  add_store(command, arguments->options);
}

} // namespace talus::app
