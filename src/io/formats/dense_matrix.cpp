#include "io/formats/dense_matrix.hpp"

#include "comm/exchange.hpp"
#include "comm/slices.hpp"
#include "io/formats/array_format.hpp"
#include "io/formats/matrix_market.hpp"
#include "io/output/text_output.hpp"

#include <talus/core/error.hpp>
#include <talus/io/ratings.hpp>

#include <fmt/format.h>

namespace talus::io {

MatrixSlice read_dense_matrix(const Context& context, const std::string& path, Stored stored) {
  const Communicator& comm = communicator_of(context);
  const SparseMatrix matrix = read_matrix_market(comm, TextFile(comm, path));
  if (!matrix.description.starts_with("array"))
    throw Error(fmt::format("{}: expected a Matrix Market array", path));
  const bool transposed = stored == Stored::transposed;
  const std::int64_t rows = transposed ? matrix.columns : matrix.rows;
  const std::int64_t columns = transposed ? matrix.rows : matrix.columns;
  std::vector<Entry> entries;
  matrix.entries.for_each([&](const Entry& entry) {
    entries.push_back(transposed ? Entry{entry.column, entry.row, entry.value} : entry);
  });
  const Range own = comm.share(rows);
  const HostMatrix<double> values("talus::io::dense_matrix", own.size(), columns);
  comm::deliver(
      comm, entries, [&](const Entry& entry) { return comm.owner(rows, entry.row); },
      [&](const Entry& entry) { values(entry.row - own.begin, entry.column) = entry.value; });
  return {rows, own.begin, values};
}

void write_dense_matrix(const Context& context, const Destination& destination,
                        const MatrixSlice& matrix, Stored stored) {
  const Communicator& comm = communicator_of(context);
  const auto own_rows = static_cast<std::int64_t>(matrix.values.extent(0));
  const auto columns = static_cast<std::int64_t>(matrix.values.extent(1));
  comm::require_consecutive(comm, matrix);

  TextOutput output(comm, destination);
  const bool transposed = stored == Stored::transposed;
  output.append(fmt::format("%%MatrixMarket matrix array real general\n{} {}\n",
                            transposed ? columns : matrix.total_rows,
                            transposed ? matrix.total_rows : columns));
  const auto append = [&](std::int64_t count, std::int64_t first, std::int64_t stride) {
    output.append_items(count, [&](std::int64_t i, std::string& text) {
      text += fmt::format("{}\n", matrix.values.data()[first + i * stride]);
    });
  };
  if (transposed)
    append(own_rows * columns, 0, 1);
  else
    for (std::int64_t column = 0; column < columns; ++column)
      append(own_rows, column, columns);
  output.commit();
}

void write_npy(const Context& context, const Destination& destination, const MatrixSlice& matrix) {
  const Communicator& comm = communicator_of(context);
  const std::size_t width = matrix.values.extent(1);
  comm::require_consecutive(comm, matrix);
  TextOutput output(comm, destination);
  output.append(npy_header("<f8", fmt::format("({}, {})", matrix.total_rows, width)));
  output.append_items(
      static_cast<std::int64_t>(matrix.values.extent(0)), [&](std::int64_t i, std::string& bytes) {
        bytes.append(reinterpret_cast<const char*>(matrix.values.data() + i * width),
                     width * sizeof(double));
      });
  output.commit();
}

} // namespace talus::io
