#include "store/row_mover.hpp"

#include "core/allocate.hpp"
#include "core/vectors.hpp"

namespace talus::detail {
namespace {

template <class Scalar>
struct MoveElement {
  const Scalar* from;
  const Slot* sources; ///< null for consecutive rows
  Scalar* to;
  const Slot* targets;
  std::size_t width;
  bool adds;

  KOKKOS_FUNCTION const Scalar* source(std::size_t row) const {
    return from + (sources != nullptr ? sources[row] : row) * width;
  }
  KOKKOS_FUNCTION Scalar* target(std::size_t row) const {
    return to + (targets != nullptr ? targets[row] : row) * width;
  }

  KOKKOS_FUNCTION void operator()(std::int64_t element) const {
    const std::size_t row = element / width;
    const std::size_t at = element % width;
    if (adds)
      Kokkos::atomic_add(target(row) + at, source(row)[at]);
    else
      target(row)[at] = source(row)[at];
  }
};

/// The first `count` elements of `buffer`, which grows if it must.
template <class T>
Vector<T> front_of(Vector<T>& buffer, std::size_t count) {
  if (buffer.size() < count)
    buffer = allocate<Vector<T>>("talus::store::staging", count + count / 4);
  return part_of(buffer, 0, count);
}

template <class T>
const T* stage(const ExecutionSpace& space, Vector<T>& buffer, std::span<const T> values) {
  if (values.empty())
    return nullptr;
  Kokkos::deep_copy(space, front_of(buffer, values.size()),
                    HostVector<const T>(values.data(), values.size()));
  return buffer.data();
}

} // namespace

template <class Scalar>
void RowMover<Scalar>::transfer(std::size_t count, PickedRows<const Scalar> from,
                                PickedRows<Scalar> to, bool adds) {
  if (count == 0)
    return;
  if (staged_) {
    using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>;
    Kokkos::parallel_for(
        "talus::store::move_rows", Policy(space_, 0, static_cast<std::int64_t>(count * width_)),
        MoveElement<Scalar>{from.matrix, stage(space_, sources_, from.rows), to.matrix,
                            stage(space_, targets_, to.rows), width_, adds});
    space_.fence();
    return;
  }
  const MoveElement<Scalar> move{from.matrix,    from.rows.data(), to.matrix,
                                 to.rows.data(), width_,           adds};
  for (std::size_t row = 0; row < count; ++row) {
    if (adds)
      std::transform(move.source(row), move.source(row) + width_, move.target(row),
                     move.target(row), std::plus());
    else
      std::copy_n(move.source(row), width_, move.target(row));
  }
}

template <class Scalar>
const Scalar* RowMover<Scalar>::upload(const Scalar* rows, std::size_t count) {
  return staged_ ? stage(space_, staging_, std::span(rows, count * width_)) : rows;
}

template <class Scalar>
void RowMover<Scalar>::copy(PickedRows<const Scalar> from, PickedRows<Scalar> to) {
  transfer(to.rows.size(), from, to, false);
}

template <class Scalar>
void RowMover<Scalar>::add(PickedRows<const Scalar> from, PickedRows<Scalar> to) {
  transfer(to.rows.size(), from, to, true);
}

template <class Scalar>
void RowMover<Scalar>::copy_to_host(PickedRows<const Scalar> from, Scalar* to) {
  if (!staged_ || from.rows.empty()) {
    transfer(from.rows.size(), from, {to, {}}, false);
    return;
  }
  const Vector<Scalar> packed = front_of(staging_, from.rows.size() * width_);
  transfer(from.rows.size(), from, {packed.data(), {}}, false);
  Kokkos::deep_copy(space_, HostVector<Scalar>(to, packed.size()), packed);
  space_.fence();
}

template <class Scalar>
void RowMover<Scalar>::copy_from_host(const Scalar* from, PickedRows<Scalar> to) {
  copy({upload(from, to.rows.size()), {}}, to);
}

template <class Scalar>
void RowMover<Scalar>::add_from_host(const Scalar* from, PickedRows<Scalar> to) {
  add({upload(from, to.rows.size()), {}}, to);
}

template class RowMover<float>;
template class RowMover<double>;

} // namespace talus::detail
