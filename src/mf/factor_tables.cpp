#include "mf/factor_tables.hpp"

#include "comm/exchange.hpp"
#include "comm/slices.hpp"
#include "core/allocate.hpp"
#include "mf/start_point.hpp"

#include <fmt/core.h>

namespace talus::detail {

template <class Scalar>
FactorTables<Scalar>::FactorTables(const Context& context, const Grid& grid, RowLayout layout,
                                   SweepOptions ring)
    : context_(context), grid_(grid), layout_(layout), columns_(context, grid, layout.width, ring) {
  const Range own = grid.blocks_of(context.rank());
  rows_ = allocate<Matrix<Scalar>>(
      "talus::mf::rows", grid.rows.start(own.end) - grid.rows.start(own.begin), layout.width);
}

template <class Scalar>
const Partition& FactorTables<Scalar>::partition(mf::Side side) const {
  return side == mf::Side::rows ? grid_.rows : grid_.columns;
}

template <class Scalar>
auto FactorTables<Scalar>::resident(mf::Side side) const -> std::vector<Resident> {
  const Range own = grid_.blocks_of(context_.rank());
  std::vector<Resident> blocks;
  for (int offset = 0; offset < own.size(); ++offset) {
    const auto block = static_cast<int>(own.begin + offset);
    const std::int64_t first = grid_.rows.start(block) - grid_.rows.start(own.begin);
    if (side == mf::Side::rows)
      blocks.push_back({block, {rows() + first * layout_.width, grid_.rows.size(block) + 1}});
    else
      blocks.push_back({columns_.block(offset), columns_.records(offset)});
  }
  return blocks;
}

template <class Scalar>
std::vector<Index> FactorTables<Scalar>::indices_of(mf::Side side, int block, Range records) const {
  std::vector<Index> indices(records.size());
  for (std::int64_t i = 0; i < records.size(); ++i)
    indices[i] = partition(side).index_of(block, records.begin + i);
  return indices;
}

template <class Scalar>
void FactorTables<Scalar>::initialize(mf::Side side, const mf::Options& options) {
  const auto blocks = resident(side);
  for (std::int64_t n = 0; n < grid_.blocks_of(0).size(); ++n) { // rank 0 has the most
    const bool any = n < std::ssize(blocks);
    const auto indices = any ? indices_of(side, blocks[n].block, {0, blocks[n].records.count - 1})
                             : std::vector<Index>();
    const auto entries = partition(side).entries_of(communicator_of(context_), indices);
    if (any)
      set_start_point(context_.space(), blocks[n].records, layout_, indices, entries, side,
                      options);
  }
}

/// Calls `visit(indices, records)` on host copies of bounded pieces, equally often on all ranks.
template <class Scalar>
template <class Visit>
void FactorTables<Scalar>::visit_on_host(mf::Side side, bool write_back, Visit visit) const {
  const std::int64_t piece = divide_up(std::int64_t{1} << 16, layout_.width);
  const auto buffer = allocate<HostVector<Scalar>>("talus::mf::piece", piece * layout_.width);
  std::int64_t pieces = 0;
  const auto blocks = resident(side);
  for (const Resident& block : blocks)
    pieces += divide_up(block.records.count - 1, piece);
  const std::int64_t most_pieces = communicator_of(context_).max(pieces);

  for (const auto& [block, records] : blocks)
    for (std::int64_t first = 0; first < records.count - 1; first += piece) {
      const Range range{first, std::min(first + piece, records.count - 1)};
      const Vector<Scalar> device(records.data + first * layout_.width,
                                  range.size() * layout_.width);
      const HostVector<Scalar> host(buffer.data(), device.size());
      Kokkos::deep_copy(host, device);
      visit(indices_of(side, block, range), host.data());
      if (write_back)
        Kokkos::deep_copy(device, host);
    }
  for (; pieces < most_pieces; ++pieces)
    visit(std::vector<Index>(), buffer.data());
}

/// Calls `accept(i, record)` for the i-th index of this rank's even share.
template <class Scalar>
template <class Accept>
void FactorTables<Scalar>::collect(mf::Side side, Accept accept) const {
  const Communicator& comm = communicator_of(context_);
  const std::int64_t total = partition(side).indices();
  const std::int64_t first = comm.share(total).begin;
  const int width = layout_.width;
  visit_on_host(side, false, [&](const std::vector<Index>& indices, const Scalar* records) {
    deliver<Scalar>(
        comm, indices, width, [&](Index index) { return comm.owner(total, index); },
        [&](std::int64_t i, Scalar* record) { std::copy_n(records + i * width, width, record); },
        [&](Index index, const Scalar* record) { accept(index - first, record); });
  });
}

template <class Scalar>
SideParameters<Scalar> FactorTables<Scalar>::parameters(mf::Side side) const {
  const Communicator& comm = communicator_of(context_);
  const std::int64_t count = comm.share(partition(side).indices()).size();
  SideParameters<Scalar> result;
  comm.agree([&] {
    result = {allocate<HostMatrix<Scalar>>("talus::mf::vectors", count, layout_.rank),
              allocate<HostVector<Scalar>>("talus::mf::biases", count)};
  });
  collect(side, [&](std::int64_t i, const Scalar* record) {
    std::copy_n(record, layout_.rank, &result.vectors(i, 0));
    result.biases(i) = record[layout_.bias];
  });
  return result;
}

/// Where the values of `extent` are in a record.
template <class Scalar>
std::vector<int> FactorTables<Scalar>::fields_of(Engine::Extent extent) const {
  std::vector<int> fields;
  const auto add = [&](int first, int count) {
    for (int field = first; field < first + count; ++field)
      fields.push_back(field);
  };
  add(0, layout_.rank);
  if (extent == Engine::Extent::everything) {
    add(layout_.padded_rank, layout_.bias > layout_.padded_rank ? layout_.rank : 0);
    add(layout_.bias, RowScalars<Scalar>::trained);
  }
  return fields;
}

template <class Scalar>
MatrixSlice FactorTables<Scalar>::everything(mf::Side side) const {
  const std::int64_t total = partition(side).indices();
  const Range own = communicator_of(context_).share(total);
  const std::vector<int> fields = fields_of(Engine::Extent::everything);
  const auto values = allocate<HostMatrix<double>>("talus::mf::state", own.size(), fields.size());
  collect(side, [&](std::int64_t i, const Scalar* record) {
    for (std::size_t f = 0; f < fields.size(); ++f)
      values(i, f) = record[fields[f]];
  });
  return {total, own.begin, values};
}

template <class Scalar>
void FactorTables<Scalar>::assign(mf::Side side, Engine::Extent extent, const MatrixSlice& slice) {
  const Communicator& comm = communicator_of(context_);
  require_consecutive(comm, slice);
  const std::vector<int> fields = fields_of(extent);
  if (slice.total_rows != partition(side).indices() || slice.values.extent(1) != fields.size())
    throw Error(fmt::format("expected {} values for each of {} {}, but got {} for each of {}",
                            fields.size(), partition(side).indices(),
                            side == mf::Side::rows ? "rows" : "columns", slice.values.extent(1),
                            slice.total_rows));
  const auto first_rows = comm.allgather(slice.first_row);
  visit_on_host(side, true, [&](const std::vector<Index>& indices, Scalar* records) {
    fetch<double>(
        comm, indices, fields.size(), [&](Index index) { return interval_of(first_rows, index); },
        [&](Index index, double* values) {
          std::copy_n(&slice.values(index - slice.first_row, 0), fields.size(), values);
        },
        [&](std::int64_t i, const double* values) {
          for (std::size_t f = 0; f < fields.size(); ++f)
            records[i * layout_.width + fields[f]] = static_cast<Scalar>(values[f]);
        });
  });
}

template class FactorTables<float>;
template class FactorTables<double>;

} // namespace talus::detail
