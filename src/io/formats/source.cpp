#include "io/formats/source.hpp"

#include "io/bytes/gzip_stream.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/formats/array_format.hpp"
#include "io/formats/libsvm.hpp"
#include "io/formats/matrix_market.hpp"
#include "io/formats/npz.hpp"
#include "io/tensors/tensor_file.hpp"

namespace talus::io {
namespace {

/// Any text counts as delimited here. On this rank alone.
Format binary_format_at(const std::string& path) {
  for (const char* name : {"/1.dat", "/1.npz", "/label.dat"})
    if (is_present(path + name))
      return Format::partitions;
  const std::string first = parts_of({path})[0].path;
  if (is_stream(first))
    return Format::delimited;
  const Descriptor file = open_input(first);
  if (file.head(5) == "PAR1\x15")
    return Format::parquet;
  if (first != path)
    return Format::delimited;
  if (!format_named_in(file).empty())
    return Format::tensors;
  if (file.head(4) == "PK\x03\x04") {
    const ZipContents contents = zip_contents(path);
    if (contents == ZipContents::arrays)
      throw Error(path + ": the file is a NumPy archive of several arrays; write each with "
                         "numpy.save, or a sparse matrix with scipy.sparse.save_npz");
    if (contents == ZipContents::sparse_matrix || path.ends_with(".npz"))
      return Format::scipy;
  }
  GzipStream stream(path);
  return starts_as_array(stream) ? Format::array : Format::delimited;
}

} // namespace

Source::Source(const Communicator& comm, const std::string& path, TextOptions options,
               const std::vector<std::string>& more_paths, HeaderHints hints)
    : comm_(comm), paths_(more_paths), options_(std::move(options)), hints_(std::move(hints)) {
  paths_.insert(paths_.begin(), path);
  std::int64_t found = 0;
  comm.on_root([&] { found = static_cast<std::int64_t>(binary_format_at(path)); });
  format_ = static_cast<Format>(comm.sum(found));
  if (format_ == Format::array || format_ == Format::scipy) // each rank will read its own part
    open_on_all_ranks(comm, path, path);
  if (format_ != Format::delimited)
    return;
  const TextFile& file = text();
  comm.agree([&] {
    if (is_matrix_market(file))
      format_ = Format::matrix_market;
    else if (is_libsvm(file))
      format_ = Format::libsvm;
  });
}

const char* Source::description() const {
  constexpr std::array descriptions{"a binary file",
                                    "a folder of partitions",
                                    "an IDX or NumPy array",
                                    "LIBSVM (if not, give `.delimiter`)",
                                    "a sparse matrix of SciPy's",
                                    "Matrix Market",
                                    "Parquet",
                                    "a table in memory",
                                    "delimited text"};
  return descriptions.at(static_cast<std::size_t>(format_));
}

const TextFile& Source::text() const {
  if (!text_)
    text_ = std::make_unique<const TextFile>(comm_, path(), options_,
                                             std::vector(paths_.begin() + 1, paths_.end()));
  return *text_;
}

const Table& Source::table() const {
  if (!table_ && format_ == Format::parquet) {
    std::vector<Part> parts;
    comm_.on_root([&] { parts = parts_of(paths_); });
    parts.resize(comm_.sum(std::ssize(parts)));
    for (Part& part : parts) {
      comm_.broadcast(part.path);
      comm_.broadcast(part.folders);
    }
    table_ = open_parquet(comm_, path(), parts);
  }
  if (!table_)
    table_ = open_delimited(comm_, text(), hints_);
  return *table_;
}

SparseMatrix Source::matrix() const {
  if (format_ == Format::matrix_market)
    return read_matrix_market(comm_, text());
  SparseMatrix matrix;
  comm_.agree([&] { matrix = read_npz(path(), comm_.rank(), comm_.size()); });
  return matrix;
}

std::string tensor_format_of(const Communicator& comm, const std::string& path) {
  std::string format;
  comm.on_root([&] {
    if (!is_stream(path) && !is_folder(path))
      format = format_named_in(open_input(path));
  });
  comm.broadcast(format);
  return format;
}

} // namespace talus::io
