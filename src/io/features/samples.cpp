#include <talus/io/samples.hpp>

#include "comm/slices.hpp"
#include "io/formats/array_file.hpp"
#include "io/formats/binary_files.hpp"
#include "io/formats/partition_folder.hpp"
#include "io/formats/text_samples.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus {

using namespace io;

namespace {

Samples read_any(const Communicator& comm, const std::string& path, const SampleOptions& options,
                 Contents contents) {
  const bool binary = !binary_format_of(comm, path).empty();
  const bool folder = is_partition_folder(comm, path);
  const bool array = !binary && !folder && is_array_file(comm, path);
  if ((binary || folder || array) && contents != Contents::labels &&
      !options.dropped_columns.empty())
    throw OptionError(fmt::format("{}: `.dropped_columns` is for delimited text", path));
  if (binary || folder)
    return to_samples(comm, binary ? read_binary_dataset(comm, path) : read_partitions(comm, path));
  Samples samples{.features = {}, .source = path};
  comm.agree([&] {
    if (array && contents == Contents::labels)
      samples.labels = read_array<double>(comm, path);
    else if (array)
      samples.features = read_array<float>(comm, path);
  });
  return array ? samples : read_text_samples(comm, path, options, contents);
}

} // namespace

Samples read_samples(const Context& context, const std::string& path,
                     const SampleOptions& options) {
  const Communicator& comm = communicator_of(context);
  if (options.labels_path.empty())
    return read_any(comm, path, options, Contents::features_and_label);
  Samples samples = read_any(comm, path, options, Contents::features);
  Samples labels = read_any(comm, options.labels_path, options, Contents::labels);
  const auto own = static_cast<std::int64_t>(samples.features.extent(0));
  const std::int64_t count = comm.sum(own);
  const std::int64_t labelled = comm.sum(static_cast<std::int64_t>(labels.labels.extent(0)));
  if (labelled != count)
    throw Error(fmt::format("{}: there are {} labels for the {} samples of {}; see also `.header`",
                            options.labels_path, labelled, count, path));
  const std::int64_t first = comm.sum_before(own);
  samples.labels = comm::take_rows(comm, labels.labels, {first, first + own});
  samples.label_names = std::move(labels.label_names);
  samples.notes.insert(samples.notes.end(), labels.notes.begin(), labels.notes.end());
  return samples;
}

} // namespace talus
