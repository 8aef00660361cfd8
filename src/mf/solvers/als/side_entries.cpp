#include "mf/solvers/als/side_entries.hpp"

#include "comm/message_buffer.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/util/timer.hpp"
#include "machine/memory.hpp"

#include <numeric>
#include <unordered_set>

namespace talus::mf {
namespace {

/// Returns where each of the `own` rows starts in `sorted`, and then its length.
std::vector<std::int64_t> group_by_row(io::EntryList entries, Range own, io::Entry* sorted) {
  std::vector<std::int64_t> starts(own.size() + 2);
  entries.for_each([&](const io::Entry& entry) { ++starts[entry.row - own.begin + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int piece = 0; piece < entries.pieces(); ++piece) {
    for (const io::Entry& entry : entries.copy_piece(piece))
      sorted[starts[entry.row - own.begin + 1]++] = entry;
    entries.free_piece(piece);
  }
  starts.pop_back();
  return starts;
}

} // namespace

void BlockShare::complete_copy(std::span<std::byte> copy) const {
  const std::size_t record_bytes = copy.size() / records();
  const auto place_of = [&](int rank) {
    const Range part = of(rank);
    return copy.subspan(place_in_copy(part.begin) * record_bytes, part.size() * record_bytes);
  };
  comm::share_with_all(*comm_, place_of(comm_->rank()), place_of);
}

template <class Scalar>
HostRows<Scalar> HostRows<Scalar>::of(io::EntryList entries, Range rows, const Prepare& prepare) {
  std::vector<std::int64_t> starts(rows.size() + 1);
  const auto sorted = allocate<HostVector<io::Entry>>("talus::mf::entries", entries.size());
  const std::vector<std::int64_t> given = group_by_row(std::move(entries), rows, sorted.data());
  const int threads = host_threads();
  std::vector<std::int64_t> repeats(threads);
  run_on_host("talus::mf::sort_rows", threads, [&](int thread) {
    for (std::int64_t row = thread; row < rows.size(); row += threads) {
      const std::span own(sorted.data() + given[row], sorted.data() + given[row + 1]);
      std::ranges::sort(own, [](const io::Entry& a, const io::Entry& b) {
        return a.column != b.column ? a.column < b.column : a.value < b.value;
      });
      for (std::size_t i = 1; i < own.size(); ++i)
        if (own[i].column == own[i - 1].column)
          ++repeats[thread];
      starts[row + 1] = static_cast<std::int64_t>(prepare(own));
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const auto cells = allocate<HostVector<Cell<Scalar>>>("talus::mf::cells", starts.back());
  for (std::int64_t row = 0; row < rows.size(); ++row)
    std::transform(sorted.data() + given[row],
                   sorted.data() + given[row] + starts[row + 1] - starts[row],
                   cells.data() + starts[row], [](const io::Entry& entry) {
                     return Cell<Scalar>{entry.column, static_cast<Scalar>(entry.value)};
                   });
  return {std::move(starts), cells, std::reduce(repeats.begin(), repeats.end())};
}

template <class Scalar>
double HostRows<Scalar>::largest_value() const {
  Scalar largest = 0;
  for (const Cell<Scalar>& cell : elements_of(cells))
    largest = std::max(largest, std::abs(cell.value));
  return largest;
}

template <class Scalar>
SideEntries<Scalar>::SideEntries(const Context& context, io::EntryList entries, BlockShare side,
                                 BlockShare other, int width, const Prepare& prepare)
    : context_(context), other_(other) {
  const Communicator& comm = communicator_of(context);
  entries = comm::redistribute(comm, std::move(entries),
                               [&](const io::Entry& entry) { return side.owner(entry.row); });
  HostRows<Scalar> rows;
  comm.agree([&] { rows = HostRows<Scalar>::of(std::move(entries), side.own(), prepare); });
  repeats_ = rows.repeats;
  for (std::size_t row = 1; row < rows.starts.size(); ++row)
    longest_row_ = std::max(longest_row_, rows.starts[row] - rows.starts[row - 1]);
  longest_row_ = comm.max(longest_row_);
  largest_value_ = comm.max(rows.largest_value());
  plan_batches(rows.starts, elements_of(rows.cells), width);
  comm.agree([&] {
    starts_ = copy_to_device(context.space(), "talus::mf::starts", rows.starts);
    cells_ = mirrored<MemorySpace>(context.space(), rows.cells);
  });
}

template <class Scalar>
std::vector<std::int64_t> SideEntries<Scalar>::cell_counts() const {
  std::vector<std::int64_t> counts = copy_to_host(context_.space(), starts_);
  std::adjacent_difference(counts.begin(), counts.end(), counts.begin());
  counts.erase(counts.begin());
  return counts;
}

// It does if the average rank has an entry for each record, and the copies fit an eighth of a node.
template <class Scalar>
bool SideEntries<Scalar>::copying_pays(std::int64_t cells, int width) const {
  constexpr double most_on_device = 2e9;
  const Communicator& comm = communicator_of(context_);
  const double bytes = static_cast<double>(other_.records()) * width * sizeof(Scalar);
  const bool fits =
      8 * bytes * comm.node().size() <= static_cast<double>(machine::usable_memory()) &&
      (host_backend || bytes <= most_on_device);
  const bool is_dense = comm.sum(cells) >= other_.records() * comm.size();
  return comm.sum(fits ? 0 : 1) == 0 && is_dense;
}

template <class Scalar>
void SideEntries<Scalar>::plan_batches(const std::vector<std::int64_t>& starts,
                                       std::span<Cell<Scalar>> cells, int width) {
  const Communicator& comm = communicator_of(context_);
  const std::int64_t rows = std::ssize(starts) - 1;
  if (comm.size() == 1) {
    batches_.push_back({{0, rows}});
    return;
  }
  const Range own = other_.own();
  copies_all_ = copying_pays(std::ssize(cells), width);
  if (copies_all_) {
    batches_.push_back({{0, rows}});
    most_ghosts_ = other_.records() - own.size();
    for (Cell<Scalar>& cell : cells)
      cell.column = static_cast<io::Index>(other_.place_in_copy(cell.column));
    return;
  }
  constexpr std::int64_t fewest_ghosts = 1 << 14;
  const auto is_own = [&](io::Index index) { return index >= own.begin && index < own.end; };
  for (std::int64_t row = 0; comm.max(rows - row) > 0;) {
    const std::int64_t first = row;
    std::unordered_set<io::Index> needed;
    for (; row < rows && std::ssize(needed) < std::max(fewest_ghosts, own.size()); ++row)
      for (std::int64_t at = starts[row]; at < starts[row + 1]; ++at)
        if (!is_own(cells[at].column))
          needed.insert(cells[at].column);
    std::vector<io::Index> ghosts(needed.begin(), needed.end());
    std::ranges::sort(ghosts);
    most_ghosts_ = std::max(most_ghosts_, std::ssize(ghosts));
    for (Cell<Scalar>& cell : cells.subspan(starts[first], starts[row] - starts[first]))
      cell.column = static_cast<io::Index>(
          is_own(cell.column)
              ? cell.column - own.begin
              : own.size() + (std::ranges::lower_bound(ghosts, cell.column) - ghosts.begin()));
    comm::PerRank<io::Index> asked(comm.size());
    for (const io::Index ghost : ghosts)
      asked[other_.owner(ghost)].push_back(ghost);
    Batch& batch =
        batches_.emplace_back(Batch{{first, row}, comm::exchange(comm, std::move(asked))});
    for (std::vector<io::Index>& indices : batch.wanted)
      for (io::Index& index : indices)
        index -= static_cast<io::Index>(own.begin);
  }
}

template <class Scalar>
double SideEntries<Scalar>::for_each_batch(const Matrix<Scalar>& others,
                                           const std::function<void(Range)>& visit) const {
  const Communicator& comm = communicator_of(context_);
  if (comm.size() == 1) {
    visit(batches_[0].rows);
    return 0;
  }
  const std::size_t width = others.extent(1);
  if (copies_all_) {
    const Timer timer;
    comm::MessageBuffer copy(traits_of(context_));
    const std::span<std::byte> bytes = copy.attach(others.data(), other_.records() * width);
    const auto own_bytes = static_cast<std::int64_t>(other_.own().size() * width * sizeof(Scalar));
    fence(context_.space());
    copy.start_download({0, own_bytes});
    copy.finish_download();
    other_.complete_copy(bytes);
    copy.upload({own_bytes, std::ssize(bytes)});
    const double seconds = timer.seconds();
    visit(batches_[0].rows);
    return seconds;
  }
  const auto own = mirrored<Kokkos::HostSpace>(
      context_.space(), Vector<Scalar>(others.data(), other_.own().size() * width));
  double seconds = 0;
  for (const Batch& batch : batches_) {
    const Timer timer;
    comm::PerRank<Scalar> records(comm.size());
    for (int peer = 0; peer < comm.size(); ++peer) {
      records[peer].reserve(batch.wanted[peer].size() * width);
      for (const io::Index index : batch.wanted[peer])
        records[peer].insert(records[peer].end(), own.data() + index * width,
                             own.data() + (index + 1) * width);
    }
    // Ghosts are in the order of their indices, and so of their owners.
    Scalar* next = others.data() + own.size();
    for (std::vector<Scalar>& arrived : comm::exchange(comm, std::move(records))) {
      if (!arrived.empty())
        copy_and_wait(context_.space(), Vector<Scalar>(next, arrived.size()),
                      HostVector<Scalar>(arrived.data(), arrived.size()));
      next += arrived.size();
    }
    seconds += timer.seconds();
    visit(batch.rows);
  }
  return seconds;
}

template struct HostRows<float>;
template struct HostRows<double>;
template class SideEntries<float>;
template class SideEntries<double>;

} // namespace talus::mf
