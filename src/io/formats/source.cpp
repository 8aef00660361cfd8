#include "io/formats/source.hpp"

#include <talus/core/error.hpp>

#include <algorithm>
#include <array>

namespace talus::io {
namespace {

/// Delimited text comes last, since it takes whatever is left.
constexpr std::array formats{&binary_ratings_format, &binary_samples_format, &partitions_format,
                             &parquet_format,        &scipy_format,          &array_format,
                             &matrix_market_format,  &libsvm_format,         &delimited_format};

} // namespace

Source::Source(const Communicator& comm, std::string path, TextOptions options,
               std::vector<std::string> more_paths)
    : comm_(comm), path_(std::move(path)), options_(std::move(options)),
      more_paths_(std::move(more_paths)) {
  format_ =
      *std::ranges::find_if(formats, [&](const Format* one) { return one->recognises(*this); });
}

Source::Source(const Communicator& comm, const Frame& frame)
    : comm_(comm), path_(frame.source),
      records_(std::make_unique<Records>(comm, open_frame(comm, frame))), format_(&frame_format) {}

const TextFile& Source::text() const {
  if (!text_)
    text_ = std::make_unique<const TextFile>(comm_, path_, options_, more_paths_);
  return *text_;
}

const Records& Source::records() const {
  if (!records_)
    records_ = format_->open_records(*this);
  return *records_;
}

Table read_labels(const Communicator& comm, const std::string& path, const TextOptions& options,
                  Missing missing) {
  const Source source(comm, path, options);
  Table table =
      source.format().read_table(source, {{.text = options, .missing = missing}, Contents::labels});
  if (table.labels.extent(1) == 0 && source.format().stores_encoding)
    throw Error(path + ": this file was converted as features; give the labels as they were");
  if (table.labels.extent(1) == 0) // a bare matrix
    table.labels = dense_features<double>(comm, table);
  return table;
}

} // namespace talus::io
