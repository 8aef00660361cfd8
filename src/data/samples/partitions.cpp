#include "comm/slices.hpp"
#include "core/files/paths.hpp"
#include "core/kokkos/host_threads.hpp"
#include "data/samples/labels.hpp"
#include "data/samples/readers.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/formats/npz.hpp"
#include "io/text/numbers.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <map>

namespace talus::data {

using namespace io;

namespace fs = std::filesystem;

namespace {

std::vector<std::string> list_partitions(const std::string& folder) {
  std::map<std::int64_t, fs::path> numbered;
  for (const fs::path& path : list_folder(folder)) {
    const auto number = to_integer(path.stem().string());
    if (!number || (path.extension() != ".dat" && path.extension() != ".npz"))
      continue;
    if (!numbered.empty() && numbered.begin()->second.extension() != path.extension())
      throw Error(
          fmt::format("{}: the folder has both .dat and .npz partitions; keep one kind", folder));
    if (*number < 1 || !numbered.emplace(*number, path).second)
      throw Error(fmt::format("{}: partitions are numbered from 1, each once", path.string()));
  }
  std::vector<std::string> paths;
  for (const auto& [number, path] : numbered) {
    if (number != std::ssize(paths) + 1)
      throw Error(fmt::format("{}: partition {} is missing, though there is {}", folder,
                              paths.size() + 1, path.filename().string()));
    paths.push_back(path);
  }
  if (paths.empty())
    throw Error(fmt::format("{}: expected a file, or a folder with 1.dat or 1.npz", folder));
  return paths;
}

/// Appends the rows of a file to `all`, and returns their width. `self` has this rank alone.
std::int64_t read_partition(const Communicator& self, const std::string& path, RowList& all) {
  if (path.ends_with(".npz")) {
    const SparseRows rows = rows_in(self, path, read_npz(path));
    for (std::int64_t row = 0; row < rows_of(rows); ++row, all.end_sparse_row())
      for (std::int64_t k = rows.offsets(row); k < rows.offsets(row + 1); ++k)
        all.add_entry(rows.indices(k), rows.values(k));
    return rows.columns;
  }
  const TextFile file(self, path, {.delimiter = " ", .header = false});
  const auto table = open_delimited(self, file, {});
  const std::int64_t width = std::ssize(table->columns);
  std::vector<PieceList<double>> parts(host_threads());
  table->read(std::vector(width, Use::number), [&](int thread, Rows& rows) {
    PieceList<double> values;
    while (rows.next())
      for (const std::string_view field : rows.texts())
        values.push_back(to_finite(field, table->decimal));
    parts[thread] = std::move(values);
  });
  for (PieceList<double>& values : parts) {
    all.rows += values.size() / width;
    all.values.append(std::move(values));
  }
  return width;
}

/// The reference cuts its rows into equal files and drops the remainder, but writes every label.
void label_partitions(const Communicator& comm, SampleTable& data, const std::string& path,
                      const std::vector<std::int64_t>& file_rows) {
  const SampleTable samples = read_labels(comm, path, {.header = false}, Missing::error);
  if (samples.labels.extent(1) != 1)
    throw Error(fmt::format("{}: expected one label on a line, but found {}", path,
                            samples.labels.extent(1)));
  const std::int64_t rows = comm.sum(data.rows());
  const std::int64_t surplus = comm.sum(static_cast<std::int64_t>(samples.labels.size())) - rows;
  const bool equal_files = std::ranges::min(file_rows) == std::ranges::max(file_rows);
  if (surplus < 0 || surplus >= (equal_files ? std::ssize(file_rows) : 1))
    throw Error(fmt::format("{}: there are {} labels for {} rows", path, rows + surplus, rows));
  if (surplus > 0)
    data.notes.push_back(fmt::format("{} has {} labels for {} rows, so the last {} are ignored; if "
                                     "its first line is a header, remove that",
                                     path, rows + surplus, rows, surplus));
  const std::int64_t first = comm.sum_before(data.rows());
  attach_labels(comm, take_rows(comm, samples, {first, first + data.rows()}), data);
}

/// An empty `labels` is none.
SampleTable read_files(const Communicator& comm, const std::string& source,
                       const std::vector<std::string>& paths, const std::string& labels) {
  const bool is_sparse = paths[0].ends_with(".npz");
  const Communicator self(MPI_COMM_SELF);
  const Range own = comm.share(std::ssize(paths));
  RowList all;
  std::vector<std::int64_t> rows(paths.size());
  std::vector<std::int64_t> widths(paths.size());
  comm.agree([&] {
    for (std::int64_t file = own.begin; file < own.end; ++file) {
      const std::int64_t before = all.rows;
      widths[file] = read_partition(self, paths[file], all);
      rows[file] = all.rows - before;
    }
  });
  comm.sum_each(rows);
  comm.sum_each(widths);
  for (std::size_t file = 0; file < paths.size(); ++file)
    if (widths[file] != widths[0])
      throw Error(fmt::format("{}: there are {} columns, but {} has {}", paths[file], widths[file],
                              paths[0], widths[0]));
  SampleTable data({}, source);
  comm.agree([&] {
    data.features = is_sparse ? Features(join_sparse({&all, 1}, widths[0]))
                              : Features(join_dense<double>({&all, 1}, widths[0]));
  });
  data.format = "partitions";
  data.layout =
      fmt::format("{} of {} rows",
                  paths.size() == 1 ? "a partition" : fmt::format("{} partitions", paths.size()),
                  is_sparse ? "sparse" : "dense");
  data.encoding = std::make_shared<const Encoding>(Encoding{data.columns()});
  if (!labels.empty())
    label_partitions(comm, data, labels, rows);
  return data;
}

} // namespace

SampleTable read_partitions(const Communicator& comm, const std::string& folder) {
  std::vector<std::string> paths;
  comm.agree([&] { paths = list_partitions(folder); });
  comm.require_same("the number of partitions in " + folder, std::to_string(paths.size()));
  return read_files(comm, folder, paths, fs::path(folder) / "label.dat");
}

std::optional<SampleTable> read_test_partition(const Communicator& comm,
                                               const std::string& folder) {
  const auto if_present = [&](const char* name) {
    const std::string file = fs::path(folder) / name;
    return root_finds(comm, file) ? file : std::string();
  };
  const std::string dense = if_present("test_data.dat");
  const std::string sparse = if_present("test_data.npz");
  if (!dense.empty() && !sparse.empty())
    throw Error(
        fmt::format("{}: the folder has both test_data.dat and test_data.npz; keep one", folder));
  const std::string file = dense + sparse;
  if (file.empty())
    return std::nullopt;
  return read_files(comm, file, {file}, if_present("label_test.dat"));
}

} // namespace talus::data
