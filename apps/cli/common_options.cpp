#include "cli/common_options.hpp"

#include <talus/collectives/ring.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace talus::app {
namespace {

void add_text_options(Command command, TextOptions& options, Missing& missing) {
  const auto set_delimiter = [&](const std::string& text) {
    options.delimiter = text;
    if (text == "space" || text == "tab" || text == "\\t")
      options.delimiter.assign(1, text == "space" ? ' ' : '\t');
  };
  command.add_heading("Text files");
  command.add_option_function<std::string>("--delimiter", set_delimiter,
                                           "Between fields: any text, 'tab' or 'space' [detected]");
  command.add_choice("--quotes", {quotes_names.begin(), quotes_names.end()},
                     "How a quoted field holds a quote [detected]",
                     [&](std::size_t choice) { options.quotes = static_cast<Quotes>(choice); });
  command.add_option("--header", options.header,
                     "Whether the first line names the columns [detected]");
  command.add_option("--skip-lines", options.skip_lines,
                     "Lines of title above that one [detected]");
  command.add_choice("--decimal", {"point", "comma"}, "The sign in numbers [detected]",
                     [&](std::size_t choice) { options.decimal = static_cast<Decimal>(choice); });
  command.add_option("--encoding", options.encoding,
                     "As in latin1 or windows-1252 [UTF-8 or UTF-16]");
  command.add_enum(
      "--missing", missing_names, missing,
      "Fill in features and skip rows without a label, refuse, or keep NA as a word [fill]");
}

void add_columns(Command command, const std::string& name, std::vector<std::string>& columns,
                 const std::string& description) {
  command.add_list(name, "COLUMN,...", description, [&](const std::vector<std::string>& given) {
    columns = given;
    return true;
  });
}

void add_pair_options(Command command, ReadOptions& options) {
  add_columns(command, "--columns", options.columns,
              "Row id, column id and value, by name or number [from the header]");
  command.add_enum("--duplicates", repeats_names, options.repeats,
                   "What counts of a repeated pair [keep]");
}

} // namespace

void add_read_options(Command command, ReadOptions& options) {
  add_text_options(command, options.text, options.missing);
  add_pair_options(command, options);
}

void add_sample_options(Command command, SampleOptions& options) {
  add_text_options(command, options.text, options.missing);
  command
      .add_option("--first-index", options.text.first_index,
                  "Of LIBSVM features: 0 or 1 [detected]")
      .within(0, 1);
  command.add_repeatable(
      "--label",
      "Its column, by name or number [by its name, or the last]; a network takes several",
      [&](const std::vector<std::string>& columns) {
        options.label_column = fmt::to_string(fmt::join(columns, ","));
      });
  add_columns(command, "--drop", options.dropped_columns, "Columns to pass over");
}

void add_encoding_options(Command command, SampleOptions& options) {
  add_sample_options(command, options);
  command.add_flag("--one-hot", options.one_hot, "Take every column for categories, numbers too");
  add_columns(command, "--numeric", options.numeric_columns,
              "Columns that hold numbers, even under --one-hot, or if they look like ids or codes");
  command.add_option("--interactions", options.interactions, "2 adds the pairs of categories [1]");
}

void add_any_options(Command command, AnyOptions& options) {
  command.add_choice("--as", {"ratings", "samples"},
                     "What it holds [from its header, or ratings up to 4 columns]",
                     [&](std::size_t choice) { options.kind = static_cast<DataKind>(choice); });
  command.add_option("--labels", options.samples.labels_path,
                     "Those of samples, if they are in a file of their own");
  add_encoding_options(command, options.samples);
  add_pair_options(command, options.ratings);
}

void add_split_options(Command command, std::optional<Split>& split, Option test) {
  const Option fraction =
      command
          .add_option_function<double>(
              "--test-fraction", [&](double share) { split = Split{.fraction = share}; },
              "Instead, hold out this share at random")
          .excludes(test);
  command
      .add_option_function<std::int64_t>(
          "--test-every", [&](std::int64_t period) { split = Split{.every = period}; },
          "Instead, hold out every N-th")
      .within(2, std::numeric_limits<int>::max())
      .excludes(test)
      .excludes(fraction);
  command
      .add_option_function<std::uint64_t>(
          "--test-seed",
          [&](std::uint64_t seed) {
            if (split)
              split->seed = seed;
          },
          "Of --test-fraction [1]")
      .needs(fraction);
}

void add_split_rule(Command command, std::optional<Split>& split, ReadOptions& reading,
                    Option test) {
  const auto choose = [&](std::size_t choice) {
    const auto rule = static_cast<SplitRule>(choice);
    split = split.value_or(Split{.fraction = rule == SplitRule::last ? 0 : 0.2});
    split->rule = rule;
    reading.with_times = rule != SplitRule::random;
  };
  command
      .add_choice("--split", {"random", "time", "last"},
                  "Hold out a share [0.2] at random or the latest, or each user's last entry",
                  choose)
      .excludes(test);
}

void add_patience(Command command, int& patience, double& validation_fraction,
                  const std::string& unit, const std::string& usual) {
  command.add_option("--patience", patience,
                     fmt::format("Keep the best model; stop after N {} without a lower validation "
                                 "loss [{}]",
                                 unit, usual));
  command.add_option("--validation-fraction", validation_fraction,
                     "Hold out this share, to decide when to stop [0.1 with a patience]");
}

TableFormat TableOutput::format() const {
  return chosen.value_or(path.ends_with(".jsonl") || path.ends_with(".ndjson")
                             ? TableFormat::json_lines
                             : TableFormat::csv);
}

void add_table_output(Command command, TableOutput& output) {
  command.add_option("--output", output.path, "Where to write the results [standard output]");
  command.add_choice("--format", {"csv", "jsonl"}, "[jsonl for a file of that name; otherwise csv]",
                     [&](std::size_t choice) { output.chosen = static_cast<TableFormat>(choice); });
}

void add_ring_options(Command command, RingOptions& options) {
  command.add_heading("Collectives");
  command.share_timeout(options.timeout_seconds);
  command.add_option("--shared-bytes", options.shared_bytes,
                     "The most shared memory for a rank [what is free]");
  command.add_option("--ranks-per-node", options.ranks_per_node,
                     "Pretend that nodes are this small");
  command.add_option_function<double>(
      "--link-latency", [&](double ms) { options.link_latency_seconds = ms / 1e3; },
      "Milliseconds to add to every hop of the ring");
}

} // namespace talus::app
