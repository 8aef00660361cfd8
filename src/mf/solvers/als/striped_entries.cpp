#include "mf/solvers/als/striped_entries.hpp"

#include "comm/slices.hpp"
#include "core/util/timer.hpp"

namespace talus::mf {

std::int64_t stripe_length(std::int64_t ids, std::int64_t other, std::int64_t entries,
                           std::int64_t block_rows) {
  constexpr std::int64_t least_ratio = 9; // above it, the sums are less than the other side
  constexpr std::int64_t least_stripes = 64;
  constexpr std::int64_t cells_in_stripe = 32; // of the mean row, which hide the cost of its sum
  const std::int64_t stripes = entries / (cells_in_stripe * ids);
  if (other < least_ratio * ids || stripes < least_stripes)
    return 0;
  return divide_up(other, stripes * block_rows) * block_rows;
}

template <class Scalar>
StripedEntries<Scalar>::StripedEntries(const Context& context, io::EntryList entries,
                                       BlockShare side, BlockShare other, const Prepare& prepare)
    : context_(context), side_(side), other_(other) {
  const Communicator& comm = communicator_of(context);
  entries = comm::redistribute(comm, std::move(entries),
                               [&](const io::Entry& entry) { return other.owner(entry.column); });
  std::vector<std::int64_t> counts(side.records());
  comm.agree([&] {
    const auto rows = HostRows<Scalar>::of(std::move(entries), {0, side.records()}, prepare);
    const auto first = static_cast<io::Index>(other.own().begin);
    for (Cell<Scalar>& cell : elements_of(rows.cells))
      cell.column -= first;
    largest_value_ = rows.largest_value();
    for (std::size_t row = 0; row < counts.size(); ++row)
      counts[row] = rows.starts[row + 1] - rows.starts[row];
    repeats_ = rows.repeats;
    starts_ = copy_to_device(context.space(), "talus::mf::starts", rows.starts);
    cells_ = mirrored<MemorySpace>(context.space(), rows.cells);
  });
  comm.sum_each(counts);
  cell_counts_ = copy_to_device(context.space(), "talus::mf::counts", counts);
  largest_value_ = comm.max(largest_value_);
}

template <class Scalar>
std::vector<std::int64_t> StripedEntries<Scalar>::cell_counts() const {
  const Range own = side_.own();
  return copy_to_host(context_.space(),
                      Vector<const std::int64_t>(cell_counts_.data() + own.begin, own.size()));
}

template <class Scalar>
double StripedEntries<Scalar>::solve_batch(AlsKernels<Scalar>& kernels,
                                           StripedProblem<Scalar> problem,
                                           std::int64_t rows) const {
  using Problem = StripedProblem<Scalar>;
  const Communicator& comm = communicator_of(context_);
  const ExecutionSpace& space = context_.space();
  const int width = problem.rows.width;
  Vector<Scalar> states;
  Vector<typename Problem::Progress> progresses;
  Vector<std::int64_t> sums;
  comm.agree([&] {
    states = allocate<Vector<Scalar>>(space, "talus::mf::work",
                                      rows * RowProblem<Scalar>::work_records * width);
    progresses = allocate<decltype(progresses)>(space, "talus::mf::work", rows);
    sums = allocate<Vector<std::int64_t>>(space, "talus::mf::sums",
                                          rows * (width + Problem::sums_beside_record));
  });
  problem.states = states.data();
  problem.progresses = progresses.data();
  problem.sums = sums.data();
  double seconds = 0;
  for (problem.round = 0; problem.round <= problem.rows.steps + 1; ++problem.round) {
    if (const Timer timer; problem.round > 0 && comm.size() > 1) {
      const auto on_host = mirrored<Kokkos::HostSpace>(space, sums);
      comm.sum_each(elements_of(on_host));
      copy_and_wait(space, sums, on_host);
      seconds += timer.seconds();
    }
    kernels.solve(problem, {0, rows});
  }
  return seconds;
}

template <class Scalar>
double StripedEntries<Scalar>::solve(AlsKernels<Scalar>& kernels,
                                     const RowProblem<Scalar>& problem) const {
  constexpr std::int64_t batch_elements = std::int64_t{1} << 22;
  const Communicator& comm = communicator_of(context_);
  const ExecutionSpace& space = context_.space();
  const std::int64_t width = problem.width;
  const Range own = side_.own();
  const auto own_records = duplicate<Kokkos::HostSpace>(
      space, "talus::mf::records", Matrix<Scalar>(problem.records, own.size(), width));
  double seconds = 0;
  for (Range batch; batch.end < side_.records();) {
    batch = {batch.end, std::min(batch.end + batch_elements / width, side_.records())};
    const Timer timer;
    const auto records =
        mirrored<MemorySpace>(space, comm::take_rows(comm, HostMatrix<Scalar>(own_records), batch));
    seconds += timer.seconds();
    const auto losses = allocate<Vector<double>>(space, "talus::mf::losses", batch.size());
    const auto penalties = allocate<Vector<double>>(space, "talus::mf::penalties", batch.size());
    RowProblem<Scalar> rows = problem;
    rows.entries = {starts_.data() + batch.begin, cells_.data(), std::ssize(cells_), 0,
                    largest_value_};
    rows.records = records.data();
    rows.losses = losses.data();
    rows.penalties = penalties.data();
    seconds += solve_batch(kernels,
                           {rows, 0, other_.block_rows(), cell_counts_.data() + batch.begin,
                            nullptr, nullptr, nullptr},
                           batch.size());

    const Range kept{std::max(batch.begin, own.begin), std::min(batch.end, own.end)};
    const auto keep = [&]<class T>(T* to, T* from, std::int64_t length) {
      if (kept.size() > 0)
        copy_and_wait(space,
                      Vector<T>(to + (kept.begin - own.begin) * length, kept.size() * length),
                      Vector<T>(from + (kept.begin - batch.begin) * length, kept.size() * length));
    };
    keep(problem.records, rows.records, width);
    keep(problem.losses, rows.losses, 1);
    keep(problem.penalties, rows.penalties, 1);
  }
  return seconds;
}

template class StripedEntries<float>;
template class StripedEntries<double>;

} // namespace talus::mf
