// The formats whose columns have names and types: delimited text, Parquet, and frames.
#include "io/bytes/paths.hpp"
#include "io/features/table_samples.hpp"
#include "io/formats/source.hpp"
#include "io/ratings/ratings_layout.hpp"
#include "io/ratings/table_ratings.hpp"
#include "io/text/text_stream.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::io {
namespace {

bool is_parquet(const Source& source) {
  std::int64_t found = 0;
  source.comm().on_root([&] {
    if (is_stream(source.path()))
      return;
    const std::string first = part_files({source.path()}).front();
    found =
        !is_stream(first) && !is_folder(first) && open_input(first).head(5) == "PAR1\x15" ? 1 : 0;
  });
  return source.comm().sum(found) > 0;
}

std::unique_ptr<Records> open_parquet_records(const Source& source) {
  const Communicator& comm = source.comm();
  std::vector<std::string> files = source.more_paths();
  files.insert(files.begin(), source.path());
  comm.on_root([&] { files = part_files(files); });
  files.resize(comm.sum(comm.is_root() ? std::ssize(files) : 0));
  for (std::string& file : files)
    comm.broadcast(file);
  return std::make_unique<Records>(comm, open_parquet(comm, source.path(), files));
}

std::unique_ptr<Records> open_text_records(const Source& source) {
  return std::make_unique<Records>(source.comm(), source.text());
}

std::unique_ptr<Records> open_no_records(const Source& /*source*/) {
  throw std::logic_error("the source of a frame comes with its records");
}

Table read_samples_of_table(const Source& source, const TableOptions& options) {
  return read_table_samples(source.records(), options);
}

RatingsData read_stored_ratings(const Source& source, const ReadOptions& options) {
  return read_table_ratings(source.records(), options);
}

bool table_suggests_ratings(const Source& source) {
  return suggests_ratings(source.records().head());
}

std::optional<std::string> find_item_lists(const Source& source) {
  const TextFile& file = source.text();
  std::optional<std::string> delimiter;
  source.comm().agree([&] {
    if (!file.options().header.value_or(false))
      delimiter = item_list_delimiter(file);
  });
  return delimiter;
}

bool text_suggests_ratings(const Source& source) {
  return find_item_lists(source) || table_suggests_ratings(source);
}

} // namespace

RatingsData read_text_ratings(const Source& source, const ReadOptions& options) {
  const auto delimiter = options.columns.empty() ? find_item_lists(source) : std::nullopt;
  if (!delimiter)
    return read_table_ratings(Records(source.comm(), source.text()), options);
  if (options.require_values && !options.allows_feedback)
    throw Error(
        fmt::format("{}: each line seems to hold a user and a list of items, with no ratings; "
                    "train on such pairs with `.method = als`, or see `.columns`",
                    source.path()));
  return read_item_lists(source.comm(), source.text(), *delimiter);
}

const Format parquet_format{.description = "Parquet",
                            .recognises = is_parquet,
                            .read_ratings = read_stored_ratings,
                            .read_table = read_samples_of_table,
                            .suggests_ratings = table_suggests_ratings,
                            .open_records = open_parquet_records,
                            .joins_files = true};

const Format frame_format{.description = "a table in memory",
                          .recognises = nullptr,
                          .read_ratings = read_stored_ratings,
                          .read_table = read_samples_of_table,
                          .open_records = open_no_records};

const Format delimited_format{.description = "delimited text",
                              .recognises = always,
                              .read_ratings = read_text_ratings,
                              .read_table = read_samples_of_table,
                              .suggests_ratings = text_suggests_ratings,
                              .open_records = open_text_records,
                              .joins_files = true};

} // namespace talus::io
