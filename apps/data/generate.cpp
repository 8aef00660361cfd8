#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include <talus/io/generate.hpp>

#include <fmt/format.h>

#include <optional>

namespace talus::app {
namespace {

struct GenerateArguments {
  std::string train;
  std::string test;
  SyntheticRatings ratings;
  std::optional<std::int64_t> entries;
};

void run_generate(const Context& context, GenerateArguments arguments) {
  SyntheticRatings& ratings = arguments.ratings;
  const double cells = static_cast<double>(ratings.rows) * static_cast<double>(ratings.columns);
  ratings.entries = arguments.entries.value_or(std::llround(std::clamp(cells / 20, 1.0, 1e6)));
  generate_ratings(context, ratings, arguments.train, arguments.test);
  say(context,
      fmt::format("wrote {} ratings to {}{}{}, with noise of {}", ratings.entries, arguments.train,
                  arguments.test.empty() ? "" : " and ", arguments.test, ratings.noise));
}

void add_ratings(Command generate) {
  auto [command, arguments] =
      generate.add_command("ratings", "Skewed ratings with planted factors", run_generate);
  SyntheticRatings& ratings = arguments->ratings;
  command
      .add_option("--train,--output", arguments->train, "CSV; .mtx is Matrix Market, .txt triples")
      .required();
  command.add_option("--test", arguments->test, "Where to write held-out ratings");
  command.add_option("--test-fraction", ratings.test_fraction, "With --test [0.1]");
  command.add_option("--rows", ratings.rows, "[10000]");
  command.add_option("--columns", ratings.columns, "[2000]");
  command.add_option("--entries", arguments->entries,
                     "Training and test together [5% of the cells, up to 1000000]");
  command.add_option("--rank", ratings.rank, "Of the planted factors [8]");
  command.add_option("--noise", ratings.noise, "Its standard deviation [0.5]");
  command.add_option("--seed", ratings.seed, "[1]");
}

struct ClassArguments {
  SyntheticClasses classes;
  std::string output;
  int parts = 1;
};

void write_classes(const Context& context, const ClassArguments& arguments) {
  const Dataset train = generate_classes(context, arguments.classes);
  SyntheticClasses test = arguments.classes;
  test.first_row = std::exchange(test.rows, std::max<std::int64_t>(1, test.rows / 5));
  write_partitions(context, arguments.output, arguments.parts, train,
                   generate_classes(context, test));
  say(context, fmt::format("wrote {} training and {} test samples to {}", arguments.classes.rows,
                           test.rows, arguments.output));
}

void add_classes(Command generate) {
  auto [command, arguments] = generate.add_command(
      "logreg", "Dense samples of two classes, as a folder of partitions", write_classes);
  command.add_option("--output", arguments->output, "A new folder").required();
  command.add_option("--parts", arguments->parts, "How many files to cut the samples into [1]");
  command.add_option("--rows", arguments->classes.rows,
                     "For training; a fifth as many are for testing [10000]");
  command.add_option("--columns", arguments->classes.columns, "[100]");
  command.add_option("--seed", arguments->classes.seed, "[1]");
}

} // namespace

void add_generate(Command parent) {
  const Command generate = parent.add_group("generate", "Write synthetic data");
  add_ratings(generate);
  add_classes(generate);
}

} // namespace talus::app
