#include "network/layerwise/layerwise.hpp"

#include "core/kokkos/profiling.hpp"
#include "network/layerwise/kernels.hpp"

namespace talus::network {

Layerwise::Layerwise(Backend backend, const Parameters& parameters, std::int64_t capacity)
    : backend_(std::move(backend)), parameters_(parameters), capacity_(capacity),
      samples_(zeros<Vector<std::int64_t>>(backend_.space, "talus::network::samples", capacity)),
      values_(layers() + 1), deltas_(layers() + 1), slopes_(layers()) {
  for (int layer = 0; layer < layers(); ++layer) {
    allocate_value(layer + 1);
    if (layer + 1 < layers() && node(layer).has_biases)
      slopes_[layer] = allocate<Vector<float>>(backend_.space, "talus::network::slopes",
                                               values_[layer + 1].size());
  }
}

void Layerwise::allocate_value(int value) {
  const std::int64_t length = capacity_ * parameters_.graph().width(value);
  values_[value] = allocate<Vector<float>>(backend_.space, "talus::network::values", length);
  deltas_[value] = allocate<Vector<float>>(backend_.space, "talus::network::deltas", length);
}

void Layerwise::set_rows(std::int64_t rows) {
  KOKKOS_EXPECTS(rows >= 0 && rows <= capacity_);
  rows_ = rows;
  if (!sparse_ && values_[0].size() == 0)
    allocate_value(0);
}

void Layerwise::load(const Batch& batch, std::optional<SparseInput> sparse, bool trains,
                     blas::Rounding rounding) {
  sparse_ = std::move(sparse);
  if (sparse_)
    sparse_->samples = samples_;
  trains_ = trains;
  dropout_ = batch.dropout;
  rounding_ = rounding;
  set_rows(batch.rows);
  gather_batch(backend_, batch, samples_, values(0));
}

Matrix<float> Layerwise::rows_of(const Vector<float>& buffer, int value) const {
  const int width = value == 0 && sparse_ ? 0 : parameters_.graph().width(value);
  return Matrix<float>(buffer.data(), rows_, width); // NOLINT(*-braced-init-list)
}

Matrix<float> Layerwise::weights_in(const Vector<float>& buffer, int layer) const {
  // NOLINTNEXTLINE(*-braced-init-list)
  return Matrix<float>(buffer.data(), node(layer).units, node(layer).inputs);
}

void Layerwise::forward(int layer) const {
  const ProfilingRegion region("talus::network::forward");
  const Node& own = node(layer);
  const Matrix<float> weights = weights_in(parameters_.of(layer), layer);
  const Matrix<float> outputs = values(layer + 1);
  if (own.source == 0 && sparse_)
    sparse_->multiply(backend_.space, weights, outputs);
  else
    blas::multiply(backend_.space, "N", values(own.source), "T", weights, outputs, rounding_);
  if (own.has_biases)
    activate(backend_, own.activation, weights.data() + own.weights(), outputs, slopes_of(layer));
  if (dropout_.chance > 0 && layer + 1 < layers())
    drop_units(backend_, dropout_, layer, samples_, outputs, slopes_of(layer));
}

void Layerwise::apply(const RowLoss& loss) const {
  if (loss.targets.extent(1) > 0)
    apply_loss(backend_, loss, samples_, values(layers()), deltas(layers()));
}

void Layerwise::parameter_gradient(int layer) const {
  const ProfilingRegion region("talus::network::parameter_gradient");
  const Node& own = node(layer);
  const Matrix<float> gradient = weights_in(parameters_.gradient(layer), layer);
  float* bias_gradient = gradient.data() + own.weights();
  if (own.has_biases)
    deactivate(backend_, slopes_of(layer), deltas(layer + 1), bias_gradient);
  if (own.source == 0 && sparse_)
    sparse_->weight_gradient(backend_.space, deltas(layer + 1),
                             Matrix<float>(bias_gradient, 1, own.units), gradient);
  else
    blas::multiply(backend_.space, "T", deltas(layer + 1), "N", values(own.source), gradient,
                   rounding_);
}

void Layerwise::input_gradient(int layer) const {
  const ProfilingRegion region("talus::network::input_gradient");
  blas::multiply(backend_.space, "N", deltas(layer + 1), "N",
                 weights_in(parameters_.of(layer), layer), deltas(node(layer).source), rounding_);
}

} // namespace talus::network
