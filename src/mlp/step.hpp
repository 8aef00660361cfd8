#pragma once

#include "collectives/agreed_start.hpp"
#include "network/layerwise/layerwise.hpp"

#include <functional>
#include <vector>

namespace talus::mlp {

/// Changes a range of a bucket's parameters, given that its gradient holds the sums of all ranks.
using Update = std::function<void(const network::Bucket&, Ring::Chunk)>;

/// Turns the ranks' gradients of a layer into new parameters on all of them, in three moves.
class Reduction {
public:
  virtual ~Reduction() = default;
  /// Starts to sum the gradients.
  virtual void begin(int layer) = 0;
  /// Waits for the sums, updates, and starts to spread the result.
  virtual void update(int layer) = 0;
  /// Waits for what was started last: the sums, or the layer's latest parameters.
  virtual void await(int layer) = 0;
};

/// Reduce-scatter, an update of this rank's own chunk, and allgather, a bucket at a time. The
/// backward pass reaches a bucket's first layer last, so the moves of that one act for all.
class RingReduction final : public Reduction {
public:
  RingReduction(Ring& ring, const network::Parameters& parameters, Update update)
      : ring_(ring), parameters_(parameters), update_(std::move(update)),
        requests_(parameters.buckets().size()) {}

  /// The part that this rank updates. It may be empty.
  Ring::Chunk own_chunk(const network::Bucket& bucket) const {
    return ring_.own_chunk(static_cast<std::int64_t>(bucket.parameters.size()));
  }

  void begin(int layer) override {
    if (const network::Bucket& bucket = parameters_.bucket_of(layer); layer == bucket.layers.begin)
      requests_[bucket.index] =
          detail::AgreedStart::start(ring_, Collective::reduce_scatter, bucket.gradient);
  }

  void update(int layer) override {
    const network::Bucket& bucket = parameters_.bucket_of(layer);
    if (layer != bucket.layers.begin)
      return;
    await(layer);
    update_(bucket, own_chunk(bucket));
    requests_[bucket.index] =
        detail::AgreedStart::start(ring_, Collective::allgather, bucket.parameters);
  }

  void await(int layer) override { ring_.wait(requests_[parameters_.bucket_of(layer).index]); }

private:
  Ring& ring_;
  const network::Parameters& parameters_;
  Update update_;
  std::vector<Ring::Request> requests_;
};

enum class Phase : std::uint8_t { forward, parameter_gradient, input_gradient, reduction };

struct StepOptions {
  bool overlap = true;
  bool first_input_gradient = false; ///< training has no use for it
  /// If set, it is called once every layer's sums have arrived, and no update comes before that.
  const std::function<void()>* before_updates = nullptr;
};

/// One step on the rows in `network.values(0)`. `set_output_deltas()` applies the loss, and
/// `timed(layer, phase, work)` must call `work()`.
///
/// With overlap, a layer's sums travel during its input gradient and both GEMMs of the next layer,
/// and its new parameters until the next forward pass needs them.
template <class SetOutputDeltas, class Timed>
void train_step(const network::Layerwise& network, Reduction& reduction, StepOptions options,
                SetOutputDeltas set_output_deltas, Timed timed) {
  for (int layer = 0; layer < network.layers(); ++layer) {
    timed(layer, Phase::reduction, [&] { reduction.await(layer); });
    timed(layer, Phase::forward, [&] { network.forward(layer); });
  }
  set_output_deltas();
  const bool defers_updates = options.before_updates != nullptr;
  for (int layer = network.layers() - 1; layer >= 0; --layer) {
    timed(layer, Phase::parameter_gradient, [&] { network.parameter_gradient(layer); });
    if (options.overlap)
      timed(layer, Phase::reduction, [&] { reduction.begin(layer); });
    if (layer > 0 || options.first_input_gradient)
      timed(layer, Phase::input_gradient, [&] { network.input_gradient(layer); });
    if (!options.overlap)
      timed(layer, Phase::reduction, [&] {
        reduction.begin(layer);
        if (!defers_updates)
          reduction.update(layer);
        reduction.await(layer);
      });
    else if (layer + 1 < network.layers() && !defers_updates)
      timed(layer + 1, Phase::reduction, [&] { reduction.update(layer + 1); });
  }
  if (defers_updates)
    timed(0, Phase::reduction, [&] {
      for (int layer = 0; layer < network.layers(); ++layer)
        reduction.await(layer);
      (*options.before_updates)();
      for (int layer = 0; layer < network.layers(); ++layer)
        reduction.update(layer);
    });
  else if (options.overlap)
    timed(0, Phase::reduction, [&] { reduction.update(0); });
}

} // namespace talus::mlp
