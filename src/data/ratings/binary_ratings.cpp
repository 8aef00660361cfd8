#include <talus/core/error.hpp>
#include <talus/io/ratings.hpp>

#include "core/kokkos/host_threads.hpp"
#include "data/ids/id_tensors.hpp"
#include "data/ratings/readers.hpp"
#include "io/text/numbers.hpp"

#include <cmath>

namespace talus {

using namespace data;
using namespace io;

namespace {

constexpr FileFormat ratings_format{"ratings", 1};

template <class Value>
void write_entries(const Communicator& comm, const Destination& destination,
                   const RatingsData& data) {
  std::vector<Index> rows;
  std::vector<Index> columns;
  std::vector<Value> values;
  comm.agree([&] {
    data.entries.for_each([&](const Entry& entry) {
      rows.push_back(data.rows.index_of_slot[entry.row]);
      columns.push_back(data.columns.index_of_slot[entry.column]);
      if (data.has_values)
        values.push_back(static_cast<Value>(entry.value));
    });
  });
  const std::int64_t total = data.statistics.count;
  const std::int64_t first = comm.sum_before(std::ssize(rows));
  std::vector parts{tensor_part<Index>("rows", {total}, first, rows),
                    tensor_part<Index>("columns", {total}, first, columns),
                    tensor_part<Value>("values", {data.has_values ? total : 0},
                                       data.has_values ? first : 0, values)};
  Metadata metadata{{"rows", std::to_string(data.rows.ids.count())},
                    {"columns", std::to_string(data.columns.ids.count())}};
  // Numbered ids need no names, of which there may be billions.
  std::array<std::optional<IdTensors>, 2> names;
  for (auto* tensors = names.data();
       const auto& [side, ids] :
       {std::pair{"row", &data.rows.ids}, std::pair{"column", &data.columns.ids}}) {
    if (const auto number = ids->first_number())
      metadata[std::string(side) + "s_numbered_from"] = std::to_string(*number);
    else
      tensors++->emplace(comm, *ids, side).add_to(parts, metadata);
  }
  write_tensor_file(comm, destination, ratings_format, parts, metadata);
}

template <class Value>
void read_piece(const TensorFile& file, const RatingsData& data, std::int64_t total,
                std::int64_t first, std::span<Entry> entries) {
  constexpr std::size_t chunk = 1 << 14;
  std::vector<Index> rows(chunk);
  std::vector<Index> columns(chunk);
  std::vector<Value> values(chunk);
  for (; !entries.empty(); first += chunk) {
    const std::size_t count = std::min(chunk, entries.size());
    file.read("rows", {total}, first, std::span(rows).first(count));
    file.read("columns", {total}, first, std::span(columns).first(count));
    if (data.has_values)
      file.read("values", {total}, first, std::span(values).first(count));
    bool valid = true;
    for (std::size_t i = 0; i < count; ++i) {
      entries[i] = {rows[i], columns[i], values[i]};
      valid &= rows[i] < data.rows.ids.count() && columns[i] < data.columns.ids.count() &&
               std::isfinite(values[i]);
    }
    if (!valid)
      file.fail_as_damaged("an entry is out of range");
    entries = entries.subspan(count);
  }
}

} // namespace

void data::write_binary(const Communicator& comm, const Destination& destination,
                        const RatingsData& data) {
  std::int64_t inexact = 0;
  data.entries.for_each([&](const Entry& entry) {
    inexact += static_cast<float>(entry.value) != entry.value ? 1 : 0;
  });
  (comm.sum(inexact) == 0 ? write_entries<float> : write_entries<double>)(comm, destination, data);
}

RatingsData data::read_binary_ratings(const Communicator& comm, const std::string& path) {
  constexpr std::int64_t piece_length = 1 << 19;
  const TensorFile file(comm, path, ratings_format);
  RatingsData data;
  data.format = "binary";
  data.layout = "written by talus convert";
  comm.agree([&] {
    const auto ids_of = [&](const std::string& side) {
      const std::int64_t count = to_integer(Metadata(file.metadata())[side + "s"]).value_or(-1);
      if (count < 0 || count > most_indices)
        file.fail_as_damaged("its size is out of range");
      return read_ids(comm, file, side, count);
    };
    data.rows.ids = ids_of("row");
    data.columns.ids = ids_of("column");
    const std::int64_t total = file.info("rows").elements();
    const Range own = comm.share(total);
    data.has_values = file.info("values").elements() == total;
    data.entries = EntryList(static_cast<int>(divide_up(own.size(), piece_length)));
    const auto read =
        file.info("values").dtype == dtype_of<float>() ? read_piece<float> : read_piece<double>;
    run_on_host("talus::data::read_entries", data.entries.pieces(), [&](int piece) {
      const std::int64_t first = own.begin + piece * piece_length;
      data.entries.allocate_piece(piece, std::min(piece_length, own.end - first));
      read(file, data, total, first, data.entries.piece(piece));
    });
    make_slots(data);
  });
  return data;
}

} // namespace talus
