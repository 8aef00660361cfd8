#include <talus/io/dataset.hpp>

#include "core/require.hpp"
#include "io/encoding.hpp"
#include "io/fields.hpp"
#include "io/libsvm.hpp"
#include "io/partition_folder.hpp"
#include "io/table_dataset.hpp"

namespace talus {

using namespace detail;

namespace {

void validate_reading(const DatasetOptions& options) {
  require_between("interactions", options.interactions, 1, 2);
  if (!options.one_hot && (options.interactions > 1 || !options.numeric_columns.empty()))
    throw OptionError("--interactions and --numeric need --one-hot");
}

void require_no_columns(const std::string& path, const char* kind, const DatasetOptions& options) {
  if (options.encoding && options.encoding->has_categories())
    throw Error(
        fmt::format("{}: this is {}, but training had delimited text with categories", path, kind));
  if (!options.encoding && (options.one_hot || !options.label_column.empty()))
    throw OptionError(fmt::format(
        "{}: this is {}, and --label and --one-hot are for delimited text", path, kind));
}

} // namespace

Dataset read_dataset(const Context& context, const std::string& path,
                     const DatasetOptions& options) {
  const Communicator& comm = communicator_of(context);
  std::unique_ptr<TextFile> file;
  bool table = false;
  comm.agree([&] {
    validate_reading(options);
    if (!is_folder(path))
      file = std::make_unique<TextFile>(path);
    const bool may_be_libsvm = options.delimiter.empty() || options.delimiter == " ";
    table = file && !(may_be_libsvm && is_libsvm(*file));
    if (!table)
      require_no_columns(
          path, file ? "LIBSVM (if not, give --delimiter)" : "a folder of partitions", options);
  });
  if (table)
    return read_table_dataset(comm, *file, options);
  Dataset data = file ? read_libsvm(comm, *file, to_finite) : read_partitions(comm, path);
  data.encoding = std::make_shared<const Encoding>(Encoding{data.columns()});
  return data;
}

} // namespace talus
