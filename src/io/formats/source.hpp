#pragma once

#include "io/columns/records.hpp"
#include "io/features/table.hpp"
#include "io/ratings/ratings_data.hpp"
#include "io/text/text_file.hpp"

#include <talus/io/inspect.hpp>

namespace talus::io {

class Source;

/// A kind of file. Its functions are collective, and give each rank a consecutive part of the file.
struct Format {
  const char* description; ///< for messages, after "this is"
  /// Asked only if no format before it in the table has said yes.
  bool (*recognises)(const Source&);
  /// Null if it never holds ratings.
  RatingsData (*read_ratings)(const Source&, const ReadOptions&);
  Table (*read_table)(const Source&, const TableOptions&);
  /// Whether a file is taken for ratings when the user does not say. Null for never.
  bool (*suggests_ratings)(const Source&) = nullptr;
  /// Null unless it is a table, among whose columns the options can choose.
  std::unique_ptr<Records> (*open_records)(const Source&) = nullptr;
  /// Whether it reads the samples of `Source::more_paths` too.
  bool joins_files = false;
  /// Whether its samples come with the encoding that they were made by.
  bool stores_encoding = false;

  bool has_columns() const { return open_records != nullptr; }
};

inline bool always(const Source& /*source*/) {
  return true;
}

// source.cpp has the order in which they are tried. Define one from named functions: under SYCL,
// icpx gives lambdas outside functions the same symbol, and calls one for the other.
extern const Format binary_ratings_format, binary_samples_format, partitions_format, parquet_format,
    scipy_format, array_format, matrix_market_format, libsvm_format, delimited_format, frame_format;

/// A path, opened and recognised once, since a pipe can be looked at only once.
class Source {
public:
  /// Collective.
  Source(const Communicator& comm, std::string path, TextOptions options,
         std::vector<std::string> more_paths = {});
  /// A table in memory, which must outlive this object. Collective.
  Source(const Communicator& comm, const Frame& frame);

  const Communicator& comm() const { return comm_; }
  const std::string& path() const { return path_; }
  const std::vector<std::string>& more_paths() const { return more_paths_; }
  const Format& format() const { return *format_; }
  /// The first call opens it as text, and is collective.
  const TextFile& text() const;
  bool is_text() const { return text_ != nullptr; }
  /// For a format that has columns. The first call is collective.
  const Records& records() const;

private:
  const Communicator& comm_;
  std::string path_;
  TextOptions options_;
  std::vector<std::string> more_paths_;
  mutable std::unique_ptr<const TextFile> text_;
  mutable std::unique_ptr<const Records> records_;
  const Format* format_ = nullptr;
};

/// Reads a file of labels in any format. All of its columns are labels. Collective.
Table read_labels(const Communicator& comm, const std::string& path, const TextOptions& options,
                  Missing missing);

/// Reads any text as ratings. Collective.
RatingsData read_text_ratings(const Source& source, const ReadOptions& options);

/// Makes a sample without a label of each row of a sparse `matrix`. Collective.
Table rows_as_samples(const Source& source, const RatingsData& matrix);

/// Asks about the head of the text, of which each rank has a copy. Collective.
template <bool (*Question)(const TextFile&)>
bool has_text_that(const Source& source) {
  const TextFile& file = source.text();
  bool answer = false;
  source.comm().agree([&] { answer = Question(file); });
  return answer;
}

} // namespace talus::io
