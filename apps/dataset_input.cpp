#include "dataset_input.hpp"

#include "outputs.hpp"
#include "progress.hpp"

#include "comm/communicator.hpp"
#include "io/encoding.hpp"
#include "io/file.hpp"

#include <talus/core/error.hpp>

#include <fmt/core.h>

namespace talus::app {
namespace {

std::string label_text(const Dataset& data) {
  const Encoding& encoding = *data.encoding;
  const std::size_t label = encoding.roles.find(Encoding::label);
  if (label == std::string::npos)
    return "";
  return encoding.names.empty() ? fmt::format(", no header, the label in column {}", label + 1)
                                : ", the label in column " + encoding.names[label];
}

void describe(const Context& context, const Dataset& data, const std::string& more,
              const detail::Timer& timer) {
  say(context, fmt::format("{}: {} samples of {} features{}, read in {}", data.source,
                           communicator_of(context).sum(data.rows()), data.columns(), more,
                           duration_text(timer.seconds())));
  for (const std::string& note : data.notes)
    say(context, "note: " + note);
}

} // namespace

std::vector<std::string> files_at(const std::string& path) {
  if (!detail::is_folder(path))
    return {path};
  std::vector<std::string> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(path, ignored))
    if (entry.path().extension() == ".dat" || entry.path().extension() == ".npz")
      files.push_back(entry.path());
  return files;
}

std::vector<std::string> DatasetArguments::files() const {
  std::vector<std::string> all = files_at(train);
  std::ranges::move(files_at(test), std::back_inserter(all));
  return all;
}

Option add_dataset_files(Command command, DatasetArguments& arguments) {
  const Option train = command.add_option("--train", arguments.train,
                                          "Samples: LIBSVM, CSV, or a folder of partitions");
  command.add_option("--test", arguments.test, "Samples to measure on [a folder's test part]")
      .needs(train);
  command.add_option("--test-every", arguments.test_every, "Instead, hold out every N-th row")
      .needs(train);
  return train;
}

Dataset read_further_dataset(const Context& context, const std::string& path,
                             const DatasetOptions& options) {
  const detail::Timer timer;
  std::optional<Dataset> data = read_test_part(context, path);
  if (!data)
    data = read_dataset(context, path, options);
  describe(context, *data, "", timer);
  return *data;
}

Datasets read_datasets(const Context& context, const DatasetArguments& arguments) {
  if (arguments.test_every != 0 && !arguments.test.empty())
    throw OptionError("give --test or --test-every, not both");
  detail::Timer timer;
  Datasets sets{read_dataset(context, arguments.train, arguments.reading), std::nullopt};
  describe(context, sets.train, label_text(sets.train), timer);
  timer = {};
  if (!arguments.test.empty()) {
    const DatasetOptions& reading = arguments.reading;
    sets.test = read_further_dataset(context, arguments.test,
                                     {.delimiter = reading.delimiter,
                                      .header = reading.header,
                                      .encoding = sets.train.encoding});
    return sets;
  }
  sets.test = arguments.test_every != 0 ? hold_out(context, sets.train, arguments.test_every)
                                        : read_test_part(context, arguments.train);
  if (sets.test)
    describe(context, *sets.test, "", timer);
  return sets;
}

} // namespace talus::app
