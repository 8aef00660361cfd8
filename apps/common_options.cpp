#include "common_options.hpp"

#include <talus/collectives/ring.hpp>
#include <talus/io/dataset.hpp>
#include <talus/io/read_options.hpp>
#include <talus/io/samples.hpp>

namespace talus::app {
namespace {

void add_text_options(Command command, std::string& delimiter, std::optional<bool>& header) {
  const auto set_delimiter = [&](const std::string& text) {
    delimiter = text;
    if (text == "space" || text == "tab" || text == "\\t")
      delimiter.assign(1, text == "space" ? ' ' : '\t');
  };
  command.add_heading("Delimited text");
  command.add_option_function<std::string>("--delimiter", set_delimiter,
                                           "Between fields: any text, 'tab' or 'space' [detected]");
  command.add_option_function<bool>(
      "--header", [&](bool value) { header = value; },
      "Whether the first line names the columns [detected]");
}

void add_columns(Command command, const std::string& name, std::vector<std::string>& columns,
                 const std::string& description) {
  command.add_list(name, "COLUMN,...", description, [&](const std::vector<std::string>& given) {
    columns = given;
    return true;
  });
}

void add_label(Command command, std::string& column) {
  command.add_option("--label", column,
                     "Its column, by name or number [label, target, class, or the last]");
}

} // namespace

void add_read_options(Command command, ReadOptions& options) {
  add_text_options(command, options.delimiter, options.header);
  add_columns(command, "--columns", options.columns,
              "Row id, column id and value, by name or number [1,2,3]");
}

void add_sample_options(Command command, SampleOptions& options) {
  add_text_options(command, options.delimiter, options.header);
  add_label(command, options.label_column);
}

void add_dataset_options(Command command, DatasetOptions& options) {
  add_text_options(command, options.delimiter, options.header);
  add_label(command, options.label_column);
}

void add_encoding_options(Command command, DatasetOptions& options) {
  add_dataset_options(command, options);
  command.add_flag("--one-hot", options.one_hot, "Make a feature of each value of each column");
  add_columns(command, "--numeric", options.numeric_columns,
              "Columns that stay numbers under --one-hot");
  command.add_option("--interactions", options.interactions, "2 adds the pairs of categories [1]");
}

void add_ring_options(Command command, RingOptions& options) {
  command.add_heading("Collectives");
  command.add_option("--timeout", options.timeout_seconds,
                     "Seconds to wait for a silent rank [600]");
  command.add_option("--shared-bytes", options.shared_bytes,
                     "The most shared memory for a rank [what is free]");
  command.add_option("--ranks-per-node", options.ranks_per_node,
                     "Pretend that nodes are this small");
  command.add_option_function<double>(
      "--link-latency", [&](double ms) { options.link_latency_seconds = ms / 1e3; },
      "Milliseconds to add to every hop of the ring");
}

} // namespace talus::app
