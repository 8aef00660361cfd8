#include "cli/event_log.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"

#include "cli/common_options.hpp"

#include <fmt/format.h>

namespace talus::app {
namespace {

struct InspectArguments {
  std::string path;
  bool json = false;
  AnyOptions reading;
};

Json notes_json(std::vector<std::string> notes) {
  std::ranges::transform(notes, notes.begin(), with_flags);
  return notes;
}

Json facts_about(const Context& context, const Ratings& ratings) {
  const RatingsSummary summary = ratings.summary();
  const auto if_known = [&](double value) { return summary.has_values ? Json(value) : Json(); };
  return {{"kind", "ratings"},
          {"format", summary.format},
          {"layout", summary.layout},
          {"rows", summary.rows},
          {"columns", summary.columns},
          {"entries", summary.entries},
          {"repeats", count_repeats(context, ratings)},
          {"sum", if_known(summary.sum)},
          {"mean", if_known(summary.mean)},
          {"deviation", if_known(summary.deviation)},
          {"minimum", if_known(summary.minimum)},
          {"maximum", if_known(summary.maximum)},
          {"notes", notes_json(summary.notes)}};
}

Json facts_about(const Context& context, const Dataset& data) {
  const DatasetSummary summary = summarize(context, data);
  Json labels = "none";
  if (!data.label_names.empty()) {
    labels = fmt::format("{} words, from {} to {}", data.label_names.size(),
                         data.label_names.front(), data.label_names.back());
  } else if (const auto& range = summary.label_range) {
    labels = fmt::format("numbers from {} to {}", range->first, range->second);
  }
  return {{"kind", "samples"},    {"format", data.format},          {"layout", data.layout},
          {"rows", summary.rows}, {"columns", data.columns()},      {"entries", summary.entries},
          {"labels", labels},     {"notes", notes_json(data.notes)}};
}

void run_inspect(const Context& context, const InspectArguments& arguments) {
  check_files(context, {arguments.path, arguments.reading.samples.labels_path}, {}, "-");
  const auto contents = read_any(context, arguments.path, arguments.reading);
  const Json facts = std::visit([&](auto& data) { return facts_about(context, data); }, contents);
  std::string table;
  for (const auto& fact : facts.items())
    for (const Json& value :
         fact.value()) // a list gives its items, a null nothing, and the rest itself
      table += fmt::format("{:<10} {}\n", fact.key(),
                           value.is_string() ? value.get<std::string>() : value.dump());
  print(context, arguments.json ? json_line(facts) : table);
}

} // namespace

void add_inspect(Command parent) {
  auto [command, arguments] =
      parent.add_command("inspect", "Say how a file is understood", run_inspect);
  command.add_option("file", arguments->path, "Ratings or samples").required();
  command.add_flag("--json", arguments->json, "Print one JSON object");
  add_any_options(command, arguments->reading);
}

} // namespace talus::app
