#include "cli/json.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"
#include "data/any_options.hpp"

#include <fmt/format.h>
#include <span>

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

Json column_json(const ColumnSummary& column) {
  return {{"name", column.name},
          {"role", column.role},
          {"type", column.type},
          {"range", column.range.empty() ? Json() : Json(column.range)},
          {"missing", column.missing ? Json(*column.missing) : Json()}};
}

std::string column_table(const std::vector<ColumnSummary>& columns) {
  constexpr std::size_t most_lines = 200;
  const auto shown = std::span(columns).first(std::min(most_lines, columns.size()));
  std::size_t width = 6;
  for (const ColumnSummary& column : shown)
    width = std::max(width, column.name.size());
  const auto line = [&](const ColumnSummary& column, const std::string& missing) {
    std::string text = fmt::format("{:<{}}  {:<7}  {:<8}  {:>7}  {}", printable(column.name, ""),
                                   width, column.role, column.type, missing, column.range);
    return text.erase(text.find_last_not_of(' ') + 1) + '\n';
  };
  std::string text = '\n' + line({"column", "role", "type", "range"}, "missing");
  for (const ColumnSummary& column : shown)
    text += line(column, column.missing ? std::to_string(*column.missing) : "");
  if (columns.size() > shown.size())
    text += fmt::format("and {} more, which --json lists\n", columns.size() - shown.size());
  return text;
}

void run_inspect(const Context& context, const InspectArguments& arguments) {
  check_files(context, {arguments.path, arguments.reading.samples.labels_path}, {}, "-");
  const Inspection found = inspect(context, arguments.path, arguments.reading);
  Json facts = found.data
                   ? std::visit([&](auto& data) { return facts_about(context, data); }, *found.data)
                   : Json::object();
  std::size_t width = 10;
  for (const auto& [name, value] : found.facts) {
    facts[name] = value;
    width = std::max(width, name.size());
  }
  std::string table;
  for (const auto& fact : facts.items())
    for (const Json& value : fact.value()) // a list gives its items, a null nothing
      table += fmt::format("{:<{}} {}\n", fact.key(), width,
                           value.is_string() ? value.get<std::string>() : value.dump());
  if (!found.columns.empty())
    table += column_table(found.columns);
  for (const ColumnSummary& column : found.columns)
    facts["fields"].push_back(column_json(column));
  print(context, arguments.json ? json_line(facts) : table);
}

} // namespace

void add_inspect(Command& parent) {
  auto [table, arguments] =
      parent.add_command("inspect", "Say what a file holds, and how it is understood", run_inspect);
  table.add("file", &arguments->path, "Ratings, samples, a model, a checkpoint or a log")
      .also("file")
      .required();
  table.add("json", &arguments->json, "Print one JSON object").as(Option::Kind::flag);
  add_any_options(table, arguments->reading);
}

} // namespace talus::app
