#include "network/layerwise/sparse_input.hpp"

#include "blas/gemm.hpp"
#include "core/kokkos/spans.hpp"

namespace talus::network {
namespace {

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
      input.for_each_entry(item % rows, WholeRow{},
                           [&](int feature, float value) { sum += value * own[feature]; });
      outputs(item % rows, unit) = sum;
    }
  }
};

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

} // namespace talus::network
