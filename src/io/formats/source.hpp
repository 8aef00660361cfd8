#pragma once

#include "io/formats/row_list.hpp"
#include "io/formats/table.hpp"
#include "io/text/text_file.hpp"

namespace talus::io {

enum class Format : std::uint8_t {
  tensors, ///< a file of Talus's own
  partitions,
  array,
  libsvm,
  // These hold a SparseMatrix.
  scipy,
  matrix_market,
  // These hold a Table.
  parquet,
  frame,
  delimited,
};

/// A path, opened and recognised once, since a pipe can be looked at only once. All that is not an
/// accessor is collective.
class Source {
public:
  Source(const Communicator& comm, const std::string& path, TextOptions options,
         const std::vector<std::string>& more_paths = {}, HeaderHints hints = {});

  /// The `frame` must outlive this object.
  Source(const Communicator& comm, const Frame& frame)
      : comm_(comm), paths_{frame.source}, table_(open_frame(comm, frame)), format_(Format::frame) {
  }

  const Communicator& comm() const { return comm_; }
  const std::string& path() const { return paths_[0]; }
  Format format() const { return format_; }
  /// For messages, after "this is".
  const char* description() const;

  bool has_table() const { return format_ >= Format::parquet; }
  bool has_matrix() const { return format_ == Format::scipy || format_ == Format::matrix_market; }

  const TextFile& text() const;
  /// Text of any format can be tried as one.
  const Table& table() const;
  SparseMatrix matrix() const;

private:
  const Communicator& comm_;
  std::vector<std::string> paths_;
  TextOptions options_;
  HeaderHints hints_;
  mutable std::unique_ptr<const TextFile> text_;
  mutable std::unique_ptr<const Table> table_;
  Format format_ = Format::delimited;
};

/// What a tensor file of Talus's says that it is, as in "ratings". Otherwise empty. Collective.
std::string tensor_format_of(const Communicator& comm, const std::string& path);

} // namespace talus::io
