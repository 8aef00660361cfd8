#pragma once

#include <talus/core/views.hpp>

#include <mpi.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace talus {
namespace detail {
class Communicator;
struct BackendTraits;
} // namespace detail

/// The ranks that work together, and where their kernels run. Copies share one communicator.
///
/// Every function that takes a Context, and every member of an object made from one, is collective
/// unless it only reports a size or a setting. Call them from the thread that started MPI.
class Context {
public:
  /// Duplicates `communicator`. Kokkos must be running, and MPI too, except for MPI_COMM_SELF.
  explicit Context(MPI_Comm communicator = MPI_COMM_WORLD);
  Context(MPI_Comm communicator, const ExecutionSpace& space);
  Context(MPI_Comm communicator, double timeout_seconds);
  Context(MPI_Comm communicator, const ExecutionSpace& space, double timeout_seconds);

  int rank() const;
  int size() const;
  /// Host threads of this rank.
  int threads() const { return threads_; }
  const ExecutionSpace& space() const { return space_; }
  /// How long any call may wait for a silent rank before it throws a PeerTimeout. A rank that
  /// spends longer outside Talus counts as silent. A few MPI calls cannot be interrupted; there the
  /// PeerTimeout goes to `std::terminate`. By default it is that of the Runtime.
  double timeout_seconds() const;

  /// The `text` of each rank.
  std::vector<std::string> allgather(const std::string& text) const;
  /// Over all ranks.
  std::int64_t sum(std::int64_t value) const;
  /// Runs `local_work`, which must not communicate. If it throws on any rank, every rank throws an
  /// Error with the message of the lowest such rank.
  void agree(const std::function<void()>& local_work) const;

private:
  friend const detail::Communicator& communicator_of(const Context& context) {
    return *context.communicator_;
  }

  friend const detail::BackendTraits& traits_of(const Context& context) { return *context.traits_; }
  friend Context with_traits(Context context, const detail::BackendTraits& traits);

  std::shared_ptr<const detail::Communicator> communicator_;
  std::shared_ptr<const detail::BackendTraits> traits_;
  ExecutionSpace space_;
  int threads_;
};

} // namespace talus
