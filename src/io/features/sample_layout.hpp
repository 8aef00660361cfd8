#pragma once

#include "io/features/encoding.hpp"
#include "io/features/table.hpp"

// Which field of a table of samples is used for what. All of it is on this rank alone.
namespace talus::io {

/// How one file's rows map onto an encoding.
struct EncodedLayout {
  TableLayout table; ///< `chosen` holds the fields of the labels, if there are any
  /// For each column of the encoding, its field here. A label's element means nothing.
  std::vector<std::size_t> sources = {};
  /// For each field, once a census has settled them. Until then, plain numbers are expected.
  std::vector<ColumnType> types = {};
};

/// Whether the first line looks like a header, judged by itself.
bool looks_like_header(const TableHead& head);

/// Finds the header, the body and the weights, and passes over an index and the dropped columns.
/// `guess` is about the first plain line. NumPy writes its header as a comment above that.
TableLayout locate_header(const TableHead& head, bool guess, const DatasetOptions& options);

/// The fields that `SampleOptions::label_column` means.
std::vector<std::size_t> locate_labels(const TableLayout& layout, const std::string& columns);

/// Of a training file, or of a file of labels.
TableLayout sample_layout(const TableHead& head, const TableOptions& options);

/// A category like "# of items" must not make its line a comment, not even at the top.
void admit_comment_like_samples(const TableHead& head, TableLayout& layout);

/// Fills in the columns of `encoding`, given a kind for each field of a training file.
EncodedLayout choose_encoding(TableLayout table, const std::string& kinds, Encoding& encoding);

/// Lays out a later file: by name if both have headers, and otherwise by position.
EncodedLayout match_encoding(const TableHead& head, const TableOptions& options,
                             const Encoding& encoding);

} // namespace talus::io
