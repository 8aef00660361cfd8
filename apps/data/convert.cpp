#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"
#include "data/any_options.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct ConvertArguments {
  std::string input;
  Inputs<Dataset> files; ///< only its test set and its split are options
  AnyOptions reading;
  std::string output;
  std::string test_output;
  int parts = 0;
};

bool names_text(std::string path) {
  std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
  return path.ends_with(".csv") || path.ends_with(".tsv");
}

const char* form_of(const std::string& path) {
  return names_text(path) ? "as text" : "in the binary form";
}

void report(const Context& context, const std::string& path, const Ratings& ratings) {
  const RatingsSummary summary = ratings.summary();
  speaker(context).note_each(summary.notes);
  say(context, fmt::format("wrote {} ratings to {}, {} ({})", summary.entries, path, form_of(path),
                           summary.layout));
}

void report(const Context& context, const std::string& path, const Dataset& data) {
  say(context, fmt::format("wrote {} samples of {} features to {}, {}{}", context.sum(data.rows()),
                           data.columns(), path, form_of(path),
                           data.layout.empty() ? "" : " (" + data.layout + ")"));
}

template <class Data, class Write>
void write_sets(const Context& context, const ConvertArguments& arguments, const Data& train,
                const std::optional<Data>& test, Write write_one) {
  const bool both = !arguments.test_output.empty();
  if (both && !test)
    throw OptionError("--test-output needs a test set, such as by --test-fraction");
  if (both && test)
    write_split(context, arguments.output, train, arguments.test_output, *test);
  else
    write_one(context, arguments.output, train);
  report(context, arguments.output, train);
  if (both && test)
    report(context, arguments.test_output, *test);
  else if (test)
    say(context, "note: the folder's test part is left out; --test-output would write it");
}

void convert(const Context& context, const ConvertArguments& arguments, Ratings ratings) {
  std::optional<Ratings> test;
  if (!arguments.files.split.empty())
    test = hold_out(context, ratings, arguments.files.split);
  else if (!arguments.files.test.empty())
    throw OptionError("convert each file of ratings by itself; --test is for samples");
  write_sets(context, arguments, ratings, test, write_ratings);
}

void convert(const Context& context, const ConvertArguments& arguments, Dataset train) {
  speaker(context).note_each(train.notes);
  const std::optional<Dataset> test =
      read_test_set(context, arguments.files, train, speaker(context));
  if (arguments.parts > 0) {
    write_partitions(context, arguments.output, arguments.parts, train, test);
    say(context, fmt::format("wrote {}", arguments.output));
    return;
  }
  write_sets(context, arguments, train, test, write_dataset);
}

void run_convert(const Context& context, ConvertArguments arguments) {
  Inputs<Dataset>& files = arguments.files;
  files.train = arguments.input;
  arguments.reading.samples.keep_fields =
      arguments.parts == 0 && (names_text(arguments.output) || names_text(arguments.test_output));
  files.reading = arguments.reading.samples;
  for (const std::string& path : {arguments.output, arguments.test_output})
    for (const char* ending : {".txt", ".npy", ".npz", ".mtx", ".json", ".jsonl"})
      if (arguments.parts == 0 && path.ends_with(ending))
        say(context, fmt::format("warning: {} will be a safetensors file, despite its name; only "
                                 ".csv and .tsv give text",
                                 path));
  if (arguments.parts > 0)
    arguments.reading.kind = DataKind::samples;
  else if ((!files.split.empty() || !files.test.empty()) && arguments.test_output.empty())
    throw OptionError("a test set needs --test-output");
  else
    check_files(context, files.paths(), {arguments.output, arguments.test_output}, "");
  std::visit([&](auto data) { convert(context, arguments, std::move(data)); },
             read_any(context, arguments.input, arguments.reading));
}

} // namespace

void add_convert(Command& parent) {
  auto [table, arguments] = parent.add_command(
      "convert", "Write a file in a binary form, as CSV or TSV, or as a folder of partitions",
      run_convert);
  table.add("input", &arguments->input, "Ratings or samples").also("input").required();
  table
      .add("output", &arguments->output,
           "Text if it ends in .csv or .tsv; otherwise safetensors, which loads quickest")
      .also("output")
      .required();
  OptionTable of_training;
  add_input_options(of_training, arguments->files);
  table.borrow(of_training, {"test", "test_labels"});
  table.at("test").needs({}).help = "Samples to give the same features";
  add_split_options(table, arguments->files.split, "test", &arguments->reading.ratings);
  table.add("test_output", &arguments->test_output, "Where to write the test set");
  table
      .add("parts", &arguments->parts,
           "Instead, write samples of two classes as a new folder of N partitions [none]")
      .within(1)
      .excludes("test_output");
  add_any_options(table, arguments->reading);
}

} // namespace talus::app
