#pragma once

#include <talus/core/error.hpp>
#include <talus/core/option_table.hpp>
#include <talus/core/views.hpp>
#include <talus/runtime/context.hpp>

#include <cstdint>
#include <limits>
#include <memory>

namespace talus {

namespace detail {
struct AgreedStart;
}

enum class Collective : std::uint8_t {
  reduce_scatter, ///< leaves the sums in each rank's own chunk, and scratch elsewhere
  allgather,      ///< copies each rank's own chunk to all
  allreduce,      ///< both, with the same bits
};

/// All ranks must give the same options.
struct RingOptions {
  /// The most shared memory for one rank's buffers. Beyond it, they are reduced by messages.
  std::size_t shared_bytes = std::numeric_limits<std::size_t>::max();
  /// For tests and studies: cut each node into pretended ones of this many ranks.
  int ranks_per_node = 0;
  /// For tests and studies: delay everything that crosses a link.
  double link_latency_seconds = 0;
};

void add_options(OptionTable& table, RingOptions& options);

/// In-place collectives on Views of float or double. Within a node they go round two opposite
/// rings. Between nodes they take a logarithmic number of rounds, unless the data is so large that
/// rings are as good.
///
/// For a given length and placement of ranks, sums are taken in a fixed order. All ranks must start
/// the same collectives in the same order, which is the order they finish in. If they disagree on
/// one, it changes nothing, and the next `wait` or `test` throws an Error on all of them. After a
/// PeerTimeout, the Ring is unusable.
class Ring {
public:
  /// Elements from `begin` up to `end`.
  struct Chunk {
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  struct Request {
    std::int64_t number = -1; ///< by default, one that has finished
  };

  explicit Ring(const Context& context, const RingOptions& options = {});
  Ring(Ring&&) noexcept;
  Ring& operator=(Ring&&) noexcept;
  /// Waits for what was started. Collective.
  ~Ring();

  /// Zeros in this rank's NUMA domain, which last as long as the Ring. The node's other ranks can
  /// read them directly, which is much faster than the messages that other Views need.
  template <class Scalar>
  Vector<Scalar> allocate(std::int64_t length);

  /// This rank's part of a View of `length`. It starts on a cache line, and may be empty.
  /// Not collective.
  Chunk own_chunk(std::int64_t length) const;

  /// Leave `values` alone until the request has finished. A helper thread advances it meanwhile, as
  /// far as it uses memory from `allocate`. Messages, which any job on several nodes needs to begin
  /// a request, advance only inside `start`, `test` and `wait`.
  template <class Scalar>
  Request start(Collective kind, const Vector<Scalar>& values);

  /// Advances as far as it can without waiting, and tells whether `request` has finished.
  bool test(Request request);
  void wait(Request request);

  /// `start` and `wait` in one.
  template <class Scalar>
  void run(Collective kind, const Vector<Scalar>& values);

  /// Seconds that this rank has spent inside `wait` and `run` with nothing to do.
  double idle_seconds() const;

private:
  friend struct detail::AgreedStart;

  class Impl;
  std::unique_ptr<Impl> impl_;
};

} // namespace talus
