#include <talus/io/dataset.hpp>

#include "core/util/require.hpp"
#include "io/features/encoding.hpp"
#include "io/formats/binary_files.hpp"
#include "io/formats/libsvm.hpp"
#include "io/formats/partition_folder.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/table_dataset.hpp"

namespace talus {

using namespace io;

namespace {

void validate_reading(const DatasetOptions& options) {
  require_between("interactions", options.interactions, 1, 2);
  if (!options.one_hot && (options.interactions > 1 || !options.numeric_columns.empty()))
    throw OptionError("`.interactions` and `.numeric_columns` need `.one_hot`");
}

void require_no_columns(const std::string& path, const char* kind, const DatasetOptions& options) {
  if (options.encoding && options.encoding->has_categories())
    throw Error(
        fmt::format("{}: this is {}, but training had delimited text with categories", path, kind));
  if (!options.encoding &&
      (options.one_hot || !options.label_column.empty() || !options.dropped_columns.empty()))
    throw OptionError(fmt::format("{}: this is {}, and `.dropped_columns`, `.label_column` and "
                                  "`.one_hot` are for delimited text",
                                  path, kind));
}

} // namespace

Dataset io::read_text_dataset(const Communicator& comm, const TextFile& file,
                              const DatasetOptions& options) {
  bool libsvm = false;
  comm.agree([&] {
    validate_reading(options);
    libsvm = is_libsvm(file);
    if (libsvm)
      require_no_columns(file.path(), "LIBSVM (if not, give `.delimiter`)", options);
  });
  if (!libsvm)
    return read_table_dataset(comm, file, options);
  return read_libsvm(comm, file, options.encoding ? options.encoding->first_index : std::nullopt);
}

Dataset read_dataset(const Context& context, const std::string& path,
                     const DatasetOptions& options) {
  const Communicator& comm = communicator_of(context);
  const bool binary = !binary_format_of(comm, path).empty();
  if (!binary && !is_partition_folder(comm, path))
    return read_text_dataset(comm, TextFile(comm, path, options.text), options);
  comm.agree([&] {
    validate_reading(options);
    if (!binary || !options.encoding) // a binary file may have the categories of training
      require_no_columns(path, binary ? "a binary file" : "a folder of partitions", options);
  });
  return binary ? read_binary_dataset(comm, path) : read_partitions(comm, path);
}

} // namespace talus
