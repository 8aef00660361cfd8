#include "mf/damping.hpp"

#include "core/spans.hpp"

#include <cmath>

namespace talus::detail {
namespace {

constexpr std::int64_t span_length = 256;

template <class Scalar>
struct Remember {
  Matrix<Scalar> records;
  Vector<const Index> slots;
  Matrix<Scalar> before;
  RowLayout layout;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    const int rank = layout.rank;
    for (std::int64_t i = begin; i < end; ++i) {
      const Scalar* record = &records(slots(i), 0);
      Scalar* old = &before(i, 0);
      for (int f = 0; f < rank; ++f)
        old[f] = record[f];
      old[rank] = record[layout.bias];
    }
  }
};

template <class Scalar>
struct Shorten {
  Remember<Scalar> memory;
  Scalar reach; ///< of a column with one entry, in one window on one rank
  Scalar others;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    const RowLayout layout = memory.layout;
    for (std::int64_t i = begin; i < end; ++i) {
      Scalar* record = &memory.records(memory.slots(i), 0);
      const Scalar* old = &memory.before(i, 0);
      const Scalar way = reach / (reach + std::sqrt(scalars_of(record, layout).inverse_count));
      const Scalar kept = 1 / (1 + 2 * others * way);
      for (int f = 0; f < layout.rank; ++f)
        record[f] = old[f] + kept * (record[f] - old[f]);
      record[layout.bias] = old[layout.rank] + kept * (record[layout.bias] - old[layout.rank]);
    }
  }
};

} // namespace

template <class Scalar>
void Damping<Scalar>::remember(const Matrix<Scalar>& records, const Vector<const Index>& slots) {
  if (before_.extent(0) < slots.size())
    before_ = allocate<Matrix<Scalar>>("talus::mf::before", slots.size() + slots.size() / 8,
                                       layout_.rank + 1);
  for_each_span("talus::mf::remember", space_, static_cast<std::int64_t>(slots.size()), span_length,
                Remember<Scalar>{records, slots, before_, layout_});
}

template <class Scalar>
void Damping<Scalar>::shorten_moves(const Matrix<Scalar>& records, const Vector<const Index>& slots,
                                    std::int64_t windows_done, double step) const {
  // An update closes about this share of a column's distance, for each unit of its step. Measured
  // on ratings: more slows the first epochs, and less lets short epochs overshoot.
  constexpr double curvature = 0.05;
  const auto done = static_cast<double>(windows_done);
  const double steps =
      2 * step * (std::sqrt(done + 1) - std::sqrt(done)) / std::sqrt(windows_) / ranks_;
  for_each_span("talus::mf::shorten_moves", space_, static_cast<std::int64_t>(slots.size()),
                span_length,
                Shorten<Scalar>{{records, slots, before_, layout_},
                                static_cast<Scalar>(curvature * steps),
                                static_cast<Scalar>(ranks_ - 1)});
}

template class Damping<float>;
template class Damping<double>;

} // namespace talus::detail
