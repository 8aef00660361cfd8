#pragma once

#include <talus/core/views.hpp>
#include <talus/runtime/context.hpp>
#include <talus/store/options.hpp>

#include <cstdint>
#include <limits>
#include <memory>
#include <span>

namespace talus::store {

using Key = std::int64_t;
using Keys = std::span<const Key>;
using Clock = std::int64_t;
inline constexpr Clock forever = std::numeric_limits<Clock>::max();

struct Request {
  std::int64_t number = -1; ///< by default, one that has finished
};

/// Key i of a batch is in `rows(indices(i), ...)`.
template <class Scalar>
struct Slots {
  /// Of all keys on this rank. Asking for further slots may move it, so use the latest with all
  /// indices.
  Matrix<Scalar> rows;
  Vector<const std::uint32_t> indices;
};

/// A row of float or double for each key, spread over the ranks, which move and replicate the rows
/// that they announce. A window is the time between two ticks of the clock.
///
/// - No update is lost or applied twice.
/// - A rank reads its own writes.
/// - A read at clock c includes all writes from clock c - 2 and earlier, and all from before the
///   last `synchronize`.
///
/// Only the members that say so are collective. Ranks serve each other inside calls to any Store,
/// so `synchronize` before blocking elsewhere while another rank may be waiting for a remote key.
/// An unknown key or a wrong shape throws std::invalid_argument on that rank, and changes nothing.
/// After a PeerTimeout, the Store is unusable.
template <class Scalar>
class Store {
public:
  /// The keys 0 .. `keys` - 1, with rows of `width` zeros. Collective.
  Store(const Context& context, Key keys, int width, const Options& options = {});
  Store(Store&&) noexcept;
  Store& operator=(Store&&) noexcept;
  /// Collective.
  ~Store();

  /// Row i of `values` is for `keys[i]`. Keys may repeat.
  void pull(Keys keys, const Matrix<Scalar>& values);
  /// Adds to the rows.
  void push(Keys keys, const Matrix<const Scalar>& updates);

  /// Leave `values` alone until the request has finished.
  Request start_pull(Keys keys, const Matrix<Scalar>& values);
  /// `updates` may be reused at once.
  Request start_push(Keys keys, const Matrix<const Scalar>& updates);
  bool test(Request request);
  void wait(Request request);

  /// Announces that this rank will use `keys` from clock `begin` up to `end`. It takes effect at
  /// the next `advance` or `synchronize`. If `begin` is two or more ahead, the rows travel during
  /// the window before, and nothing waits for them.
  void intend(Keys keys, Clock begin, Clock end);

  /// Where the keys are, until the next collective call. Kernels may read them there, and what they
  /// change counts as pushed. Keys that intent has not brought here are fetched now.
  Slots<Scalar> slots(Keys keys);

  /// Moves messages on. Call it now and then during long work; kernels may be using their slots.
  void progress();

  /// Finishes all requests and ends the window. Collective.
  void advance();
  /// Finishes all requests and merges all replicas, so that every rank reads the same. Collective.
  void synchronize();
  /// Synchronises, and then overwrites rows. No two ranks may give the same key. Collective.
  void assign(Keys keys, const Matrix<const Scalar>& values);

  Clock clock() const;
  /// Of this rank.
  Statistics statistics() const;

private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

} // namespace talus::store
