#include <talus/io/inspect.hpp>

#include "core/files/paths.hpp"
#include "data/ratings/readers.hpp"
#include "data/samples/readers.hpp"
#include "data/schema/encoding_tensors.hpp"
#include "data/schema/names.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/text/words.hpp"
#include "network/graph/definition.hpp"

#include <talus/core/names.hpp>
#include <talus/io/files.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace talus {

using namespace data;
using namespace io;

namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;

Source open_any(const Context& context, const std::string& path, const AnyOptions& options) {
  Fields names = names_in(options.samples);
  names.insert(names.end(), options.ratings.columns.begin(), options.ratings.columns.end());
  return {communicator_of(context), path, options.samples.text, options.samples.more_paths,
          header_hints(names)};
}

DataKind kind_of(const Source& source, const AnyOptions& options) {
  const SampleOptions& samples = options.samples;
  if (samples.one_hot || !samples.label_column.empty() || !samples.dropped_columns.empty() ||
      !samples.labels_path.empty() || !samples.more_paths.empty())
    return DataKind::samples;
  return !options.ratings.columns.empty() || options.ratings.repeats != Repeats::keep ||
                 source.has_matrix() ||
                 (source.has_table() ? suggests_ratings(source.table())
                                     : tensor_format_of(source.comm(), source.path()) == "ratings")
             ? DataKind::ratings
             : DataKind::samples;
}

ReadOptions ratings_options(const AnyOptions& options) {
  ReadOptions reading = options.ratings;
  reading.text = options.samples.text;
  reading.missing = options.samples.missing;
  reading.skip_unrated = reading.skip_unrated.value_or(true);
  return reading;
}

std::variant<Ratings, Dataset> read_source(const Source& source, const AnyOptions& options,
                                           bool describes_columns) {
  if ((options.kind ? *options.kind : kind_of(source, options)) == DataKind::ratings)
    return ratings_in(source, ratings_options(options));
  SampleRequest request{options.samples};
  request.describes_columns = describes_columns;
  Dataset data = samples_in(source, request);
  return data;
}

std::vector<ColumnSummary> columns_in(const Source& source, const AnyOptions& options,
                                      const Ratings& ratings) {
  const RatingsData& data = data_of(ratings);
  const auto ids = [](const char* role, const Axis& axis) {
    return ColumnSummary{role, role, "category", fmt::format("{} values", axis.ids.count())};
  };
  std::vector used{ids("user", data.rows), ids("item", data.columns)};
  if (data.has_values)
    used.push_back({"value", "value", "number",
                    fmt::format("{} to {}", data.statistics.minimum, data.statistics.maximum),
                    data.unrated});
  if (!source.has_table() || data.format == "item-lists")
    return used;
  const Table& table = source.table();
  const std::vector<std::size_t> chosen = choose_columns(table, ratings_options(options)).chosen;
  std::vector<Use> uses(table.columns.size(), Use::number);
  for (const std::size_t column : chosen)
    uses[column] = Use::none;
  std::vector<ColumnSummary> columns;
  for (const ColumnCensus& census : take_census(table, uses))
    columns.push_back(census.summary(table, columns.size()));
  for (std::size_t role = 0; role < std::min(used.size(), chosen.size()); ++role) {
    used[role].name = columns[chosen[role]].name;
    used[role].missing = role < 2 ? data.missing_ids.at(role) : data.unrated;
    columns[chosen[role]] = used[role];
  }
  return columns;
}

/// Other formats than tables have only their features to go by.
std::vector<ColumnSummary> columns_in(const Source& source, const AnyOptions& /*options*/,
                                      const Dataset& data) {
  const Encoding& encoding = *data.encoding;
  const bool is_dense = data.features.index() == 0;
  if (!data.origin->columns.empty() || (encoding.roles.empty() && !is_dense))
    return data.origin->columns;
  std::vector<ColumnSummary> columns = encoding.describe();
  const auto ranges = feature_ranges(source.comm(), features_of(data));
  std::vector<std::int64_t> gaps(ranges.size());
  for (const Origin::Gap& gap : data.origin->gaps)
    ++gaps[gap.feature];
  source.comm().sum_each(gaps);
  for (std::size_t feature = 0; const std::int64_t column : encoding.columns_of_features()) {
    const auto [low, high] = ranges[feature];
    if (encoding.roles.empty())
      columns.push_back({encoding.name_of(column), "feature", "number", {}, gaps[feature]});
    if (column >= 0 && columns[column].type == "number")
      columns[column].range = fmt::format("{} to {}", low, high);
    ++feature;
  }
  return columns;
}

/// A model or a checkpoint.
Inspection inspect_tensors(const Communicator& comm, const std::string& path,
                           const std::string& format) {
  const TensorFile file(comm, path, {format.c_str(), std::numeric_limits<int>::max()});
  Inspection result{.facts = {{"kind", format}}};
  for (const auto& [key, value] : file.metadata())
    if (key != "talus_format" && key != "header_checksum" && key != "popular_columns")
      result.facts.emplace_back(key, value);
  for (const auto& [name, type, shape] : file.infos())
    if (type.starts_with('F') && name != "column_fills")
      result.facts.emplace_back(name,
                                fmt::format("{} numbers in {}", fmt::join(shape, " x "), type));
  comm.agree([&] {
    std::vector<std::string> classes;
    if (file.has("class_id_offsets"))
      classes = read_names(file, "class");
    if (!classes.empty())
      result.facts.emplace_back("classes", fmt::to_string(fmt::join(classes, ", ")));
    if (!file.has("column_roles"))
      return;
    const auto& shape = file.info(file.has("weights") ? "weights" : "input_mean").shape;
    const auto encoding =
        with_classes(read_encoding(file, shape.empty() ? 0 : shape.back()), classes);
    result.columns = encoding->describe();
    for (std::size_t column = 0; column < result.columns.size() && !encoding->fills.empty();
         ++column)
      if (const char kind = encoding->roles[column]; kind != kind_category && kind != kind_label)
        result.columns[column].range =
            "mean " + (is_time(kind) ? time_text(encoding->fills[column])
                                     : fmt::format("{:g}", encoding->fills[column]));
  });
  return result;
}

Facts inspect_onnx(const Communicator& comm, const std::string& path) {
  std::int64_t is_onnx = 0;
  comm.on_root(
      [&] { is_onnx = !is_stream(path) && !is_folder(path) && network::is_onnx(path) ? 1 : 0; });
  if (comm.max(is_onnx) == 0)
    return {};
  network::Definition found;
  comm.agree([&] { found = definition_of(network::Network::load(path)); });
  Facts facts{{"kind", "ONNX network"},
              {"inputs", std::to_string(found.graph.inputs)},
              {"outputs", std::to_string(found.prediction_width())},
              {"parameters", std::to_string(found.graph.parameters())}};
  for (const network::Node& layer : found.graph.layers())
    if (!layer.is_constant())
      facts.emplace_back(fmt::format("layer {}", layer.layer),
                         fmt::format("{} x {}, {}", layer.units, layer.inputs,
                                     name_in(network::activation_names, layer.activation)));
  for (const auto& [name, list] : {std::pair("features", found.input_names),
                                   {"labels", found.output_names},
                                   {"classes", found.classes}})
    if (!list.empty())
      facts.emplace_back(name, fmt::to_string(fmt::join(list, ", ")));
  return facts;
}

/// A log, or results as JSON Lines. Nothing if a line is no object.
Facts inspect_json_lines(const Context& context, const std::string& path) {
  using Json = nlohmann::ordered_json;
  std::int64_t lines = 0;
  std::int64_t faults = 0;
  Json first;
  Json events = Json::object(); // the start of a run and its end, joined
  read_lines(context, path, [&](std::string_view text) {
    const Json line = Json::parse(text, nullptr, false);
    faults += !line.is_object() && !text.empty() ? 1 : 0;
    if (line.is_object() && lines++ == 0)
      first = line;
    if (line.contains("event") && (line["event"] == "start" || line["event"] == "done"))
      events.update(line);
  });
  if (lines == 0 || faults > 1) // a kill may have cut the last line
    return {};
  Facts facts{{"kind", first.contains("event") ? "log" : "JSON Lines"},
              {"lines", std::to_string(lines)}};
  std::vector<std::string> keys;
  for (const auto& item : first.items())
    keys.push_back(item.key());
  if (!first.contains("event"))
    facts.emplace_back("keys", fmt::to_string(fmt::join(keys, ", ")));
  for (const auto& item : events.items())
    if (item.key() != "event" && item.key() != "assessment" && !item.value().is_null())
      facts.emplace_back(item.key(), item.value().is_string() ? item.value().get<std::string>()
                                                              : item.value().dump());
  return facts;
}

/// What Talus writes for people and for other programs.
Facts inspect_results(const Context& context, const std::string& path) {
  const Communicator& comm = communicator_of(context);
  if (root_finds(comm, path + "/scaling.json")) {
    Facts facts{{"kind", "exported factors"}};
    for (const std::string side : {"rows", "columns"})
      for (const auto& [name, value] :
           inspect_json_lines(context, fmt::format("{}/{}.jsonl", path, side)))
        if (name == "lines")
          facts.emplace_back(side, value);
    return facts;
  }
  std::string head;
  comm.on_root(
      [&] { head = is_stream(path) || is_folder(path) ? "" : open_input(path).head(512); });
  comm.broadcast(head);
  if (fold_case(head).starts_with("<!doctype html>") &&
      head.find("default-src 'none'") != std::string::npos)
    return {{"kind", "report, for a web browser"}};
  return head.starts_with("{\"") ? inspect_json_lines(context, path) : Facts();
}

} // namespace

std::variant<Ratings, Dataset> read_any(const Context& context, const std::string& path,
                                        const AnyOptions& options) {
  return read_source(open_any(context, path, options), options, false);
}

Inspection inspect(const Context& context, const std::string& path, const AnyOptions& options) {
  const Communicator& comm = communicator_of(context);
  if (const std::string format = tensor_format_of(comm, path);
      !format.empty() && format != "ratings" && format != "samples")
    return inspect_tensors(comm, path, format);
  Inspection result{.facts = inspect_onnx(comm, path)};
  if (result.facts.empty())
    result.facts = inspect_results(context, path);
  if (!result.facts.empty())
    return result;
  const Source source = open_any(context, path, options);
  result.columns = std::visit([&](const auto& data) { return columns_in(source, options, data); },
                              result.data.emplace(read_source(source, options, true)));
  return result;
}

} // namespace talus
