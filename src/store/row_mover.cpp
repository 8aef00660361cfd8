#include "store/row_mover.hpp"

#include "core/kokkos/allocate.hpp"

namespace talus::store {
namespace {

template <class Scalar>
struct MoveRow {
  const Scalar* from;
  const Slot* sources; ///< null for consecutive rows
  Scalar* to;
  const Slot* targets;
  std::size_t width;
  bool adds;

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    const Scalar* __restrict source = from + (sources != nullptr ? sources[row] : row) * width;
    Scalar* __restrict target = to + (targets != nullptr ? targets[row] : row) * width;
    for (std::size_t at = part.first; at < width; at += Part::step) {
      if (!adds)
        target[at] = source[at];
      else if constexpr (std::is_same_v<Part, WholeRow>)
        target[at] += source[at];
      else
        Kokkos::atomic_add(target + at, source[at]);
    }
  }
};

} // namespace

template <class Scalar>
template <class T>
const T* RowMover<Scalar>::upload(Vector<T>& buffer, std::span<const T> values) const {
  if (values.empty())
    return nullptr;
  if (!launches_)
    return values.data();
  Kokkos::deep_copy(space_, Vector<T>(grown(space_, buffer, values.size()), values.size()),
                    HostVector<const T>(values.data(), values.size()));
  return buffer.data();
}

template <class Scalar>
std::pair<const Slot*, const Slot*> RowMover<Scalar>::reachable(std::span<const Slot> first,
                                                                std::span<const Slot> second) {
  return {upload(sources_, first), upload(targets_, second)};
}

template <class Scalar>
void RowMover<Scalar>::transfer(std::size_t count, PickedRows<const Scalar> from,
                                PickedRows<Scalar> to, bool adds) {
  const auto [sources, targets] = reachable(from.rows, to.rows);
  run("talus::store::move_rows", count,
      MoveRow<Scalar>{from.matrix, sources, to.matrix, targets, width_, adds});
}

template <class Scalar>
void RowMover<Scalar>::copy(PickedRows<const Scalar> from, PickedRows<Scalar> to) {
  KOKKOS_EXPECTS(from.rows.empty() || from.rows.size() == to.rows.size());
  transfer(to.rows.size(), from, to, false);
}

template <class Scalar>
void RowMover<Scalar>::add(PickedRows<const Scalar> from, PickedRows<Scalar> to) {
  transfer(to.rows.size(), from, to, true);
}

template <class Scalar>
void RowMover<Scalar>::gather(PickedRows<const Scalar> from, Scalar* to) {
  transfer(from.rows.size(), from, {to, {}}, false);
}

template <class Scalar>
void RowMover<Scalar>::copy_to_host(PickedRows<const Scalar> from, Scalar* to) {
  const std::size_t count = from.rows.size() * width_;
  if (!launches_ || count == 0)
    return gather(from, to);
  gather(from, grown(space_, staging_, count));
  copy_and_wait(space_, HostVector<Scalar>(to, count), Vector<Scalar>(staging_.data(), count));
}

template <class Scalar>
void RowMover<Scalar>::copy_from_host(const Scalar* from, PickedRows<Scalar> to) {
  copy({upload(staging_, std::span(from, to.rows.size() * width_)), {}}, to);
}

template <class Scalar>
void RowMover<Scalar>::add_from_host(const Scalar* from, PickedRows<Scalar> to) {
  add({upload(staging_, std::span(from, to.rows.size() * width_)), {}}, to);
}

template class RowMover<float>;
template class RowMover<double>;

} // namespace talus::store
