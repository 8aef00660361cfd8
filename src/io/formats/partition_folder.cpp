#include "io/formats/partition_folder.hpp"

#include "core/kokkos/host_threads.hpp"
#include "io/bytes/paths.hpp"
#include "io/bytes/shared_file.hpp"
#include "io/features/encoding.hpp"
#include "io/formats/npz.hpp"
#include "io/formats/source.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <map>

namespace talus::io {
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

/// `self` has this rank alone.
RowList read_dat(const Communicator& self, const std::string& path) {
  const TextFile file(self, path, {.delimiter = " ", .skip_lines = 0});
  const TableLayout layout = read_table_head(file).layout;
  std::vector<PieceList<double>> parts(host_threads());
  parse_in_parallel(self, file, file.start(), [&](int thread, LineReader& reader) {
    PieceList<double> values;
    for_each_record(reader, layout, [&](std::span<const std::string_view> fields) {
      for (const std::string_view field : fields)
        values.push_back(to_finite(field, layout.decimal));
    });
    parts[thread] = std::move(values);
  });
  RowList all;
  all.width = static_cast<std::int64_t>(layout.fields);
  for (PieceList<double>& values : parts) {
    all.rows += values.size() / all.width;
    all.values.append(std::move(values));
  }
  return all;
}

/// The reference cuts its rows into equal files and drops the remainder, but writes every label.
void label_partitions(const Communicator& comm, Table& data, const std::string& path,
                      const std::vector<std::int64_t>& file_rows) {
  const Table samples = read_labels(comm, path, {.header = false}, Missing::error);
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
  attach_labels(comm, data, samples);
}

/// An empty `labels` is none.
Table read_files(const Communicator& comm, const std::string& source,
                 const std::vector<std::string>& paths, const std::string& labels) {
  const Storage storage = paths[0].ends_with(".npz") ? Storage::sparse : Storage::doubles;
  const Communicator self(MPI_COMM_SELF);
  const Range own = comm.share(std::ssize(paths));
  std::vector<RowList> lists(1);
  RowList& all = lists[0];
  std::vector<std::int64_t> rows(paths.size());
  std::vector<std::int64_t> widths(paths.size());
  comm.agree([&] {
    for (std::int64_t file = own.begin; file < own.end; ++file) {
      RowList list =
          storage == Storage::sparse ? read_npz(paths[file]) : read_dat(self, paths[file]);
      widths[file] = list.width;
      rows[file] = list.rows;
      all.append_features(std::move(list));
    }
  });
  comm.sum_each(rows);
  comm.sum_each(widths);
  for (std::size_t file = 0; file < paths.size(); ++file)
    if (widths[file] != widths[0])
      throw Error(fmt::format("{}: there are {} columns, but {} has {}", paths[file], widths[file],
                              paths[0], widths[0]));
  Table data = join_rows(comm, source, std::move(lists), storage, 0);
  data.format = "partitions";
  data.layout =
      fmt::format("{} of {} rows",
                  paths.size() == 1 ? "a partition" : fmt::format("{} partitions", paths.size()),
                  storage == Storage::sparse ? "sparse" : "dense");
  data.encoding = std::make_shared<const Encoding>(Encoding{data.columns()});
  if (!labels.empty())
    label_partitions(comm, data, labels, rows);
  return data;
}

bool is_partition_folder(const Source& source) {
  return std::ranges::any_of(std::array{"1.dat", "1.npz", "label.dat"}, [&](const char* name) {
    return root_finds(source.comm(), fs::path(source.path()) / name);
  });
}

/// The training part. Ranks read whole files.
Table read_partitions(const Source& source, const TableOptions& /*options*/) {
  const Communicator& comm = source.comm();
  const std::string& folder = source.path();
  std::vector<std::string> paths;
  comm.agree([&] { paths = list_partitions(folder); });
  comm.require_same("the number of partitions in " + folder, std::to_string(paths.size()));
  return read_files(comm, folder, paths, fs::path(folder) / "label.dat");
}

} // namespace

const Format partitions_format{.description = "a folder of partitions",
                               .recognises = is_partition_folder,
                               .read_ratings = read_text_ratings, // of part files
                               .read_table = read_partitions};

std::optional<Table> read_test_partition(const Communicator& comm, const std::string& folder) {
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

} // namespace talus::io
