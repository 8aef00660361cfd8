#pragma once

#include "blas/gemm.hpp"
#include "network/layerwise/elementwise.hpp"
#include "network/layerwise/sparse_gradient.hpp"
#include "network/parts/loss.hpp"
#include "network/parts/parameters.hpp"

#include <optional>

namespace talus::network {

/// The passes of any network, with a matrix product for each layer. None waits for its kernels.
/// The calls for a layer also cover the nodes up to the next, and those for layer 0 any before it.
class Layerwise {
public:
  /// For up to `capacity` rows. The `parameters` must outlive it.
  Layerwise(const Backend& backend, const Parameters& parameters, std::int64_t capacity);

  int layers() const { return parameters_.layers(); }

  /// Prepares the following calls for so many rows, whose inputs are to be written to `values(0)`.
  void set_rows(std::int64_t rows);
  /// Or for a batch, whose features may be `sparse`. It fills in the samples of those.
  void load(const Batch& batch, std::optional<SparseInput> sparse, bool trains,
            blas::Rounding rounding = blas::Rounding::none);

  Matrix<float> values(int value) const { return rows_of(values_[value], value); }
  Matrix<float> outputs() const { return values(graph().size()); }
  /// The gradient of the loss by `values(value)`.
  Matrix<float> deltas(int value) const { return rows_of(deltas_[value], value); }

  void forward(int layer) const;
  /// After the forward pass: sets the last deltas.
  void apply(const RowLoss& loss) const;
  /// Takes the deltas back to the layer's first node, and through its activation.
  void parameter_gradient(int layer) const;
  /// Follows `parameter_gradient`, and is the last use of the layer's weights.
  void input_gradient(int layer) const;

private:
  /// What a node needs besides its values.
  struct Plan {
    Vector<float> parameters; ///< of its layer, or its constants, or zeros for biases
    Vector<float> slopes;     ///< empty without an activation
    bool is_trained = false;  ///< whether its value depends on a layer
    bool is_shared = false;   ///< whether its readers add to its deltas
    bool adds = false;        ///< whether a later node has begun its layer's gradient
  };

  const Graph& graph() const { return parameters_.graph(); }
  Matrix<float> rows_of(const Vector<float>& buffer, int value) const;
  OperandColumns columns_of(int value, int first, int width) const;
  float* slopes_of(int n) const;
  bool drops(int n) const;
  void plan_nodes();
  void forward_node(int n) const;
  void parameter_gradient_of(int n) const;
  void input_gradient_of(int n) const;
  void multiply_into(const Matrix<float>& sums, bool adds, const char* op_a, const Matrix<float>& a,
                     const Matrix<float>& b) const;

  Backend backend_;
  const Parameters& parameters_;
  std::int64_t capacity_;
  std::int64_t rows_ = 0;
  bool trains_ = false;
  std::optional<SparseInput> sparse_;
  mutable SparseGradient sparse_gradient_; // which has only scratch memory
  Dropout dropout_;
  blas::Rounding rounding_ = blas::Rounding::none;
  Vector<std::int64_t> samples_;
  std::vector<Vector<float>> values_; // the inputs take memory only once they are dense
  std::vector<Vector<float>> deltas_;
  std::vector<int> starts_; // of each layer, and then the end
  std::vector<Plan> plans_;
  bool is_chain_ = graph().is_chain();
  Vector<float> shared_deltas_;
  Vector<float> spare_; // for a product that is to be added, or sums that are not needed
};

} // namespace talus::network
