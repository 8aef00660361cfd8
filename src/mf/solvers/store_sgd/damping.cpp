#include "mf/solvers/store_sgd/damping.hpp"

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/rows.hpp"

#include <cmath>

namespace talus::mf {
namespace {

constexpr std::int64_t span_length = 256;

template <class Scalar>
struct Remember {
  Scalar* records;
  const io::Index* slots;
  Scalar* before;
  RowLayout layout;

  KOKKOS_FUNCTION Scalar* record(std::int64_t i) const {
    return records + std::int64_t{slots[i]} * layout.width;
  }
  KOKKOS_FUNCTION Scalar* old(std::int64_t i) const { return before + i * (layout.rank + 1); }

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t i, Part part) const {
    for (int f = part.first; f < layout.rank; f += Part::step)
      old(i)[f] = record(i)[f];
    if (part.first == 0)
      old(i)[layout.rank] = record(i)[layout.bias];
  }
};

template <class Scalar>
struct Shorten {
  Remember<Scalar> memory;
  Scalar reach; ///< of a column with one entry, in one window on one rank
  Scalar others;

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t i, Part part) const {
    const RowLayout layout = memory.layout;
    Scalar* record = memory.record(i);
    const Scalar* old = memory.old(i);
    const Scalar way =
        reach / (reach + std::sqrt(record[layout.bias + RowScalars<Scalar>::trained]));
    const Scalar kept = 1 / (1 + 2 * others * way);
    for (int f = part.first; f < layout.rank; f += Part::step)
      record[f] = old[f] + kept * (record[f] - old[f]);
    if (part.first == 0)
      record[layout.bias] = old[layout.rank] + kept * (record[layout.bias] - old[layout.rank]);
  }
};

} // namespace

template <class Scalar>
void Damping<Scalar>::remember(const Matrix<Scalar>& records,
                               const Vector<const io::Index>& slots) {
  for_each_row("talus::mf::remember", context_.space(), traits_of(context_).teams,
               static_cast<std::int64_t>(slots.size()), {span_length, layout_.width},
               Remember<Scalar>{records.data(), slots.data(),
                                grown(context_.space(), before_, slots.size() * (layout_.rank + 1)),
                                layout_});
}

template <class Scalar>
void Damping<Scalar>::shorten_moves(const Matrix<Scalar>& records,
                                    const Vector<const io::Index>& slots, std::int64_t windows_done,
                                    double step) const {
  // An update closes about this share of a column's distance, for each unit of its step. Measured
  // on ratings: more slows the first epochs, and less lets short epochs overshoot.
  constexpr double curvature = 0.05;
  const auto done = static_cast<double>(windows_done);
  const double steps =
      2 * step * (std::sqrt(done + 1) - std::sqrt(done)) / std::sqrt(windows_) / ranks_;
  for_each_row("talus::mf::shorten_moves", context_.space(), traits_of(context_).teams,
               static_cast<std::int64_t>(slots.size()), {span_length, layout_.width},
               Shorten<Scalar>{{records.data(), slots.data(), before_.data(), layout_},
                               static_cast<Scalar>(curvature * steps),
                               static_cast<Scalar>(ranks_ - 1)});
}

template class Damping<float>;
template class Damping<double>;

} // namespace talus::mf
