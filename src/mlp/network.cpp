#include "mlp/network.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"

namespace talus::mlp {

const Layer& Architecture::kind(int layer) const {
  static const Layer bare_product;
  return biases ? layer_of(layer + 1 < layers() ? activation : Activation::identity) : bare_product;
}

Network::Network(const Context& context, Architecture architecture, std::int64_t capacity,
                 const Allocator& allocator)
    : context_(context), architecture_(std::move(architecture)), capacity_(capacity),
      values_(layers() + 1), slopes_(layers() + 1), deltas_(layers() + 1) {
  constexpr std::int64_t least_alone = 1 << 16;
  for (int first = 0, end = 1; first < layers(); first = end++) {
    for (std::int64_t length = architecture_.parameters(first);
         length < least_alone && end < layers() && architecture_.parameters(end) < least_alone;)
      length += architecture_.parameters(end++);
    allocate_bucket({first, end}, allocator);
  }
  for (int level = 1; level <= layers(); ++level)
    allocate_level(level);
}

void Network::allocate_bucket(Range layers, const Allocator& allocator) {
  constexpr std::int64_t line = 16; // each layer starts on a cache line
  std::vector<std::pair<std::int64_t, std::int64_t>> places;
  std::int64_t length = 0;
  for (auto layer = static_cast<int>(layers.begin); layer < layers.end; ++layer) {
    const std::int64_t begin = round_up(length, line);
    length = places.emplace_back(begin, begin + architecture_.parameters(layer)).second;
  }
  const Bucket bucket{layers, allocator(length), allocator(length)};
  for (const auto& place : places) {
    buckets_.push_back(bucket);
    parameters_.push_back(Kokkos::subview(bucket.parameters, place));
    gradients_.push_back(Kokkos::subview(bucket.gradient, place));
  }
}

void Network::allocate_level(int level) {
  const std::int64_t length = capacity_ * architecture_.widths[level];
  values_[level] = allocate<Vector<float>>(context_.space(), "talus::mlp::values", length);
  deltas_[level] = allocate<Vector<float>>(context_.space(), "talus::mlp::deltas", length);
  if (level > 0 && layer_of(architecture_.activation).keeps_slopes())
    slopes_[level] = allocate<Vector<float>>(context_.space(), "talus::mlp::slopes", length);
}

void Network::set_rows(std::int64_t rows, std::optional<SparseInput> sparse, Dropout dropout,
                       blas::Rounding rounding) {
  KOKKOS_EXPECTS(rows >= 0 && rows <= capacity_);
  rows_ = rows;
  sparse_ = std::move(sparse);
  dropout_ = std::move(dropout);
  rounding_ = rounding;
  if (!sparse_ && values_[0].size() == 0)
    allocate_level(0);
}

Matrix<float> Network::rows_of(const Vector<float>& buffer, int level) const {
  const int width = level == 0 && sparse_ ? 0 : architecture_.widths[level];
  return Matrix<float>(buffer.data(), rows_, width); // NOLINT(*-braced-init-list)
}

Matrix<float> Network::weights_in(const Vector<float>& buffer, int layer) const {
  const auto& widths = architecture_.widths;
  return Matrix<float>(buffer.data(), widths[layer + 1],
                       widths[layer]); // NOLINT(*-braced-init-list)
}

LayerPass Network::pass(int layer) const {
  KOKKOS_EXPECTS(layer >= 0 && layer < layers());
  const std::int64_t weights = architecture_.weights(layer);
  return {context_,
          values(layer),
          values(layer + 1),
          deltas(layer),
          deltas(layer + 1),
          weights_in(parameters_[layer], layer),
          weights_in(gradients_[layer], layer),
          parameters_[layer].data() + weights,
          gradients_[layer].data() + weights,
          slopes_[layer + 1].data(),
          layer == 0 && sparse_ ? &*sparse_ : nullptr,
          rounding_};
}

void Network::forward(int layer) const {
  const ProfilingRegion region("talus::mlp::forward");
  architecture_.kind(layer).forward(pass(layer));
  if (layer + 1 < layers())
    dropout_.forward(context_, layer, values(layer + 1));
}

void Network::parameter_gradient(int layer) const {
  const ProfilingRegion region("talus::mlp::parameter_gradient");
  if (layer + 1 < layers())
    dropout_.backward(context_, layer, values(layer + 1), deltas(layer + 1));
  architecture_.kind(layer).parameter_gradient(pass(layer));
}

void Network::input_gradient(int layer) const {
  const ProfilingRegion region("talus::mlp::input_gradient");
  architecture_.kind(layer).input_gradient(pass(layer));
}

} // namespace talus::mlp
