#include "io/bytes/paths.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/formats/npz.hpp"
#include "io/formats/source.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::io {
namespace {

bool is_scipy_file(const Source& source) {
  const std::string& path = source.path();
  std::int64_t found = 0;
  source.comm().on_root([&] {
    if (is_stream(path) || is_folder(path) || open_input(path).head(4) != "PK\x03\x04")
      return;
    const ZipContents contents = zip_contents(path);
    if (contents == ZipContents::arrays)
      throw Error(fmt::format(
          "{}: the file is a NumPy archive of several arrays; write each with numpy.save, "
          "or a sparse matrix with scipy.sparse.save_npz",
          path));
    found = contents == ZipContents::sparse_matrix || path.ends_with(".npz") ? 1 : 0;
  });
  return source.comm().sum(found) > 0;
}

/// A zip archive cannot be entered in the middle, so each rank unpacks what precedes its entries.
RatingsData read_scipy_matrix(const Source& source, const ReadOptions& options) {
  const Communicator& comm = source.comm();
  open_on_all_ranks(comm, source.path(), source.path());
  SparseEntries matrix;
  comm.agree([&] { matrix = read_npz_entries(source.path(), comm.rank(), comm.size()); });
  RatingsData data;
  data.format = "scipy";
  data.layout = fmt::format("SciPy's {} matrix, with ids from 0", matrix.format);
  data.entries = std::move(matrix.entries);
  const std::int64_t stored = data.entries.size();
  data.entries.keep_if([](const Entry& entry) { return !std::isnan(entry.value); });
  data.unrated = comm.sum(stored - data.entries.size());
  if (data.unrated > 0 && options.missing == Missing::error)
    throw Error(fmt::format("{}: {} values are NaN", source.path(), data.unrated));
  if (data.unrated > 0)
    data.notes.push_back(fmt::format("{}: entries with a missing value are skipped: {}",
                                     source.path(), data.unrated));
  number_axes(data, matrix.rows, matrix.columns, 0);
  return data;
}

Table read_scipy_rows(const Source& source, const TableOptions& /*options*/) {
  return rows_as_samples(source, read_scipy_matrix(source, {.missing = Missing::error}));
}

} // namespace

const Format scipy_format{.description = "a sparse matrix of SciPy's",
                          .recognises = is_scipy_file,
                          .read_ratings = read_scipy_matrix,
                          .read_table = read_scipy_rows,
                          .suggests_ratings = always};

} // namespace talus::io
