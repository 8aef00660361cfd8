#include <talus/train/input.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace talus {
namespace {

template <class Data>
Option& add_input(OptionTable& table, const std::string& name, Input<Data>& input,
                  std::string help) {
  Option& option = table.add(name, &input.paths, std::move(help)).as(Option::Kind::paths);
  option.get = [&input, paths = option.get] { return input.make ? "(in memory)" : paths(); };
  return option.then([&input] { std::erase(input.paths, ""); });
}

} // namespace

template <class Data>
void add_input_options(OptionTable& table, Inputs<Data>& inputs) {
  table.section({}, Scope::rank, Audience::program);
  if constexpr (std::is_same_v<Data, Ratings>) {
    add_input(table, "train", inputs.train,
              "Ratings: CSV, Parquet, Matrix Market, or SciPy's .npz; may be repeated");
    add_input(table, "test", inputs.test, "Ratings to measure after each epoch")
        .as(Option::Kind::path);
    add_split_options(table, inputs.split, "test", &inputs.reading);
  } else {
    add_input(
        table, "train", inputs.train,
        "Samples: CSV, Parquet, LIBSVM, IDX, .npy, or a folder of partitions; may be repeated");
    table.add("train_labels", &inputs.train.labels_path, "If they are in a file of their own");
    add_input(table, "test", inputs.test, "Samples to measure on [a folder's test part]")
        .as(Option::Kind::path)
        .needs("train");
    table.add("test_labels", &inputs.test.labels_path, "Likewise").needs("test");
    add_split_options(table, inputs.split, "test");
  }
}

template void add_input_options(OptionTable&, Inputs<Ratings>&);
template void add_input_options(OptionTable&, Inputs<Dataset>&);
template void add_input_options(OptionTable&, Inputs<Samples>&);

void add_split_options(OptionTable& table, Split& split, const std::string& rival,
                       ReadOptions* reading) {
  table.section({}, Scope::run);
  table
      .add("test_fraction", &split.fraction,
           "Hold out this share at random, as the test set [none]")
      .known_as("fraction")
      .positive()
      .below(1)
      .excludes(rival);
  table.add("test_every", &split.every, "Instead, hold out every N-th [none]")
      .known_as("every")
      .within(2)
      .excludes(rival)
      .excludes("test_fraction");
  table.add("test_seed", &split.seed, "Of `.fraction`").needs("test_fraction");
  if (reading == nullptr)
    return;
  table
      .add("split", &split.rule, std::array{"random", "time", "last"},
           "Hold out a share at random or the latest, or each user's last entry [a share of 0.2]")
      .excludes(rival)
      .then([&split, reading] {
        if (split.rule != SplitRule::last && split.fraction == 0 && split.every == 0)
          split.fraction = 0.2;
        reading->with_times = split.rule != SplitRule::random;
      });
}

void add_text_options(OptionTable& table, TextOptions& text, Missing& missing) {
  table.section("Text files", Scope::run);
  table.add("delimiter", &text.delimiter, "Between fields: any text, 'tab' or 'space' [detected]")
      .then([&word = text.delimiter] {
        if (word == "space" || word == "tab" || word == "\\t")
          word.assign(1, word == "space" ? ' ' : '\t');
      });
  table.add("quotes", &text.quotes, quotes_names, "How a quoted field holds a quote [detected]");
  table.add("header", &text.header, "Whether the first line names the columns [detected]");
  table.add("skip_lines", &text.skip_lines, "Lines of title above the first [detected]");
  table.add("decimal", &text.decimal, std::array{"point", "comma"},
            "The sign in numbers [detected]");
  table.add("encoding", &text.encoding, "As in latin1 or windows-1252 [UTF-8 or UTF-16]");
  table.add("missing", &missing, missing_names,
            "Fill in features and skip rows without a label, refuse, or keep NA as a word");
}

void add_options(OptionTable& table, ReadOptions& options) {
  add_text_options(table, options.text, options.missing);
  table.add("columns", &options.columns,
            "Row id, column id and value, by name or number [from the header]");
  table.add("duplicates", &options.repeats, repeats_names, "What counts of a repeated pair")
      .known_as("repeats");
}

void add_options(OptionTable& table, SampleOptions& options, bool for_training) {
  add_text_options(table, options.text, options.missing);
  table.add("first_index", &options.text.first_index, "Of LIBSVM features: 0 or 1 [detected]")
      .within(0, 1);
  Option& label = table.add(
      "label", &options.label_column,
      "Its column, by name or number; a network takes several [by its name, or the last]");
  label.known_as("label_column").as(Option::Kind::list).assign = [&](const Option::Words& columns) {
    options.label_column = fmt::to_string(fmt::join(columns, ","));
  };
  table.add("drop", &options.dropped_columns, "Columns to pass over").known_as("dropped_columns");
  if (!for_training)
    return;
  table.add("one_hot", &options.one_hot, "Take every column for categories, numbers too")
      .as(Option::Kind::flag);
  table
      .add("numeric", &options.numeric_columns,
           "Columns that hold numbers, even under `.one_hot`, or if they look like ids or codes")
      .known_as("numeric_columns");
  table.add("interactions", &options.interactions, "2 adds the pairs of categories");
}

} // namespace talus
