#include "network/layerwise/sparse_input.hpp"

#include "blas/gemm.hpp"
#include "core/kokkos/spans.hpp"

namespace talus::network {
namespace {

/// Calls `visit(feature, value)` for the scaled entries of a row.
template <class Visit>
KOKKOS_FORCEINLINE_FUNCTION void for_each_entry(const SparseInput& input, std::int64_t row,
                                                Visit visit) {
  const std::int64_t sample = input.samples(row);
  const std::int64_t begin = input.features.offsets(sample);
  const std::int64_t end = input.features.offsets(sample + 1);
  const int offsets = input.offset_features.extent_int(0);
  for (std::int64_t entry = begin; entry < end; ++entry)
    if (const std::int32_t feature = input.features.indices(entry);
        feature < input.factor.extent_int(0) &&
        (offsets == 0 || !is_offset(input.mean(feature), input.factor(feature))))
      visit(feature, input.features.values(entry) * input.factor(feature));
  for (int n = 0; n < offsets; ++n) {
    const std::int32_t feature = input.offset_features(n);
    float value = 0;
    for (std::int64_t entry = begin; entry < end; ++entry)
      value += input.features.indices(entry) == feature ? input.features.values(entry) : 0;
    visit(feature, (value - input.mean(feature)) * input.factor(feature));
  }
}

/// The items go through the rows of one unit after another, whose weights then stay in the cache.
struct SparseProducts {
  SparseInput input;
  Matrix<float> weights;
  Matrix<float> outputs;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    const std::int64_t rows = outputs.extent_int(0);
    for (std::int64_t item = begin; item < end; ++item) {
      const std::int64_t unit = item / rows;
      const float* own = &weights(unit, 0);
      float sum = input.shift.size() > 0 ? -input.scratch(0, unit) : 0;
      for_each_entry(input, item % rows,
                     [&](int feature, float value) { sum += value * own[feature]; });
      outputs(item % rows, unit) = sum;
    }
  }
};

/// A unit's sums have one owner, which takes the rows in order.
struct AddSparseRows {
  SparseInput input;
  Matrix<float> deltas;
  Matrix<float> gradient;

  KOKKOS_FUNCTION void operator()(std::int64_t unit, std::int64_t /*end*/) const {
    float* own = &gradient(unit, 0);
    for (std::int64_t row = 0; row < deltas.extent_int(0); ++row)
      if (const float delta = deltas(row, unit); delta != 0)
        for_each_entry(input, row,
                       [&](int feature, float value) { own[feature] += delta * value; });
  }
};

/// Starts each unit's gradient as minus its sum of deltas times the shift.
struct StartGradient {
  Matrix<float> shift;
  Matrix<float> delta_sums;
  Matrix<float> gradient;

  KOKKOS_FUNCTION void operator()(std::int64_t begin, std::int64_t end) const {
    for (int unit = 0; unit < gradient.extent_int(0); ++unit) {
      float* __restrict own = &gradient(unit, 0);
      const float* __restrict shifts = shift.data();
      const float sum = delta_sums(0, unit);
      for (std::int64_t feature = begin; feature < end; ++feature)
        own[feature] = -sum * shifts[feature];
    }
  }
};

constexpr std::int64_t usual_entries = 32; // of a row, to judge whether threads are worth it

} // namespace

SparseInput SparseInput::without_samples(const ExecutionSpace& space,
                                         const std::vector<float>& means,
                                         const std::vector<float>& factors, int units) {
  std::vector<float> shifts(means.size());
  std::vector<std::int32_t> offsets;
  for (std::int32_t j = 0; j < std::ssize(means); ++j) {
    if (is_offset(means[j], factors[j]))
      offsets.push_back(j);
    else
      shifts[j] = means[j] * factors[j];
  }
  SparseInput input;
  input.mean = copy_to_device(space, "talus::network::mean", means);
  input.factor = copy_to_device(space, "talus::network::factor", factors);
  input.offset_features = copy_to_device(space, "talus::network::offset_features", offsets);
  if (std::ranges::count(shifts, 0.0F) < std::ssize(shifts))
    input.shift = duplicate(space, "talus::network::shift",
                            HostMatrix<float>(shifts.data(), 1, shifts.size()));
  input.scratch = zeros<Matrix<float>>(space, "talus::network::unit_scratch", 1, units);
  return input;
}

// Labels are static, since Kokkos takes a std::string and making one would allocate.
void SparseInput::multiply(const ExecutionSpace& space, const Matrix<float>& weights,
                           const Matrix<float>& outputs) const {
  static const std::string label = "talus::network::sparse_products";
  if (outputs.size() == 0)
    return;
  if (shift.size() > 0)
    blas::multiply(space, "N", shift, "T", weights, scratch);
  for_each_span(label, space, static_cast<std::int64_t>(outputs.size()),
                {outputs.extent_int(0), usual_entries}, SparseProducts{*this, weights, outputs});
}

void SparseInput::weight_gradient(const ExecutionSpace& space, const Matrix<float>& deltas,
                                  const Matrix<float>& delta_sums,
                                  const Matrix<float>& gradient) const {
  static const std::string label = "talus::network::sparse_gradient";
  if (shift.size() > 0)
    for_each_span(label, space, gradient.extent_int(1), {4096, gradient.extent_int(0)},
                  StartGradient{shift, delta_sums, gradient});
  else
    Kokkos::deep_copy(space, gradient, 0.0F);
  for_each_span(label, space, gradient.extent_int(0), {1, usual_entries * deltas.extent_int(0)},
                AddSparseRows{*this, deltas, gradient});
}

} // namespace talus::network
