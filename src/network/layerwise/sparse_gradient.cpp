#include "network/layerwise/sparse_gradient.hpp"

namespace talus::network {
namespace {

/// A unit's sums have one owner, which takes the rows in order.
struct AddSparseRows {
  SparseInput input;
  Matrix<float> deltas;
  Matrix<float> gradient;

  void operator()(std::int64_t unit, std::int64_t /*end*/) const {
    float* own = &gradient(unit, 0);
    for (std::int64_t row = 0; row < deltas.extent_int(0); ++row)
      if (const float delta = deltas(row, unit); delta != 0)
        input.for_each_entry(row, WholeRow{},
                             [&](int feature, float value) { own[feature] += delta * value; });
  }
};

/// Starts each unit's gradient as minus its sum of deltas times the shift.
struct StartGradient {
  Matrix<float> shift;
  Matrix<float> delta_sums;
  Matrix<float> gradient;

  void operator()(std::int64_t begin, std::int64_t end) const {
    for (int unit = 0; unit < gradient.extent_int(0); ++unit) {
      float* __restrict own = &gradient(unit, 0);
      const float* __restrict shifts = shift.data();
      const float sum = delta_sums(0, unit);
      for (std::int64_t feature = begin; feature < end; ++feature)
        own[feature] = -sum * shifts[feature];
    }
  }
};

struct CountEntries {
  SparseInput input;
  std::int64_t* counts;

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    input.for_each_entry(row, part, [&](int feature, float) {
      Kokkos::atomic_add(counts + feature, std::int64_t{1});
    });
  }
};

/// Gives each feature an empty group, with room for its entries.
struct MakeRoom {
  std::int64_t* counts;
  std::int64_t* total;
  Range* groups;

  KOKKOS_FUNCTION void operator()(std::int64_t feature, std::int64_t /*end*/) const {
    const std::int64_t count = counts[feature];
    const std::int64_t first = count > 0 ? Kokkos::atomic_fetch_add(total, count) : 0;
    groups[feature] = {first, first};
    counts[feature] = 0;
  }
};

struct PlaceEntries {
  SparseInput input;
  std::int64_t* total;
  Range* groups;
  SparseGradient::Entry* entries;

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    if (row == 0 && part.first == 0)
      *total = 0;
    input.for_each_entry(row, part, [&](int feature, float value) {
      entries[Kokkos::atomic_fetch_add(&groups[feature].end, std::int64_t{1})] = {
          static_cast<std::int32_t>(row), value};
    });
  }
};

/// A group's entries come in any order, so their terms are added as whole numbers.
struct SumGroups {
  const Range* groups;
  const SparseGradient::Entry* entries;
  Matrix<float> deltas;
  Matrix<float> shift;
  Matrix<float> delta_sums;
  Matrix<float> gradient;

  KOKKOS_FUNCTION float sum_of(Range group, std::int64_t unit) const {
    const auto term = [&](std::int64_t at) {
      return deltas(entries[at].row, unit) * entries[at].value;
    };
    float largest = 0;
    float finite = 0; // 0 times anything else is NaN
    for (std::int64_t at = group.begin; at < group.end; ++at) {
      const float size = std::fabs(term(at));
      largest = size > largest ? size : largest;
      finite += 0 * size;
    }
    if (largest == 0 || finite != 0)
      return finite;
    const double scale = 0x1p62 / (double{largest} * static_cast<double>(group.end - group.begin));
    std::int64_t sum = 0;
    for (std::int64_t at = group.begin; at < group.end; ++at)
      sum += static_cast<std::int64_t>(term(at) * scale);
    return static_cast<float>(static_cast<double>(sum) / scale);
  }

  KOKKOS_FUNCTION void operator()(std::int64_t at, std::int64_t /*end*/) const {
    const std::int64_t unit = at / gradient.extent_int(1);
    const std::int64_t feature = at % gradient.extent_int(1);
    const float start = shift.size() > 0 ? -delta_sums(0, unit) * shift(0, feature) : 0;
    gradient(unit, feature) = start + sum_of(groups[feature], unit);
  }
};

} // namespace

// Labels are static, since Kokkos takes a std::string and making one would allocate.
void SparseGradient::group_by_feature(const ExecutionSpace& space, const SparseInput& input,
                                      std::int64_t rows) {
  static const std::string label = "talus::network::group_by_feature";
  const std::int64_t features = std::ssize(input.factor);
  if (counts_.size() == 0) {
    counts_ = zeros<Vector<std::int64_t>>(space, label, features + 1);
    groups_ = allocate<Vector<Range>>(space, label, features);
  }
  // A batch has no sample twice.
  const std::int64_t stored =
      std::min(rows * input.features.longest, std::ssize(input.features.values));
  Entry* entries = grown(space, entries_, stored + rows * std::ssize(input.offset_features));
  std::int64_t* total = counts_.data() + features;
  const HostGrain grain{1, SparseInput::usual_entries};
  for_each_row(label, space, true, rows, grain, CountEntries{input, counts_.data()});
  for_each_span(label, space, features, {}, MakeRoom{counts_.data(), total, groups_.data()});
  for_each_row(label, space, true, rows, grain,
               PlaceEntries{input, total, groups_.data(), entries});
}

void SparseGradient::operator()(const Backend& backend, const SparseInput& input,
                                const Matrix<float>& deltas, const Matrix<float>& delta_sums,
                                const Matrix<float>& gradient) {
  static const std::string label = "talus::network::sparse_gradient";
  const ExecutionSpace& space = backend.space;
  if constexpr (host_backend)
    if (!backend.teams) {
      if (input.shift.size() > 0)
        for_each_span(label, space, gradient.extent_int(1), {4096, gradient.extent_int(0)},
                      StartGradient{input.shift, delta_sums, gradient});
      else
        Kokkos::deep_copy(space, gradient, 0.0F);
      for_each_span(label, space, gradient.extent_int(0),
                    {1, SparseInput::usual_entries * deltas.extent_int(0)},
                    AddSparseRows{input, deltas, gradient});
      return;
    }
  group_by_feature(space, input, deltas.extent_int(0));
  for_each_span(
      label, space, std::ssize(gradient), {},
      SumGroups{groups_.data(), entries_.data(), deltas, input.shift, delta_sums, gradient});
}

} // namespace talus::network
