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

void add_ratings(Command& generate) {
  auto [table, arguments] =
      generate.add_command("ratings", "Skewed ratings with planted factors", run_generate);
  SyntheticRatings& ratings = arguments->ratings;
  table.add("train", &arguments->train, "CSV; .mtx is Matrix Market, .txt triples")
      .also("--output")
      .required();
  table.add("test", &arguments->test, "Where to write held-out ratings");
  table.add("test_fraction", &ratings.test_fraction, "With --test [0.1]");
  table.add("rows", &ratings.rows, "[10000]");
  table.add("columns", &ratings.columns, "[2000]");
  table.add("entries", &arguments->entries,
            "Training and test together [5% of the cells, up to 1000000]");
  table.add("rank", &ratings.rank, "Of the planted factors [8]");
  table.add("noise", &ratings.noise, "Its standard deviation [0.5]");
  table.add("seed", &ratings.seed, "[1]");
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

void add_classes(Command& generate) {
  auto [table, arguments] = generate.add_command(
      "logreg", "Dense samples of two classes, as a folder of partitions", write_classes);
  table.add("output", &arguments->output, "A new folder").required();
  table.add("parts", &arguments->parts, "How many files to cut the samples into [1]");
  table.add("rows", &arguments->classes.rows,
            "For training; a fifth as many are for testing [10000]");
  table.add("columns", &arguments->classes.columns, "[100]");
  table.add("seed", &arguments->classes.seed, "[1]");
}

struct ClickArguments {
  SyntheticClicks clicks;
  std::string output;
};

void write_clicks(const Context& context, const ClickArguments& arguments) {
  const std::int64_t features = generate_clicks(context, arguments.clicks, arguments.output);
  say(context, fmt::format("wrote {} samples of {} features to {}", arguments.clicks.rows, features,
                           arguments.output));
}

void add_clicks(Command& generate) {
  auto [table, arguments] = generate.add_command(
      "clicks", "Sparse samples of two classes, as a LIBSVM file", write_clicks);
  table.add("output", &arguments->output, "The file").required();
  table.add("rows", &arguments->clicks.rows, "[500000]");
  table.add("seed", &arguments->clicks.seed, "[1]");
}

} // namespace

void add_generate(Command& parent) {
  Command& generate = parent.add_group("generate", "Write synthetic data");
  add_ratings(generate);
  add_classes(generate);
  add_clicks(generate);
}

} // namespace talus::app
