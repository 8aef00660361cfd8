#include "common_options.hpp"
#include "mf_train.hpp"
#include "subcommands.hpp"

#include <memory>

namespace talus::app {
namespace {

using Arguments = MfTrainArguments;

void add_files(Command command, Arguments& arguments) {
  command.add_option("--train", arguments.train, "Ratings: Matrix Market, or delimited text");
  command.add_option("--test", arguments.test, "Ratings to measure after each epoch");
  command.add_option("--model", arguments.model, "Where to write the model (safetensors)");
  command.add_option("--log", arguments.log, "Where to write events (JSON Lines)");
}

void add_training(Command command, mf::Options& options) {
  command.add_heading("Training");
  // CLI11 applies options in the order they are declared, so the others override the preset.
  command.add_choice("--preset", {"adapm"}, "AdaPM's objective, AdaGrad and defaults",
                     [&](std::size_t) { options = mf::adapm_options(); });
  command.add_option("-r,--rank", options.rank, "Factors of each row and column [64]");
  command.add_option("-e,--epochs", options.epochs, "Passes over the ratings [30]");
  command.add_option("--step,--eps", options.step, "Step size [0.6; adapm: 0.001]");
  command.add_option("-l,--lambda", options.lambda, "Regularisation [0.025; adapm: 0.05]");
  command.add_option("--grid", options.grid, "Blocks along each side [from data and workers]")
      .within(1, 4096);
  command.add_option("--seed,--model-seed", options.seed, "With --grid, fixes every bit [1]");
  command.add_enum("--precision", std::array{"float", "double"}, options.precision,
                   "[float; adapm: double]");
  command.add_choice("--algorithm", {"dsgd"}, "[dsgd]", [](std::size_t) {});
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

void add_adapm(Command command, Arguments& arguments) {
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
  command.add_option_function<std::uint64_t>(
      "--signal-intent-cols",
      [&](std::size_t ahead) { arguments.options.prefetch_columns = ahead > 0; },
      "0 asks for a column block only when it is needed");

  const std::string no_effect = "Accepted; changes nothing under DSGD";
  for (const char* name : {"--signal-intent-rows", "--sync-push", "--enforce-full-replication",
                           "--enforce-random-keys", "--prevent-full-model-pull"})
    command.add_option_function<bool>(name, [](bool) {}, no_effect);
  command.add_option_function<std::uint64_t>("--early-stop", [](std::size_t) {}, no_effect);
  command.add_choice("--sys.techniques", {"all", "replication_only", "relocation_only"}, no_effect,
                     [](std::size_t) {});
}

} // namespace

void add_mf_train(Command parent) {
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      parent.add_command("train", "Factorize ratings", [arguments](const Context& context) {
        run_mf_train(context, *arguments);
      });
  add_files(command, *arguments);
  add_training(command, arguments->options);
  add_read_options(command, arguments->reading);
  add_adapm(command, *arguments);
}

} // namespace talus::app
