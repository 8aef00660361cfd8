#pragma once

#include "core/util/range.hpp"

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace talus {
namespace detail {
class Communicator; // which Context names
}
using detail::Communicator;
namespace comm {
class RollCall;
}

/// Owns an MPI communicator. Every member but the accessors is collective, and throws a PeerTimeout
/// if it has to wait for longer than its timeout. A rank that is alone calls nothing of MPI.
class detail::Communicator {
public:
  /// Duplicates `parent`, so that Talus's messages never meet the caller's.
  explicit Communicator(MPI_Comm parent);
  Communicator(MPI_Comm parent, double timeout_seconds);
  Communicator(Communicator&& other) noexcept;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  Communicator& operator=(Communicator&&) = delete;
  ~Communicator();

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  MPI_Comm handle() const { return handle_; }
  double timeout_seconds() const { return timeout_seconds_; }
  /// Shared with the communicators that are made from this one. Null for a rank that is alone.
  comm::RollCall* roll_call() const { return roll_call_.get(); }
  /// Whether a wait on one of those has timed out.
  bool has_timed_out() const;

  /// This rank's part of `total` evenly spread items, and the rank that holds one of them.
  Range share(std::int64_t total) const { return talus::share(total, rank_, size_); }
  int owner(std::int64_t total, std::int64_t item) const { return share_owner(total, item, size_); }

  /// The same ranks, for messages that must not meet this one's.
  Communicator duplicate() const;

  /// The ranks that share this one's memory.
  Communicator node() const;

  /// The ranks that give the same `colour`, in the same order.
  Communicator split(int colour) const;

  /// A duplicate on which a transfer to or from a dead rank fails, and does not end the job, if MPI
  /// has fault tolerance. No collective but `drop_dead_ranks` may then be used on it.
  Communicator tolerating_deaths() const;
  /// Waits for the living ranks of `tolerant`, which was made from this communicator, and keeps
  /// only them, in their order. Returns the dead ones, by their ranks in `tolerant`. Throws a
  /// PeerTimeout if rank 0 is among them, or has stopped.
  std::vector<int> drop_dead_ranks(const Communicator& tolerant) const;

  void barrier() const;

  /// Runs a collective MPI `call` that has no form that could be polled. `purpose` completes "a
  /// rank that is needed". See `run_under_watchdog`.
  void run_blocking(const char* purpose, const std::function<void()>& call) const;

  /// Element-wise sums, in place. The order of a floating-point sum depends on the rank count,
  /// so it is reproducible only if at most one rank's element is not zero.
  void sum_each(std::span<float> values) const;
  void sum_each(std::span<double> values) const;
  void sum_each(std::span<std::int64_t> values) const;

  void max_each(std::span<double> values) const;

  std::int64_t sum(std::int64_t value) const;
  std::int64_t max(std::int64_t value) const;
  double max(double value) const;

  /// The sum over the lower ranks.
  std::int64_t sum_before(std::int64_t value) const;

  template <class T>
  std::vector<T> allgather(const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(size_);
    allgather_bytes(&value, all.data(), sizeof(T));
    return all;
  }

  /// Element r of the result is what rank r had in its element for this rank. It takes log p
  /// messages, with which a `vote` can travel: that becomes the largest of all ranks'.
  std::vector<std::int64_t> alltoall(const std::vector<std::int64_t>& values,
                                     std::int64_t* vote = nullptr) const;

  void broadcast(std::string& text, int root = 0) const;
  void broadcast(std::span<double> values) const;

  /// Runs `local_work`, which must not communicate. If it throws on any rank, every rank throws
  /// an Error with the message of the lowest such rank.
  void agree(const std::function<void()>& local_work) const;

  /// Runs `work` on rank 0 alone, under `agree`.
  void on_root(const std::function<void()>& work) const;

  /// Throws an OptionError about `what` unless `value` is the same on all ranks.
  void require_same(std::string_view what, std::string_view value) const;

private:
  Communicator(MPI_Comm owned, std::shared_ptr<comm::RollCall> roll_call, double timeout_seconds);
  Communicator derive(const std::function<void(MPI_Comm*)>& make) const;
  void allgather_bytes(const void* own, void* all, int bytes) const;

  // Every Context that shares this communicator must go on with the survivors of a death.
  mutable MPI_Comm handle_ = MPI_COMM_NULL;
  mutable std::shared_ptr<comm::RollCall> roll_call_;
  mutable int rank_ = 0;
  mutable int size_ = 1;
  double timeout_seconds_;
};

} // namespace talus
