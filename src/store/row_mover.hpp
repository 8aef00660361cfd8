#pragma once

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/rows.hpp"
#include "store/key_map.hpp"

#include <span>

namespace talus::store {

/// Some rows of a matrix in the backend's memory.
template <class Scalar>
struct PickedRows {
  Scalar* matrix;
  std::span<const Slot> rows;
};

/// Moves rows of one width between matrices, and to and from consecutive rows on the host. Each
/// call returns when it is done. In a CPU's shape it launches nothing, and so may be called from
/// inside a parallel region.
template <class Scalar>
class RowMover {
public:
  RowMover(const ExecutionSpace& space, std::size_t width, const BackendTraits& traits)
      : space_(space), width_(width), launches_(traits.teams) {}

  const ExecutionSpace& space() const { return space_; }
  std::size_t width() const { return width_; }

  /// If `from` names no rows, they are consecutive.
  void copy(PickedRows<const Scalar> from, PickedRows<Scalar> to);
  /// Rows of `to` may repeat, here and in `add_from_host`.
  void add(PickedRows<const Scalar> from, PickedRows<Scalar> to);
  /// Into consecutive rows.
  void gather(PickedRows<const Scalar> from, Scalar* to);

  void copy_to_host(PickedRows<const Scalar> from, Scalar* to);
  void copy_from_host(const Scalar* from, PickedRows<Scalar> to);
  void add_from_host(const Scalar* from, PickedRows<Scalar> to);

  /// Where the next `run` can read two lists. Null for an empty one.
  std::pair<const Slot*, const Slot*> reachable(std::span<const Slot> first,
                                                std::span<const Slot> second);

  /// As `for_each_row`.
  template <class Body>
  void run(const char* label, std::size_t rows, const Body& body) const {
    if constexpr (host_backend)
      if (!launches_)
        return WholeRows<Body>{body}(0, static_cast<std::int64_t>(rows));
    if (rows == 0)
      return;
    for_each_row(label, space_, true, static_cast<std::int64_t>(rows),
                 {1, static_cast<std::int64_t>(width_)}, body);
    fence(space_);
  }

private:
  void transfer(std::size_t count, PickedRows<const Scalar> from, PickedRows<Scalar> to, bool adds);
  template <class T>
  const T* upload(Vector<T>& buffer, std::span<const T> values) const;

  ExecutionSpace space_;
  std::size_t width_;
  bool launches_;
  Vector<Scalar> staging_;
  Vector<Slot> sources_;
  Vector<Slot> targets_;
};

} // namespace talus::store
