#include "mf/solvers/factor_share.hpp"

#include "comm/exchange.hpp"
#include "comm/slices.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "mf/kernels/start_point.hpp"

#include <fmt/format.h>

namespace talus::mf {

template <class Scalar>
FactorShare<Scalar>::FactorShare(const Context& context, const Grid& grid, Side side,
                                 RowLayout layout, Scalar* records)
    : FactorShare(context, grid, side, layout, std::vector<Resident>()) {
  const Range own = grid.blocks_of(context.rank());
  for (auto block = static_cast<int>(own.begin); block < own.end; ++block) {
    const std::int64_t first = partition_.start(block) - partition_.start(own.begin);
    blocks_.push_back({block, {records + first * layout.width, partition_.size(block) + 1}});
  }
}

template <class Scalar>
std::vector<io::Index> FactorShare<Scalar>::indices_of(int block, Range records) const {
  std::vector<io::Index> indices(records.size());
  for (std::int64_t i = 0; i < records.size(); ++i)
    indices[i] = partition_.index_of(block, records.begin + i);
  return indices;
}

template <class Scalar>
void FactorShare<Scalar>::initialize(const Options& options) const {
  const std::int64_t most = communicator_of(context_).max(std::ssize(blocks_));
  for (std::int64_t n = 0; n < most; ++n) {
    const bool any = n < std::ssize(blocks_);
    const auto indices = any ? indices_of(blocks_[n].block, {0, blocks_[n].records.count - 1})
                             : std::vector<io::Index>();
    const auto entries = partition_.entries_of(communicator_of(context_), indices);
    if (any)
      set_start_point(context_.space(), blocks_[n].records, layout_, indices, entries, side_,
                      options);
  }
}

/// Calls `visit(indices, records)` on host copies of bounded pieces, equally often on all ranks.
template <class Scalar>
template <class Visit>
void FactorShare<Scalar>::visit_on_host(bool write_back, Visit visit) const {
  const std::int64_t piece = divide_up(std::int64_t{1} << 16, layout_.width);
  const auto buffer = allocate<HostVector<Scalar>>("talus::mf::piece", piece * layout_.width);
  std::int64_t pieces = 0;
  for (const Resident& block : blocks_)
    pieces += divide_up(block.records.count - 1, piece);
  const std::int64_t most_pieces = communicator_of(context_).max(pieces);

  for (const auto& [block, records] : blocks_)
    for (std::int64_t first = 0; first < records.count - 1; first += piece) {
      const Range range{first, std::min(first + piece, records.count - 1)};
      const Vector<Scalar> device(records.data + first * layout_.width,
                                  range.size() * layout_.width);
      const HostVector<Scalar> host(buffer.data(), device.size());
      copy_and_wait(context_.space(), host, device);
      visit(indices_of(block, range), host.data());
      if (write_back)
        copy_and_wait(context_.space(), device, host);
    }
  for (; pieces < most_pieces; ++pieces)
    visit(std::vector<io::Index>(), buffer.data());
}

/// Calls `accept(i, record)` for the i-th index of this rank's even share, on any thread.
template <class Scalar>
template <class Accept>
void FactorShare<Scalar>::collect(Accept accept) const {
  const Communicator& comm = communicator_of(context_);
  const std::int64_t total = partition_.indices();
  const std::int64_t first = comm.share(total).begin;
  const int width = layout_.width;
  if (host_backend && comm.size() == 1) {
    run_on_host("talus::mf::collect", static_cast<int>(blocks_.size()), [&](int n) {
      const auto& [block, records] = blocks_[n];
      for (std::int64_t i = 0; i < records.count - 1; ++i)
        accept(partition_.index_of(block, i), records.data + i * width);
    });
    return;
  }
  visit_on_host(false, [&](const std::vector<io::Index>& indices, const Scalar* records) {
    comm::deliver<Scalar>(
        comm, indices, width, [&](io::Index index) { return comm.owner(total, index); },
        [&](std::int64_t i, Scalar* record) { std::copy_n(records + i * width, width, record); },
        [&](io::Index index, const Scalar* record) { accept(index - first, record); });
  });
}

template <class Scalar>
SideParameters<Scalar> FactorShare<Scalar>::parameters() const {
  const Communicator& comm = communicator_of(context_);
  const std::int64_t count = comm.share(partition_.indices()).size();
  SideParameters<Scalar> result;
  comm.agree([&] {
    result = {allocate<HostMatrix<Scalar>>("talus::mf::vectors", count, layout_.rank),
              allocate<HostVector<Scalar>>("talus::mf::biases", count)};
  });
  collect([&](std::int64_t i, const Scalar* record) {
    std::copy_n(record, layout_.rank, &result.vectors(i, 0));
    result.biases(i) = record[layout_.bias];
  });
  return result;
}

/// Where the values of `extent` are in a record.
template <class Scalar>
std::vector<int> FactorShare<Scalar>::fields_of(Solver::Extent extent) const {
  std::vector<int> fields;
  const auto add = [&](int first, int count) {
    for (int field = first; field < first + count; ++field)
      fields.push_back(field);
  };
  add(0, layout_.rank);
  if (extent == Solver::Extent::everything) {
    add(layout_.padded_rank, layout_.bias > layout_.padded_rank ? layout_.rank : 0);
    add(layout_.bias, RowScalars<Scalar>::trained);
  }
  return fields;
}

template <class Scalar>
MatrixSlice FactorShare<Scalar>::everything() const {
  const std::int64_t total = partition_.indices();
  const Range own = communicator_of(context_).share(total);
  const std::vector<int> fields = fields_of(Solver::Extent::everything);
  const auto values = allocate<HostMatrix<double>>("talus::mf::state", own.size(), fields.size());
  collect([&](std::int64_t i, const Scalar* record) {
    for (std::size_t f = 0; f < fields.size(); ++f)
      values(i, f) = record[fields[f]];
  });
  return {total, own.begin, values};
}

template <class Scalar>
void FactorShare<Scalar>::assign(Solver::Extent extent, const MatrixSlice& slice) const {
  const Communicator& comm = communicator_of(context_);
  comm::require_consecutive(comm, slice);
  const std::vector<int> fields = fields_of(extent);
  if (slice.total_rows != partition_.indices() || slice.values.extent(1) != fields.size())
    throw Error(fmt::format("expected {} values for each of {} {}, but got {} for each of {}",
                            fields.size(), partition_.indices(),
                            side_ == Side::rows ? "rows" : "columns", slice.values.extent(1),
                            slice.total_rows));
  const auto first_rows = comm.allgather(slice.first_row);
  visit_on_host(true, [&](const std::vector<io::Index>& indices, Scalar* records) {
    comm::fetch<double>(
        comm, indices, fields.size(),
        [&](io::Index index) { return interval_of(first_rows, index); },
        [&](io::Index index, double* values) {
          std::copy_n(&slice.values(index - slice.first_row, 0), fields.size(), values);
        },
        [&](std::int64_t i, const double* values) {
          for (std::size_t f = 0; f < fields.size(); ++f)
            records[i * layout_.width + fields[f]] = static_cast<Scalar>(values[f]);
        });
  });
}

template class FactorShare<float>;
template class FactorShare<double>;

} // namespace talus::mf
