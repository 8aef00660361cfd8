#pragma once

#include <talus/io/results.hpp>
#include <talus/io/samples.hpp>
#include <talus/mlp/options.hpp>
#include <talus/network/network.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace talus::mlp {

/// Means over the samples of all ranks.
struct Metrics {
  double loss = 0;
  std::optional<double> accuracy; ///< for classes; with several labels, all must be right
  /// Under the squared loss, for each output: the root of the mean squared error, and the share of
  /// the labels' variance that the model explains, which is NaN if they do not vary.
  std::vector<double> rmse = {};
  std::vector<double> r2 = {};
  /// Likewise, as in an OutputScore. Only predicting measures them.
  std::vector<double> median_relative_error = {};
  std::vector<double> largest_relative_error = {};
};

struct Predictions {
  /// For each of this rank's samples: the probability of each class, or the predicted values. With
  /// several labels, the probability of the second class for each of them.
  HostMatrix<float> outputs;
  std::optional<Metrics> metrics; ///< if the samples have labels
  /// Under the squared loss, `outputs` with all the digits of a quantity that lies far from 0.
  HostMatrix<double> quantities = {};
};

struct LayerParameters {
  HostMatrix<const float> weights; ///< outputs x inputs
  HostVector<const float> biases;
};

/// What surrounds the layers of a network. They see (x - mean) * factor for each feature x, and a
/// quantity is their output plus its offset. An empty list changes nothing.
struct NetworkScaling {
  std::vector<double> input_means = {};
  std::vector<double> input_factors = {};
  std::vector<double> output_offsets = {};
  /// Where one of these is above 0, log(max(x, floor)) stands for the feature x.
  std::vector<double> input_floors = {};
  /// Where one of these is above 0, the quantity is the exponential of the output. Where it is
  /// below 0, the quantity is -floor sinh(output).
  std::vector<double> output_floors = {};
};

/// A trained network, of which every rank has a copy. It never changes.
class Model {
public:
  struct Data; ///< opaque
  explicit Model(std::shared_ptr<const Data> data);

  /// A file of `save`, or an ONNX file.
  static Model load(const Context& context, const std::string& path);
  /// From layers that were trained elsewhere. All ranks must give the same. Without `classes`, the
  /// outputs are quantities. Two classes may share one output, which is the second's log odds.
  /// Several such outputs need the `loss`.
  static Model from_layers(const Context& context, const std::vector<LayerParameters>& layers,
                           Activation activation = Activation::relu,
                           const std::vector<std::string>& classes = {},
                           const NetworkScaling& scaling = {},
                           std::optional<Loss> loss = std::nullopt);
  /// The same model for other ranks, such as this one alone. Not collective.
  Model with_context(const Context& context) const;
  /// Writes a safetensors file. Whatever was at `path` stays until the new file is complete.
  void save(const std::string& path) const;
  /// Writes an ONNX file likewise. It takes the features, and gives what `predict` does.
  void export_onnx(const std::string& path) const;
  /// What `save` writes, on every rank, and the model of those bytes.
  std::string to_bytes() const;
  static Model from_bytes(const Context& context, std::string_view bytes);

  /// Throws an Error if a result is not finite.
  Predictions predict(const Samples& samples) const;
  /// Writes a line for each sample: its class, with the probability of every class if that is asked
  /// for, or its predicted values. Unlike `predict`, it never holds all the probabilities.
  std::optional<Metrics> write_predictions(const Samples& samples, const std::string& path,
                                           TableFormat format = TableFormat::csv,
                                           bool probabilities = false, bool jacobian = false) const;
  /// For each of this rank's samples, the derivative of each of `Predictions::outputs` by each
  /// feature: that of output k by feature i is in the column k * features + i.
  HostMatrix<double> jacobian(const Samples& samples) const;

  /// The lowest and the highest value of each feature in training. Empty if they are not known.
  const std::vector<std::pair<double, double>>& ranges() const;
  /// For each of this rank's samples, whether all its features lie within those.
  HostVector<bool> in_range(const Samples& samples) const;
  /// A message that counts the samples of all ranks that do not, if there are any.
  std::optional<std::string> range_note(const Samples& samples) const;

  /// For a Predictor. On this rank alone.
  operator network::Network() const;

  /// From the features to the outputs.
  const std::vector<int>& widths() const;
  /// Empty for the squared loss.
  const std::vector<std::string>& classes() const;
  /// Such as "age" and "colour=red". Without a header, they are numbers.
  std::vector<std::string> feature_names() const;
  /// Completes `options` with the shape of this model: the layers, the activation, the loss, and
  /// whether to standardise.
  Options training(Options options = {}) const;
  /// Completes `options`, so that further samples are read as those of training were.
  SampleOptions reading(SampleOptions options = {}) const;
  /// Outputs x inputs. These two have the scaling in them, so the layers take and give the user's
  /// own units. A float cannot hold the bias for a column that lies very far from 0. They throw an
  /// Error if the scaling has a logarithm, or if the network is no plain chain of layers.
  HostMatrix<const float> weights(int layer) const;
  HostVector<const float> biases(int layer) const;
  /// The same chain with its scaling apart, which loses no digit and may have logarithms.
  std::vector<LayerParameters> layers() const;
  NetworkScaling scaling() const;

  /// Of the parameters.
  std::string checksum() const;

private:
  friend const Data& data_of(const Model& model) { return *model.data_; }

  std::shared_ptr<const Data> data_;
};

/// `check`, and that the options do not ask for another network than `start`.
void check(const Context& context, const Options& options, const Model& start);

} // namespace talus::mlp
