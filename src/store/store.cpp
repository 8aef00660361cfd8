#include <talus/store/store.hpp>

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/vectors.hpp"
#include "core/util/require.hpp"
#include "machine/memory.hpp"
#include "store/borrowed.hpp"
#include "store/service.hpp"
#include "store/shipment.hpp"

namespace talus::store {
namespace {

/// The collective calls, which the ranks compare.
enum class Meeting : std::uint8_t { advance, synchronize, assign, close };

void require_feasible(const Communicator& comm, Key keys, int width, std::size_t scalar_bytes,
                      const Options& options) {
  constexpr int widest = 1 << 24;
  constexpr double bookkeeping_bytes = 80;
  comm.require_same("the store",
                    fmt::format("keys={} width={} scalar_bytes={} technique={} random_homes={}",
                                keys, width, scalar_bytes, static_cast<int>(options.technique),
                                options.random_homes));
  const int neighbours = comm.node().size();
  comm.agree([&] {
    require_between<Key>("the number of keys", keys, 0, Key{no_slot / 2} * comm.size());
    require_between("the width", width, 1, widest);
    const Key rows =
        options.technique == Technique::full_replication ? keys : comm.share(keys).size();
    const double bytes =
        static_cast<double>(rows) *
        (bookkeeping_bytes + (host_backend ? static_cast<double>(width * scalar_bytes) : 0));
    machine::require_memory(bytes, fmt::format("the {} rows of a store", keys), "use more nodes",
                            neighbours);
  });
}

} // namespace

template <class Scalar>
class Store<Scalar>::Impl {
public:
  Impl(const Context& context, Communicator comm, Key keys, int width, const Options& options)
      : space_(context.space()), comm_(std::move(comm)), keys_(keys),
        directory_(comm_, keys, options, statistics_),
        table_(space_, directory_.capacity(), width, traits_of(context)),
        merge_(comm_, traits_of(context), table_, statistics_),
        remote_(comm_, directory_, table_, merge_, statistics_),
        borrowed_(directory_, table_, remote_), meeting_(comm_) {}

  Request start_pull(Keys keys, const Matrix<Scalar>& values) {
    require_rows(keys, values);
    const Sorted sorted = sort_out(keys);
    fence(space_);
    table_.mover.copy({table_.rows().data(), sorted.slots}, {values.data(), sorted.rows});
    return remote_.pull(sorted.remote, values);
  }

  Request start_push(Keys keys, const Matrix<const Scalar>& updates) {
    require_rows(keys, updates);
    const Sorted sorted = sort_out(keys);
    fence(space_);
    table_.mover.add({updates.data(), sorted.rows}, {table_.rows().data(), sorted.slots});
    std::vector<Scalar> outgoing(sorted.remote.size() * table_.width());
    table_.mover.copy_to_host({updates.data(), rows_of(sorted.remote)}, outgoing.data());
    return remote_.push(sorted.remote, outgoing);
  }

  bool test(Request request) {
    progress();
    return remote_.finished(request);
  }

  void wait(Request request) {
    wait_until([&] { return remote_.finished(request); });
  }

  void intend(Keys keys, Clock begin, Clock end) {
    require_known(keys);
    if (end < begin)
      throw std::invalid_argument(
          fmt::format("an intent cannot end at {}, before it begins at {}", end, begin));
    directory_.intend(keys, begin, end);
  }

  Slots<Scalar> slots(Keys keys) {
    require_known(keys);
    std::vector<Slot> slots(keys.size());
    std::ranges::transform(keys, slots.begin(), [&](Key key) {
      const Slot slot = usable_slot(key);
      return slot != no_slot ? slot : borrowed_.add(key);
    });
    count_accesses(keys.size(), borrowed_.fetch([&](Request request) { wait(request); }));
    return {table_.rows(), to_backend(slots)};
  }

  void progress() {
    if (merge_.advance())
      remote_.serve();
  }

  /// Rows change hands only here, when no access is under way on any rank. `overwrite` is called
  /// when the table is up to date.
  void tick(Meeting kind, const std::function<void()>& overwrite = {}) {
    meet(kind);
    clock += kind == Meeting::advance ? 1 : 0;
    merge_.fold();
    remote_.apply_pushes();
    directory_.mark_ready();
    if (overwrite)
      overwrite();
    directory_.mark_wants(clock);
    table_.reserve(directory_.capacity());
    if (votes_.back() != 0)
      send_surplus_home();
    MergePlan plan = directory_.plan();
    const bool waits = plan.urgent || kind != Meeting::advance;
    merge_.start(std::move(plan));
    if (!waits)
      return;
    wait_until([&] { return merge_.advance(); });
    merge_.fold_early();
    directory_.mark_ready();
  }

  void assign(Keys keys, const Matrix<const Scalar>& values) {
    tick(Meeting::assign); // so that no copy has changes left to send
    comm_.agree([&] { require_rows(keys, values); });
    tick(Meeting::assign, [&] {
      merge_.forget_changes(); // only NaNs are left, which would spoil the new rows
      const std::vector<Key> given(keys.begin(), keys.end());
      const std::vector<int> owners = directory_.look_up_owners(given);
      Shipment shipment;
      Sorted own; // these need not pass through the host
      for (Slot row = 0; row < given.size(); ++row) {
        if (owners[row] == comm_.rank()) {
          own.slots.push_back(directory_.find(given[row]));
          own.rows.push_back(row);
        } else {
          shipment.add(given[row], row, owners[row]);
        }
      }
      statistics_.bytes += shipment.deliver(comm_, values.data(), directory_, table_,
                                            [&](Key key) { return directory_.find(key); });
      table_.mover.copy({values.data(), own.rows}, {table_.rows().data(), own.slots});
    });
  }

  /// False if MPI may still touch the buffers.
  bool close() noexcept {
    try {
      if (std::uncaught_exceptions() == 0 && !broken_)
        meet(Meeting::close);
      return !broken_ && merge_.advance() && remote_.all_finished() && remote_.flushed();
    } catch (const std::exception&) {
      return false;
    }
  }

  void abandon() { service_.reset(); }

  Statistics statistics() const {
    Statistics result = statistics_;
    result.resident_rows = static_cast<std::int64_t>(directory_.in_use());
    return result;
  }

  Clock clock = 0;

private:
  /// A batch of keys: those that are here, with their rows in the caller's matrix, and the others.
  struct Sorted {
    std::vector<Slot> slots;
    std::vector<Slot> rows;
    std::vector<Access> remote;
  };

  void require_known(Keys keys) const {
    for (const Key key : keys)
      if (key < 0 || key >= keys_)
        throw std::invalid_argument(
            fmt::format("the key {} is unknown: the store has {} keys, from 0", key, keys_));
  }

  void require_rows(Keys keys, const Matrix<const Scalar>& rows) const {
    require_known(keys);
    if (rows.extent(0) != keys.size() || (!keys.empty() && rows.extent(1) != table_.width()))
      throw std::invalid_argument(
          fmt::format("expected {} rows of length {}, but got {} of length {}", keys.size(),
                      table_.width(), rows.extent(0), rows.extent(1)));
    if (!rows.span_is_contiguous() || keys.size() >= no_slot)
      throw std::invalid_argument("the rows of a batch must be contiguous, and fewer than 2^32");
  }

  Slot usable_slot(Key key) const {
    const Slot slot = directory_.find(key);
    return slot != no_slot && directory_.at(slot).ready ? slot : borrowed_.find(key);
  }

  void count_accesses(std::size_t all, std::size_t remote) {
    statistics_.local_accesses += static_cast<std::int64_t>(all - remote);
    statistics_.remote_accesses += static_cast<std::int64_t>(remote);
  }

  Sorted sort_out(Keys keys) {
    Sorted sorted;
    for (Slot row = 0; row < keys.size(); ++row) {
      if (const Slot slot = usable_slot(keys[row]); slot != no_slot) {
        sorted.slots.push_back(slot);
        sorted.rows.push_back(row);
      } else {
        sorted.remote.push_back({keys[row], row});
      }
    }
    count_accesses(keys.size(), sorted.remote.size());
    return sorted;
  }

  void wait_until(const std::function<bool()>& done) {
    if (std::exchange(broken_, true)) // it stays so unless the wait ends
      throw std::logic_error(
          "a store cannot be used after a timeout, or after another rank has destroyed it");
    statistics_.idle_seconds += Service::wait_until(comm_, done);
    broken_ = false;
  }

  /// Reuses a buffer that the caller has let go of, since allocating stalls a GPU.
  Vector<const Slot> to_backend(const std::vector<Slot>& slots) {
    auto unused = std::ranges::find_if(index_buffers_,
                                       [](const auto& view) { return view.use_count() <= 1; });
    if (unused == index_buffers_.end())
      unused = index_buffers_.emplace(unused);
    grown(space_, *unused, slots.size());
    const Vector<Slot> indices = part_of(*unused, 0, slots.size());
    copy_and_wait(space_, indices, HostVector<const Slot>(slots.data(), slots.size()));
    return indices;
  }

  /// Serves until every rank has finished its accesses and its merge.
  void meet(Meeting kind) {
    fence(space_);
    borrowed_.give_back();
    wait_until([&] { return merge_.advance() && remote_.all_finished(); });
    votes_ = {static_cast<std::int64_t>(kind), -static_cast<std::int64_t>(kind),
              directory_.may_have_surplus() ? 1 : 0};
    meeting_.max_each(votes_);
    wait_until([&] { return meeting_.done() && remote_.flushed(); });
    if (votes_[0] != -votes_[1]) {
      broken_ = votes_[0] == static_cast<std::int64_t>(Meeting::close); // some rank has gone
      throw Error("the ranks disagree on their calls to a store: all must advance, synchronize, "
                  "assign and destroy it in the same order");
    }
  }

  void send_surplus_home() {
    Shipment shipment;
    for (const auto& [key, slot] : directory_.shed_surplus())
      shipment.add(key, slot, directory_.home_of(key));
    statistics_.bytes +=
        shipment.deliver(comm_, table_.rows().data(), directory_, table_, [&](Key key) {
          ++statistics_.relocations;
          return directory_.take_back(key);
        });
  }

  ExecutionSpace space_;
  Communicator comm_;
  Key keys_;
  Statistics statistics_;
  OwnershipDirectory directory_;
  Table<Scalar> table_;
  Merge<Scalar> merge_;
  Remote<Scalar> remote_;
  Borrowed<Scalar> borrowed_;
  std::vector<Vector<Slot>> index_buffers_;
  comm::Transfers meeting_;
  /// Of the last meeting: the highest kind, the lowest negated, and whether a rank may have
  /// surplus.
  std::array<std::int64_t, 3> votes_{};
  bool broken_ = false;
  std::optional<Service> service_{[this] { progress(); }};
};

template <class Scalar>
Store<Scalar>::Store(const Context& context, Key keys, int width, const Options& options) {
  const Communicator& comm = communicator_of(context);
  Service::serve_until_all_arrive(comm);
  require_feasible(comm, keys, width, sizeof(Scalar), options);
  Communicator own = comm.duplicate();
  comm.agree(
      [&] { impl_ = std::make_unique<Impl>(context, std::move(own), keys, width, options); });
  synchronize();
}

template <class Scalar>
Store<Scalar>::Store(Store&&) noexcept = default;

template <class Scalar>
Store<Scalar>& Store<Scalar>::operator=(Store&& other) noexcept {
  const Store old(std::move(*this));
  impl_ = std::move(other.impl_);
  return *this;
}

template <class Scalar>
Store<Scalar>::~Store() {
  if (impl_ && !impl_->close())
    impl_.release()->abandon();
}

template <class Scalar>
void Store<Scalar>::pull(Keys keys, const Matrix<Scalar>& values) {
  wait(start_pull(keys, values));
}

template <class Scalar>
void Store<Scalar>::push(Keys keys, const Matrix<const Scalar>& updates) {
  wait(start_push(keys, updates));
}

template <class Scalar>
Request Store<Scalar>::start_pull(Keys keys, const Matrix<Scalar>& values) {
  progress();
  return impl_->start_pull(keys, values);
}

template <class Scalar>
Request Store<Scalar>::start_push(Keys keys, const Matrix<const Scalar>& updates) {
  progress();
  return impl_->start_push(keys, updates);
}

template <class Scalar>
bool Store<Scalar>::test(Request request) {
  return impl_->test(request);
}

template <class Scalar>
void Store<Scalar>::wait(Request request) {
  impl_->wait(request);
}

template <class Scalar>
void Store<Scalar>::intend(Keys keys, Clock begin, Clock end) {
  impl_->intend(keys, begin, end);
}

template <class Scalar>
Slots<Scalar> Store<Scalar>::slots(Keys keys) {
  progress();
  return impl_->slots(keys);
}

template <class Scalar>
void Store<Scalar>::progress() {
  comm::show_progress();
  impl_->progress();
}

template <class Scalar>
void Store<Scalar>::advance() {
  const ProfilingRegion region("talus::store::tick");
  impl_->tick(Meeting::advance);
}

template <class Scalar>
void Store<Scalar>::synchronize() {
  const ProfilingRegion region("talus::store::synchronize");
  impl_->tick(Meeting::synchronize);
}

template <class Scalar>
void Store<Scalar>::assign(Keys keys, const Matrix<const Scalar>& values) {
  impl_->assign(keys, values);
}

template <class Scalar>
Clock Store<Scalar>::clock() const {
  return impl_->clock;
}

template <class Scalar>
Statistics Store<Scalar>::statistics() const {
  return impl_->statistics();
}

template class Store<float>;
template class Store<double>;

} // namespace talus::store
