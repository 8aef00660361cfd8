#pragma once

#include "store/key_map.hpp"

#include <talus/core/views.hpp>

#include <span>

namespace talus::detail {

/// Some rows of a matrix in the backend's memory.
template <class Scalar>
struct PickedRows {
  Scalar* matrix;
  std::span<const Slot> rows;
};

/// Moves rows of one width between matrices, and to and from consecutive rows on the host. Each
/// call returns when it is done. Unless `staged`, it launches nothing, and so may be called from
/// inside a parallel region.
template <class Scalar>
class RowMover {
public:
  RowMover(const ExecutionSpace& space, int width, bool staged)
      : space_(space), width_(width), staged_(staged) {}

  std::size_t width() const { return width_; }

  void copy(PickedRows<const Scalar> from, PickedRows<Scalar> to);
  /// Rows of `to` may repeat, here and in `add_from_host`.
  void add(PickedRows<const Scalar> from, PickedRows<Scalar> to);

  void copy_to_host(PickedRows<const Scalar> from, Scalar* to);
  void copy_from_host(const Scalar* from, PickedRows<Scalar> to);
  void add_from_host(const Scalar* from, PickedRows<Scalar> to);

private:
  /// Empty `rows` stand for consecutive ones.
  void transfer(std::size_t count, PickedRows<const Scalar> from, PickedRows<Scalar> to, bool adds);
  const Scalar* upload(const Scalar* rows, std::size_t count);

  ExecutionSpace space_;
  std::size_t width_;
  bool staged_;
  Vector<Scalar> staging_;
  Vector<Slot> sources_;
  Vector<Slot> targets_;
};

} // namespace talus::detail
