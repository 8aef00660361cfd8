#include "cli/common_options.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/subcommands.hpp"
#include "data/any_input.hpp"

#include "comm/communicator.hpp"
#include "io/formats/binary_files.hpp"
#include "io/formats/partition_folder.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::app {
namespace {

struct Arguments {
  DatasetArguments files; ///< its `reading` is filled in from the next
  AnyOptions reading;
  std::string output;
  std::string test_output;
  int parts = 0;
};

/// Returns what to tell the user.
std::string write(const Context& context, const io::Destination& to, const Ratings& ratings) {
  io::write_binary(communicator_of(context), to, data_of(ratings));
  const RatingsSummary summary = ratings.summary();
  say_notes(context, summary.notes);
  return fmt::format("wrote {} ratings to {} ({})", summary.entries, to.path, summary.layout);
}

std::string write(const Context& context, const io::Destination& to, const Dataset& data) {
  io::write_binary(communicator_of(context), to, data);
  return fmt::format("wrote {} samples of {} features to {} ({})",
                     communicator_of(context).sum(data.rows()), data.columns(), to.path,
                     data.layout);
}

/// Both files or neither, since an old test set may overlap a new training set.
template <class Data>
void write_sets(const Context& context, const Arguments& arguments, const Data& train,
                const std::optional<Data>& test) {
  if (!test && !arguments.test_output.empty())
    throw OptionError("--test-output needs a test set, such as by --test-fraction");
  io::OutputSet files;
  std::string report = write(context, {arguments.output, &files}, train);
  if (test && arguments.test_output.empty())
    report += "\nnote: the folder's test part is left out; --test-output would write it";
  else if (test)
    report += '\n' + write(context, {arguments.test_output, &files}, *test);
  communicator_of(context).on_root([&] { files.commit(); });
  say(context, report);
}

void convert(const Context& context, const Arguments& arguments, Ratings ratings) {
  std::optional<Ratings> test;
  if (arguments.files.split)
    test = hold_out(context, ratings, *arguments.files.split);
  else if (!arguments.files.test.empty())
    throw OptionError("convert each file of ratings by itself; --test is for samples");
  write_sets(context, arguments, ratings, test);
}

void convert(const Context& context, const Arguments& arguments, Dataset train) {
  say_notes(context, train.notes);
  const Datasets sets = with_test_set(context, std::move(train), arguments.files);
  if (arguments.parts > 0) {
    io::write_partitions(context, arguments.output, arguments.parts, sets.train, sets.test);
    say(context, fmt::format("wrote {}", arguments.output));
    return;
  }
  write_sets(context, arguments, sets.train, sets.test);
}

void run(const Context& context, Arguments arguments) {
  DatasetArguments& files = arguments.files;
  files.reading = arguments.reading.samples;
  if (arguments.parts > 0)
    arguments.reading.kind = Kind::samples;
  else if ((files.split || !files.test.empty()) && arguments.test_output.empty())
    throw OptionError("a test set needs --test-output");
  else
    check_run_files(context, {files.train, files.test}, {arguments.output, arguments.test_output},
                    "");
  std::visit([&](auto data) { convert(context, arguments, std::move(data)); },
             read_any(context, files.train, arguments.reading));
}

} // namespace

void add_convert(Command parent) {
  auto [command, arguments] = parent.add_command(
      "convert", "Write a file in a binary form, or as a folder of partitions", run);
  DatasetArguments& files = arguments->files;
  command.add_option("input,--input", files.train, "Ratings or samples").required();
  command
      .add_option("output,--output", arguments->output,
                  "A safetensors file, which every command reads")
      .required();
  add_split_options(command, files.split,
                    command.add_option("--test", files.test, "Samples to give the same features"));
  const Option test_output =
      command.add_option("--test-output", arguments->test_output, "Where to write the test set");
  command
      .add_option("--parts", arguments->parts,
                  "Instead, write samples of two classes as a new folder of N partitions")
      .within(1, std::numeric_limits<int>::max())
      .excludes(test_output);
  add_any_options(command, arguments->reading);
}

} // namespace talus::app
