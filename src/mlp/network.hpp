#pragma once

#include "core/util/range.hpp"
#include "mlp/layers/dropout.hpp"
#include "mlp/layers/layer.hpp"

#include <functional>
#include <vector>

namespace talus::mlp {

struct Architecture {
  std::vector<int> widths;                  ///< from the inputs to the outputs
  Activation activation = Activation::relu; ///< after every layer but the last
  bool biases = true;                       ///< without them there is no activation either

  int layers() const { return static_cast<int>(widths.size()) - 1; }
  const Layer& kind(int layer) const;
  std::int64_t weights(int layer) const { return std::int64_t{widths[layer]} * widths[layer + 1]; }
  /// A layer's weights, outputs x inputs, are followed by its biases.
  std::int64_t parameters(int layer) const {
    return weights(layer) + (biases ? widths[layer + 1] : 0);
  }
};

/// Consecutive layers whose parameters lie end to end, as do their gradients, so that one
/// collective serves them all. A collective of a small layer would cost little but latency.
struct Bucket {
  Range layers;
  Vector<float> parameters;
  Vector<float> gradient;
};

/// One rank's copy of the parameters, and the buffers of a pass over up to `capacity` rows.
/// Level 0 is the input, and level l + 1 is the output of layer l.
class Network {
public:
  using Allocator = std::function<Vector<float>(std::int64_t)>;

  /// Parameters and gradients come from `allocator`, bucket by bucket, and must be zeros.
  Network(const Context& context, Architecture architecture, std::int64_t capacity,
          const Allocator& allocator);

  const Architecture& architecture() const { return architecture_; }
  int layers() const { return architecture_.layers(); }
  const Vector<float>& parameters(int layer) const { return parameters_[layer]; }
  const Vector<float>& gradient(int layer) const { return gradients_[layer]; }
  const Bucket& bucket_of(int layer) const { return buckets_[layer]; }

  /// Prepares the following calls for so many rows. Their inputs are `sparse`, or else are to be
  /// written to `values(0)`, which takes memory only from the first such call on.
  void set_rows(std::int64_t rows, std::optional<SparseInput> sparse = std::nullopt,
                Dropout dropout = {}, blas::Rounding rounding = blas::Rounding::none);
  Matrix<float> values(int level) const { return rows_of(values_[level], level); }
  /// The gradient of the loss by `values(level)`.
  Matrix<float> deltas(int level) const { return rows_of(deltas_[level], level); }

  void forward(int layer) const;
  /// Needs `deltas(layer + 1)`, and takes them back through the activation.
  void parameter_gradient(int layer) const;
  /// Follows `parameter_gradient`, and is the last use of the layer's weights.
  void input_gradient(int layer) const;

private:
  Matrix<float> rows_of(const Vector<float>& buffer, int level) const;
  Matrix<float> weights_in(const Vector<float>& buffer, int layer) const;
  LayerPass pass(int layer) const;
  void allocate_bucket(Range layers, const Allocator& allocator);
  void allocate_level(int level);

  Context context_;
  Architecture architecture_;
  std::int64_t capacity_;
  std::int64_t rows_ = 0;
  std::optional<SparseInput> sparse_;
  Dropout dropout_;
  blas::Rounding rounding_ = blas::Rounding::none;
  std::vector<Bucket> buckets_; // for each layer
  std::vector<Vector<float>> parameters_;
  std::vector<Vector<float>> gradients_;
  std::vector<Vector<float>> values_;
  std::vector<Vector<float>> slopes_;
  std::vector<Vector<float>> deltas_;
};

} // namespace talus::mlp
