#include "mf/solvers/dsgd/column_ring.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/backoff.hpp"
#include "core/util/timer.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

namespace talus::mf {

template <class Scalar>
ColumnRing<Scalar>::ColumnRing(const Context& context, const Grid& grid, int width,
                               SweepOptions options)
    : context_(context), grid_(grid), options_(options), own_(grid.blocks_of(context.rank())),
      width_(width), order_(grid.size) {
  slots_.resize(own_.size() * (travels() ? 2 : 1));
  std::iota(order_.begin(), order_.end(), 0);
  std::iota(slots_.begin(), slots_.end(), 0);
  std::size_t capacity = 0;
  for (int block = 0; block < grid.size; ++block)
    capacity = std::max<std::size_t>(capacity, grid.columns.size(block) + 1);
  storage_ = allocate<Matrix<Scalar>>(context_.space(), "talus::mf::columns", slots_.size(),
                                      capacity * width);
  for (std::size_t slot = 0; travels() && slot < slots_.size(); ++slot) {
    messages_.emplace_back(traits_of(context)).attach(storage_.data(), storage_.extent(1));
    transfers_.emplace_back(communicator_of(context));
  }
}

template <class Scalar>
Records<Scalar> ColumnRing<Scalar>::records_in(int slot, int block) const {
  return {storage_.data() + slot * storage_.extent(1), grid_.columns.size(block) + 1};
}

template <class Scalar>
std::span<std::byte> ColumnRing<Scalar>::message(int slot, int block) {
  const Records<Scalar> records = records_in(slot, block);
  return messages_[slot].attach(records.data, records.count * width_);
}

template <class Scalar>
void ColumnRing<Scalar>::send(int slot, int block, int peer, comm::Tag tag) {
  const std::span<std::byte> bytes = message(slot, block);
  messages_[slot].download();
  transfers_[slot].send(bytes, peer, tag);
}

// The n-th block to leave is at offset n. The n-th to come is at offset n + row blocks, and
// takes the slot of the block that left as number n - 1.
template <class Scalar>
void ColumnRing<Scalar>::move_blocks(Wavefront& front, Traffic& traffic) {
  const auto rows = static_cast<int>(own_.size());
  const int hops = grid_.size - 1;
  const int previous = (context_.rank() + grid_.active_ranks - 1) % grid_.active_ranks;
  const int next = (context_.rank() + 1) % grid_.active_ranks;

  for (int& n = traffic.sending; n < std::min(hops, front.strata_done(0)); ++n)
    send(slot(n), block(n), previous, comm::Tag::column_ring);
  for (int& n = traffic.sent; n < traffic.sending && transfers_[slot(n)].done();)
    ++n;
  const int wanted = options_.prefetch ? hops : std::min(hops, front.strata_done(rows - 1));
  for (int& n = traffic.receiving; n < wanted && n <= traffic.sent; ++n)
    transfers_[slot(rows + n)].receive(message(slot(rows + n), block(rows + n)), next,
                                       comm::Tag::column_ring);
  for (int& n = traffic.received; n < traffic.receiving && transfers_[slot(rows + n)].done(); ++n) {
    messages_[slot(rows + n)].upload();
    front.arrive();
  }
}

template <class Scalar>
bool ColumnRing<Scalar>::may_be_moving(const Traffic& traffic) const {
  return transfers_[slot(traffic.sent)].may_be_moving() ||
         transfers_[slot(static_cast<int>(own_.size()) + traffic.received)].may_be_moving();
}

/// One thread's part in a sweep. Any worker can finish all tasks, so nothing relies on their
/// running side by side.
template <class Scalar>
class ColumnRing<Scalar>::Worker {
public:
  Worker(ColumnRing& ring, Wavefront& front, Range preferred, bool calls_mpi)
      : ring_(ring), front_(front), preferred_(preferred), calls_mpi_(calls_mpi),
        drives_messages_(calls_mpi && ring.travels()) {}

  /// Ends early once the sweep is `abandoned`. Throws a PeerTimeout.
  SweepTime run(const Task& task, const std::atomic<bool>& abandoned) {
    comm::Deadline deadline(calls_mpi_ ? communicator_of(ring_.context_).roll_call() : nullptr,
                            ring_.context_.timeout_seconds());
    for (Backoff backoff; !abandoned && !finished();) {
      const bool worked = run_ready_tasks(task);
      drive_messages();
      if (worked || !calls_mpi_ || front_.running())
        deadline.restart();
      deadline.check();
      if (worked)
        backoff.reset();
      else
        backoff.pause(drives_messages_ && ring_.may_be_moving(traffic_));
    }
    return time_;
  }

private:
  bool finished() const {
    return front_.finished() && (!drives_messages_ || traffic_.sent == ring_.grid_.size - 1);
  }

  void drive_messages() {
    if (!drives_messages_)
      return;
    const Timer timer;
    ring_.move_blocks(front_, traffic_);
    time_.comm += timer.seconds();
  }

  /// Tells whether there were any.
  bool run_ready_tasks(const Task& task) {
    const Poll poll = [this] {
      drive_messages();
      if (calls_mpi_)
        comm::show_progress();
    };
    const bool staged = traits_of(ring_.context_).staged();
    const double comm_before = time_.comm;
    const Timer timer;
    int latest = -1;
    while (const auto claimed = front_.claim(preferred_, latest)) {
      if (!staged) // a copy should wait until the task's kernel runs beside it
        poll();
      const int offset = claimed->row_block + claimed->stratum;
      task(claimed->row_block, ring_.block(offset), ring_.records(offset), poll);
      front_.finish(*claimed);
      latest = claimed->row_block;
    }
    if (latest >= 0)
      time_.compute += timer.seconds() - (time_.comm - comm_before);
    return latest >= 0;
  }

  ColumnRing& ring_;
  Wavefront& front_;
  Range preferred_;
  bool calls_mpi_;
  bool drives_messages_;
  Traffic traffic_;
  SweepTime time_;
};

template <class Scalar>
SweepTime ColumnRing<Scalar>::sweep(const Task& task) {
  const ProfilingRegion region("talus::mf::sweep");
  const int hops = grid_.size - 1;
  Wavefront front(static_cast<int>(own_.size()), grid_.size, !travels());
  const int workers = own_.size() > 1 ? options_.workers : 1;
  std::vector<SweepTime> times(workers);
  const auto mpi_thread = std::this_thread::get_id();
  std::atomic<bool> abandoned = false;
  run_on_workers("talus::mf::sweep", workers, workers, [&](int number) {
    const bool calls_mpi = context_.size() > 1 && std::this_thread::get_id() == mpi_thread;
    if (number >= own_.size() && !calls_mpi)
      return; // a row block keeps only one worker busy
    try {
      times[number] =
          Worker(*this, front, share(own_.size(), number, workers), calls_mpi).run(task, abandoned);
    } catch (...) {
      abandoned = true; // the other workers would wait for ever
      throw;
    }
  });

  std::ranges::rotate(order_, order_.begin() + hops);
  if (!slots_.empty())
    std::rotate(slots_.begin(), slots_.begin() + hops % ring_slots(),
                slots_.begin() + ring_slots());
  return std::accumulate(times.begin(), times.end(), SweepTime{}, [](SweepTime a, SweepTime b) {
    return SweepTime{a.compute + b.compute, a.comm + b.comm};
  });
}

// Each block goes straight to its new rank, into a slot that is free. Both ends go through the
// places in ascending order, so their messages match.
template <class Scalar>
void ColumnRing<Scalar>::arrange(const std::vector<int>& order) {
  KOKKOS_EXPECTS(order.size() == order_.size());
  const ProfilingRegion region("talus::mf::arrange_blocks");
  std::vector<int> place_of(grid_.size);
  for (int place = 0; place < grid_.size; ++place)
    place_of[order_[place]] = place;
  const auto is_own = [&](int place) { return place >= own_.begin && place < own_.end; };
  std::vector<int> spare(slots_.begin() + own_.size(), slots_.end());
  std::vector<int> held;
  std::vector<int> filling;
  std::vector<int> emptying;
  for (int to = 0; to < grid_.size; ++to) {
    const int from = place_of[order[to]];
    if (is_own(to) && is_own(from)) {
      held.push_back(slots_[from - own_.begin]);
    } else if (is_own(to)) {
      const int slot = filling.emplace_back(held.emplace_back(spare.back()));
      spare.pop_back();
      transfers_[slot].receive(message(slot, order[to]), grid_.owner(from), comm::Tag::column_swap);
    } else if (is_own(from)) {
      send(emptying.emplace_back(slots_[from - own_.begin]), order[to], grid_.owner(to),
           comm::Tag::column_swap);
    }
  }
  for (const int slot : filling) {
    transfers_[slot].wait();
    messages_[slot].upload();
  }
  for (const int slot : emptying)
    transfers_[slot].wait();
  slots_ = std::move(held);
  slots_.insert(slots_.end(), emptying.begin(), emptying.end());
  slots_.insert(slots_.end(), spare.begin(), spare.end());
  order_ = order;
}

template <class Scalar>
std::function<void()> ColumnRing<Scalar>::snapshot() {
  return [this, storage = duplicate(context_.space(), "talus::mf::snapshot", storage_),
          order = order_, slots = slots_] {
    copy_and_wait(context_.space(), storage_, storage);
    order_ = order;
    slots_ = slots;
  };
}

template class ColumnRing<float>;
template class ColumnRing<double>;

} // namespace talus::mf
