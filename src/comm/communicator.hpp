#pragma once

#include "core/util/range.hpp"

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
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

/// Owns an MPI communicator. Every member but the accessors is collective.
class detail::Communicator {
public:
  /// Duplicates `parent`, so that Talus's messages never meet the caller's.
  explicit Communicator(MPI_Comm parent);
  Communicator(Communicator&& other) noexcept;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  Communicator& operator=(Communicator&&) = delete;
  ~Communicator();

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  MPI_Comm handle() const { return handle_; }

  /// This rank's part of `total` evenly spread items, and the rank that holds one of them.
  Range share(std::int64_t total) const { return talus::share(total, rank_, size_); }
  int owner(std::int64_t total, std::int64_t item) const { return share_owner(total, item, size_); }

  /// The ranks that share this one's memory.
  Communicator node() const;

  /// The ranks that give the same `colour`, in the same order.
  Communicator split(int colour) const;

  void barrier() const;

  /// Element-wise sums, in place. The order of a floating-point sum depends on the rank count,
  /// so it is reproducible only if at most one rank's element is not zero.
  void sum_each(std::span<float> values) const;
  void sum_each(std::span<double> values) const;
  void sum_each(std::span<std::int64_t> values) const;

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

  /// Element r of the result is what rank r had in its element for this rank. Zeros do not
  /// travel, so a rank with few partners sends few messages however many ranks there are.
  std::vector<std::int64_t> alltoall(const std::vector<std::int64_t>& values) const;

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
  Communicator() = default;
  void adopt(MPI_Comm handle);
  void allgather_bytes(const void* own, void* all, int bytes) const;

  MPI_Comm handle_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  mutable bool odd_alltoall_ = false;
};

} // namespace talus
