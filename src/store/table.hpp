#pragma once

#include "core/kokkos/allocate.hpp"
#include "store/row_mover.hpp"

namespace talus::store {

/// A rank's rows, by slot.
template <class Scalar>
class Table {
public:
  /// Starts with `count` rows of zeros.
  Table(const ExecutionSpace& space, std::size_t count, int width, const BackendTraits& traits)
      : mover(space, width, traits), rows_(zeros<Matrix<Scalar>>(space, label, count, width)) {}

  const Matrix<Scalar>& rows() const { return rows_; }
  std::size_t width() const { return mover.width(); }

  /// Keeps the rows that there are.
  void reserve(std::size_t count) {
    const std::size_t old = rows_.extent(0);
    if (count <= old)
      return;
    const auto larger =
        allocate<Matrix<Scalar>>(mover.space(), label, std::max(count, old + old / 4), width());
    copy_and_wait(mover.space(), Vector<Scalar>(larger.data(), rows_.size()),
                  Vector<const Scalar>(rows_.data(), rows_.size()));
    rows_ = larger;
  }

  /// `values` are consecutive rows on the host.
  void read(std::span<const Slot> slots, std::vector<Scalar>& values) {
    values.resize(slots.size() * width());
    mover.copy_to_host({rows_.data(), slots}, values.data());
  }
  void write(std::span<const Slot> slots, const Scalar* values) {
    mover.copy_from_host(values, {rows_.data(), slots});
  }
  void add(std::span<const Slot> slots, const Scalar* values) {
    mover.add_from_host(values, {rows_.data(), slots});
  }

  RowMover<Scalar> mover;

private:
  static constexpr const char* label = "talus::store::rows";
  Matrix<Scalar> rows_;
};

/// An infinity that was only read has not changed.
template <class Scalar>
KOKKOS_INLINE_FUNCTION Scalar change_since(Scalar now, Scalar before) {
  return now == before ? 0 : now - before;
}

/// What a value becomes that has gone from `base` to `now`, while its merge arrived at `total`.
/// If no other rank has changed it, it is not rounded, so results do not depend on where keys were.
template <class Scalar>
KOKKOS_INLINE_FUNCTION Scalar merged(Scalar total, Scalar base, Scalar now) {
  return total == base ? now : total + change_since(now, base);
}

template <class Scalar>
void add_row(Scalar* to, const Scalar* from, std::size_t width) {
  for (std::size_t at = 0; at < width; ++at)
    to[at] += from[at];
}

} // namespace talus::store
