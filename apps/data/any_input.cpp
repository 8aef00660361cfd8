#include "data/any_input.hpp"

#include "cli/common_options.hpp"

#include "core/kokkos/allocate.hpp"
#include "io/formats/array_file.hpp"
#include "io/formats/binary_files.hpp"
#include "io/formats/libsvm.hpp"
#include "io/formats/matrix_market.hpp"
#include "io/formats/partition_folder.hpp"
#include "io/formats/readers.hpp"
#include "io/text/table_layout.hpp"

namespace talus::app {

namespace {

Kind guess_kind(const io::TextFile& file) {
  constexpr std::size_t widest_ratings = 4;
  if (io::is_matrix_market(file))
    return Kind::ratings;
  return io::is_libsvm(file) || io::read_table_head(file).layout.fields > widest_ratings
             ? Kind::samples
             : Kind::ratings;
}

Dataset read_array_as_dataset(const Context& context, const std::string& path) {
  const HostMatrix<float> singles = read_samples(context, path).features;
  const auto features =
      allocate<HostMatrix<double>>("talus::io::features", singles.extent(0), singles.extent(1));
  std::copy_n(singles.data(), singles.size(), features.data());
  return {.features = features,
          .source = path,
          .format = "array",
          .layout = "IDX or .npy, a sample in each row"};
}

} // namespace

void add_any_options(Command command, AnyOptions& options) {
  command.add_choice("--as", {"ratings", "samples"},
                     "What it holds [ratings, if it has up to 4 columns]",
                     [&](std::size_t choice) { options.kind = static_cast<Kind>(choice); });
  add_encoding_options(command, options.samples);
  add_pair_options(command, options.ratings);
}

std::variant<Ratings, Dataset> read_any(const Context& context, const std::string& path,
                                        AnyOptions options) {
  const Communicator& comm = communicator_of(context);
  std::optional<Kind>& kind = options.kind;
  options.ratings.text = options.samples.text;
  if (!kind && (options.samples.one_hot || !options.samples.label_column.empty() ||
                !options.samples.dropped_columns.empty()))
    kind = Kind::samples;
  if (!kind && (!options.ratings.columns.empty() || options.ratings.repeats != Repeats::keep))
    kind = Kind::ratings;

  if (const std::string format = io::binary_format_of(comm, path);
      !format.empty() || io::is_partition_folder(comm, path)) {
    if (kind.value_or(format == "ratings" ? Kind::ratings : Kind::samples) == Kind::ratings)
      return read_ratings(context, path, options.ratings);
    return read_dataset(context, path, options.samples);
  }
  if (kind != Kind::ratings && io::is_array_file(comm, path))
    return read_array_as_dataset(context, path);
  const io::TextFile file(comm, path, options.samples.text);
  if (!kind)
    comm.agree([&] { kind = guess_kind(file); });
  if (kind == Kind::ratings)
    return io::read_text_ratings(comm, file, options.ratings);
  return io::read_text_dataset(comm, file, options.samples);
}

} // namespace talus::app
