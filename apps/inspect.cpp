#include "common_options.hpp"
#include "event_log.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"

#include <talus/io/ratings.hpp>

#include <fmt/core.h>

namespace talus::app {
namespace {

struct Arguments {
  std::string path;
  bool json = false;
  ReadOptions reading{.require_values = false};
};

void run(const Context& context, const Arguments& arguments) {
  const RatingsSummary summary = read_ratings(context, arguments.path, arguments.reading).summary();
  const auto if_known = [&](double value) { return summary.has_values ? Json(value) : Json(); };
  const Json facts{{"format", summary.format},
                   {"layout", summary.layout},
                   {"rows", summary.rows},
                   {"columns", summary.columns},
                   {"entries", summary.entries},
                   {"sum", if_known(summary.sum)},
                   {"mean", if_known(summary.mean)},
                   {"deviation", if_known(summary.deviation)},
                   {"minimum", if_known(summary.minimum)},
                   {"maximum", if_known(summary.maximum)}};
  std::string table;
  for (const auto& fact : facts.items())
    if (const Json& value = fact.value(); !value.is_null())
      table += fmt::format("{:<10} {}\n", fact.key(),
                           value.is_string() ? value.get<std::string>() : value.dump());
  print(context, arguments.json ? json_line(facts) : table);
}

} // namespace

void add_inspect(Command parent) {
  auto [command, arguments] =
      parent.add_command("inspect", "Say what a file of ratings holds", run);
  command.add_option("file", arguments->path, "Matrix Market, or delimited text").required();
  command.add_flag("--json", arguments->json, "Print one JSON object");
  add_read_options(command, arguments->reading);
}

} // namespace talus::app
