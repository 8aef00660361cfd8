#include "outputs.hpp"
#include "subcommands.hpp"

#include <talus/io/generate.hpp>

#include <fmt/core.h>

#include <optional>

namespace talus::app {
namespace {

struct Arguments {
  std::string train;
  std::string test;
  SyntheticRatings ratings;
  std::optional<std::int64_t> entries;
};

void run(const Context& context, Arguments arguments) {
  SyntheticRatings& ratings = arguments.ratings;
  const double cells = static_cast<double>(ratings.rows) * static_cast<double>(ratings.columns);
  ratings.entries = arguments.entries.value_or(std::llround(std::clamp(cells / 20, 1.0, 1e6)));
  generate_ratings(context, ratings, arguments.train, arguments.test);
  say(context,
      fmt::format("wrote {} ratings to {}{}{}, with noise of {}", ratings.entries, arguments.train,
                  arguments.test.empty() ? "" : " and ", arguments.test, ratings.noise));
}

} // namespace

void add_generate(Command parent) {
  const auto arguments = std::make_shared<Arguments>();
  Command generate = parent.add_group("generate", "Write synthetic data");
  Command command =
      generate.add_command("ratings", "Skewed ratings with planted factors",
                           [arguments](const Context& context) { run(context, *arguments); });
  SyntheticRatings& ratings = arguments->ratings;
  command
      .add_option("--train,--output", arguments->train, "CSV; .mtx is Matrix Market, .txt triples")
      .required();
  command.add_option("--test", arguments->test, "Where to write held-out ratings");
  command.add_option("--test-fraction", ratings.test_fraction, "With --test [0.1]");
  command.add_option("--rows", ratings.rows, "[10000]");
  command.add_option("--columns", ratings.columns, "[2000]");
  command.add_option_function<std::int64_t>(
      "--entries", [&own = *arguments](std::int64_t entries) { own.entries = entries; },
      "Training and test together [5% of the cells, up to 1000000]");
  command.add_option("--rank", ratings.rank, "Of the planted factors [8]");
  command.add_option("--noise", ratings.noise, "Its standard deviation [0.5]");
  command.add_option("--seed", ratings.seed, "[1]");
}

} // namespace talus::app
