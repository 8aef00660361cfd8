#include "network/layerwise/layerwise.hpp"

#include "core/kokkos/profiling.hpp"
#include "network/layerwise/kernels.hpp"

namespace talus::network {

namespace {

Matrix<float> weights_in(const Vector<float>& buffer, const Node& node) {
  return Matrix<float>(buffer.data(), node.units, node.inputs); // NOLINT(*-braced-init-list)
}

} // namespace

Layerwise::Layerwise(const Backend& backend, const Parameters& parameters, std::int64_t capacity)
    : backend_(backend), parameters_(parameters), capacity_(capacity),
      samples_(zeros<Vector<std::int64_t>>(backend_.space, "talus::network::samples", capacity)),
      values_(graph().size() + 1), deltas_(graph().size() + 1), starts_(graph().layer_starts()),
      plans_(graph().size()) {
  starts_.push_back(graph().size());
  plan_nodes();
  const auto floats = [&](std::int64_t count) {
    return allocate<Vector<float>>(backend_.space, "talus::network::values", count);
  };
  const auto length_of = [&](int n) { return capacity * graph().nodes[n].units; };
  std::int64_t shared = 0;
  std::int64_t spare = 0;
  for (int n = 0; n < graph().size(); ++n) {
    const Node& node = graph().nodes[n];
    shared += plans_[n].is_shared ? length_of(n) : 0;
    spare = std::max({spare, std::int64_t{node.units}, plans_[n].is_shared ? length_of(n) : 0,
                      plans_[n].adds ? node.weights() : 0});
  }
  shared_deltas_ = floats(shared);
  spare_ = floats(spare);
  for (int n = 0; n < graph().size(); ++n) {
    values_[n + 1] = floats(length_of(n));
    if (plans_[n].is_shared) {
      deltas_[n + 1] = Kokkos::subview(shared_deltas_, std::pair(shared - length_of(n), shared));
      shared -= length_of(n);
    } else if (plans_[n].is_trained) {
      deltas_[n + 1] = floats(length_of(n));
    }
    if (graph().nodes[n].activation != Activation::identity || drops(n))
      plans_[n].slopes = floats(length_of(n));
  }
}

void Layerwise::plan_nodes() {
  const std::vector<int> readers = graph().readers();
  for (int n = 0; n < graph().size(); ++n) {
    const Node& node = graph().nodes[n];
    Plan& plan = plans_[n];
    plan.is_trained = node.layer != Node::fixed;
    for (const int value : node.operands())
      if (value != input_value && plans_[value - 1].is_trained) {
        plan.is_trained = true;
        plans_[value - 1].is_shared = readers[value] > 1 || !node.is_dense();
      }
    for (int earlier = 0; earlier < n && node.layer != Node::fixed; ++earlier)
      plans_[earlier].adds |= graph().nodes[earlier].layer == node.layer;
    if (node.layer != Node::fixed) {
      plan.parameters = parameters_.of(node.layer);
    } else if (node.is_dense() || node.activation != Activation::identity) {
      std::vector<float> own = node.constants;
      own.resize(node.weights() + node.units);
      plan.parameters = duplicate(backend_.space, "talus::network::constants",
                                  HostVector<float>(own.data(), own.size()));
    }
  }
}

// A layer without an activation is mostly a branch's end, and only in a chain a hidden one.
bool Layerwise::drops(int n) const {
  const Node& node = graph().nodes[n];
  return node.layer != Node::fixed && node.has_biases && node.layer + 1 < layers() &&
         (node.activation != Activation::identity || is_chain_);
}

void Layerwise::set_rows(std::int64_t rows) {
  KOKKOS_EXPECTS(rows >= 0 && rows <= capacity_);
  rows_ = rows;
  if (!sparse_ && values_[input_value].size() == 0)
    for (auto* buffers : {&values_, &deltas_})
      buffers->front() = allocate<Vector<float>>(backend_.space, "talus::network::values",
                                                 capacity_ * graph().inputs);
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

OperandColumns Layerwise::columns_of(int value, int first, int width) const {
  const bool is_trained = value != input_value && plans_[value - 1].is_trained;
  return {values_[value].data() + first, is_trained ? deltas_[value].data() + first : nullptr,
          graph().width(value), width};
}

float* Layerwise::slopes_of(int n) const {
  return trains_ && plans_[n].slopes.size() > 0 ? plans_[n].slopes.data() : nullptr;
}

void Layerwise::forward_node(int n) const {
  const Node& node = graph().nodes[n];
  const Vector<float>& own = plans_[n].parameters;
  const Matrix<float> results = values(n + 1);
  if (!node.is_dense())
    combine_rows(backend_, node.operation, columns_of(node.source, node.first, node.inputs),
                 columns_of(node.other, 0, graph().width(node.other)), results);
  else if (node.is_constant())
    Kokkos::deep_copy(backend_.space, results, 0.0F);
  else if (node.source == input_value && sparse_)
    sparse_->multiply(backend_.space, weights_in(own, node), results);
  else
    blas::multiply(backend_.space, "N", values(node.source), "T", weights_in(own, node), results,
                   rounding_);
  if (node.is_dense() ? node.has_biases : node.activation != Activation::identity)
    activate(backend_, node.activation, own.data() + node.weights(), results, slopes_of(n));
  if (dropout_.chance > 0 && drops(n))
    drop_units(backend_, dropout_, node.layer, samples_, results, slopes_of(n));
}

void Layerwise::forward(int layer) const {
  const ProfilingRegion region("talus::network::forward");
  for (int n = layer == 0 ? 0 : starts_[layer]; n < starts_[layer + 1]; ++n)
    forward_node(n);
}

void Layerwise::apply(const RowLoss& loss) const {
  if (trains_ && shared_deltas_.size() > 0)
    Kokkos::deep_copy(backend_.space, shared_deltas_, 0.0F);
  if (loss.targets.extent(1) > 0)
    apply_loss(backend_, loss, samples_, outputs(), deltas(graph().size()));
}

void Layerwise::multiply_into(const Matrix<float>& sums, bool adds, const char* op_a,
                              const Matrix<float>& a, const Matrix<float>& b) const {
  const Matrix<float> product(adds ? spare_.data() : sums.data(), sums.extent(0), sums.extent(1));
  blas::multiply(backend_.space, op_a, a, "N", b, product, rounding_);
  const int width = sums.extent_int(1);
  if (adds) // as the deltas of a copy are
    combine_back(backend_, Operation::copy, {product.data(), sums.data(), width, width},
                 {product.data(), nullptr, width, width}, product);
}

void Layerwise::parameter_gradient_of(int n) const {
  const Node& node = graph().nodes[n];
  const bool is_layer = node.layer != Node::fixed;
  float* bias_gradient = is_layer && node.has_biases
                             ? parameters_.gradient(node.layer).data() + node.weights()
                             : spare_.data();
  if (bias_gradient != spare_.data() || slopes_of(n) != nullptr)
    deactivate(backend_, slopes_of(n), deltas(n + 1), bias_gradient);
  if (!is_layer || node.is_constant())
    return;
  const Matrix<float> gradient = weights_in(parameters_.gradient(node.layer), node);
  if (node.source == input_value && sparse_)
    sparse_gradient_(backend_, *sparse_, deltas(n + 1), Matrix<float>(bias_gradient, 1, node.units),
                     gradient);
  else
    multiply_into(gradient, plans_[n].adds, "T", deltas(n + 1), values(node.source));
}

void Layerwise::input_gradient_of(int n) const {
  const Node& node = graph().nodes[n];
  const Plan* source = node.source == input_value ? nullptr : &plans_[node.source - 1];
  if (!node.is_dense()) {
    OperandColumns b = columns_of(node.other, 0, graph().width(node.other));
    b.deltas = node.is_binary() ? b.deltas : nullptr;
    combine_back(backend_, node.operation, columns_of(node.source, node.first, node.inputs), b,
                 deltas(n + 1));
  } else if (source == nullptr ? is_chain_ : source->is_trained) {
    multiply_into(deltas(node.source), source != nullptr && source->is_shared, "N", deltas(n + 1),
                  weights_in(plans_[n].parameters, node));
  }
}

void Layerwise::parameter_gradient(int layer) const {
  const ProfilingRegion region("talus::network::parameter_gradient");
  for (int n = starts_[layer + 1] - 1; n > starts_[layer]; --n)
    if (plans_[n].is_trained) {
      parameter_gradient_of(n);
      input_gradient_of(n);
    }
  parameter_gradient_of(starts_[layer]);
}

void Layerwise::input_gradient(int layer) const {
  const ProfilingRegion region("talus::network::input_gradient");
  input_gradient_of(starts_[layer]);
}

} // namespace talus::network
