#include "cli/event_log.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"
#include "data/any_input.hpp"

#include "io/ratings/repeats.hpp"

#include <fmt/format.h>

namespace talus::app {
namespace {

struct Arguments {
  std::string path;
  bool json = false;
  AnyOptions reading;
};

Json facts_about(const Context& context, Ratings& ratings) {
  const RatingsSummary summary = ratings.summary();
  const auto if_known = [&](double value) { return summary.has_values ? Json(value) : Json(); };
  return {
      {"kind", "ratings"},
      {"format", summary.format},
      {"layout", summary.layout},
      {"rows", summary.rows},
      {"columns", summary.columns},
      {"entries", summary.entries},
      {"repeats", io::resolve_repeats(communicator_of(context), data_of(ratings), Repeats::keep)},
      {"sum", if_known(summary.sum)},
      {"mean", if_known(summary.mean)},
      {"deviation", if_known(summary.deviation)},
      {"minimum", if_known(summary.minimum)},
      {"maximum", if_known(summary.maximum)},
      {"notes", summary.notes}};
}

Json facts_about(const Context& context, const Dataset& data) {
  const Communicator& comm = communicator_of(context);
  const auto* sparse = std::get_if<SparseRows>(&data.features);
  const std::int64_t entries = sparse != nullptr ? static_cast<std::int64_t>(sparse->values.size())
                                                 : data.rows() * data.columns();
  Json labels = "none";
  if (!data.label_names.empty()) {
    labels = fmt::format("{} words, from {} to {}", data.label_names.size(),
                         data.label_names.front(), data.label_names.back());
  } else if (data.labels) {
    const std::span<const double> values(data.labels->data(), data.labels->size());
    labels = fmt::format("numbers from {} to {}",
                         -comm.max(values.empty() ? -HUGE_VAL : -std::ranges::min(values)),
                         comm.max(values.empty() ? -HUGE_VAL : std::ranges::max(values)));
  }
  return {{"kind", "samples"},         {"format", data.format},
          {"layout", data.layout},     {"rows", comm.sum(data.rows())},
          {"columns", data.columns()}, {"entries", comm.sum(entries)},
          {"labels", labels},          {"notes", data.notes}};
}

void run(const Context& context, const Arguments& arguments) {
  check_run_files(context, {arguments.path}, {}, "-");
  auto contents = read_any(context, arguments.path, arguments.reading);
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
  auto [command, arguments] = parent.add_command("inspect", "Say how a file is understood", run);
  command.add_option("file", arguments->path, "Ratings or samples").required();
  command.add_flag("--json", arguments->json, "Print one JSON object");
  add_any_options(command, arguments->reading);
}

} // namespace talus::app
