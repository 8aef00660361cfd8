#include <talus/mlp/model.hpp>

#include "core/kokkos/allocate.hpp"
#include "data/schema/encoding.hpp"
#include "mlp/scaling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace talus::mlp {
namespace {

/// A mean that a float cannot hold becomes an origin.
ColumnScaling input_scaling_of(const NetworkScaling& given, int inputs, int quantities) {
  const auto fits = [](const std::vector<double>& values, int length) {
    return (values.empty() || std::ssize(values) == length) &&
           std::ranges::all_of(values,
                               [](double x) { return std::isfinite(static_cast<float>(x)); });
  };
  if (!fits(given.input_means, inputs) || !fits(given.input_factors, inputs) ||
      !fits(given.output_offsets, quantities) || !fits(given.input_floors, inputs) ||
      !fits(given.output_floors, quantities) ||
      std::ranges::any_of(given.input_floors, [](double floor) { return floor < 0; }))
    throw Error("the scaling needs a finite number for each feature, and for each quantity");
  ColumnScaling scaling = ColumnScaling::identity(inputs);
  std::ranges::copy(given.input_means, scaling.mean.begin());
  std::ranges::copy(given.input_factors, scaling.factor.begin());
  scaling.floor = given.input_floors;
  for (int j = 0; j < std::ssize(given.input_means); ++j)
    if (given.input_means[j] != scaling.mean[j] && scaling.floor_of(j) <= 0) {
      scaling.origin.resize(inputs);
      scaling.origin[j] = given.input_means[j];
      scaling.mean[j] = 0;
    }
  return scaling;
}

void require_chain(const Schema& schema) {
  if (schema.graph != Graph::chain(schema.widths, schema.activation()))
    throw Error("this network is no plain chain of layers, so lists of weights cannot describe it; "
                "export it to ONNX");
}

void require_linear_scaling(const Schema& schema) {
  require_chain(schema);
  if (!schema.scaling.inputs.floor.empty() || !schema.scaling.targets.floor.empty())
    throw Error("this network has learnt a column in its logarithm, so weights alone cannot "
                "describe it; take its layers and its scaling, or train with `.log_scale = none`");
}

} // namespace

Model::Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}

Model Model::from_layers(const Context& context, const std::vector<LayerParameters>& layers,
                         Activation activation, const std::vector<std::string>& classes,
                         const NetworkScaling& scaling, std::optional<Loss> loss) {
  const int inputs = layers.empty() ? 0 : layers[0].weights.extent_int(1);
  auto model = std::make_shared<Data>(Data{context, {}, {}, {}});
  Schema& schema = model->schema;
  schema.classes = classes;
  std::vector widths{inputs};
  context.agree([&] {
    for (const auto& [weights, biases] : layers) {
      if (weights.size() == 0 || weights.extent_int(1) != widths.back() ||
          biases.size() != weights.extent(0))
        throw Error(fmt::format("layer {} needs weights for {} inputs, and a bias for each output",
                                model->layers.size(), widths.back()));
      widths.push_back(weights.extent_int(0));
      const auto& values =
          model->layers.emplace_back("talus::mlp::layer", weights.size() + biases.size());
      std::copy_n(biases.data(), biases.size(),
                  std::copy_n(weights.data(), weights.size(), values.data()));
      if (!all_finite(elements_of(values)))
        throw Error("a weight or a bias is not finite");
    }
    const bool binary = classes.size() == 2 && (widths.back() == 1 || loss == Loss::binary);
    if (layers.empty() || (!classes.empty() && !binary && std::ssize(classes) != widths.back()))
      throw Error("a network needs a layer, and an output for each class");
    if (std::set(classes.begin(), classes.end()).size() < classes.size())
      throw Error("a class is given twice");
    schema.set_graph(Graph::chain(widths, activation));
    schema.loss = binary ? Loss::binary : Loss::cross_entropy;
    if (classes.empty())
      schema.loss = Loss::squared;
    if (loss.value_or(schema.loss) != schema.loss)
      throw Error("the loss does not fit the classes");
    schema.scaling.inputs = input_scaling_of(scaling, inputs, classes.empty() ? widths.back() : 0);
    schema.scaling.targets = ColumnScaling::identity(schema.target_width());
    schema.scaling.targets.origin = scaling.output_offsets;
    schema.scaling.targets.floor = scaling.output_floors;
    schema.encoding = with_origins(*data::with_classes({inputs}, classes), schema.scaling.inputs);
  });
  const Context alone(MPI_COMM_SELF, context.space());
  communicator_of(context).require_same(
      "the network", fmt::format("{} {} {}", Model(model).with_context(alone).checksum(),
                                 name_in(activation_names, activation), fmt::join(classes, " ")));
  return Model(std::move(model));
}

Model Model::with_context(const Context& context) const {
  auto data = std::make_shared<Data>(*data_);
  data->context = context;
  return Model(std::move(data));
}

network::Definition definition_of(const ModelData& model) {
  network::Definition definition;
  static_cast<network::Shape&>(definition) = model.schema;
  for (const HostVector<float>& layer : model.layers)
    definition.layers.emplace_back(layer.data(), layer.data() + layer.size());
  return definition;
}

Model::operator network::Network() const {
  return network::Network(std::make_shared<network::Definition>(definition_of(*data_)));
}

const std::vector<std::pair<double, double>>& Model::ranges() const {
  return data_->schema.ranges;
}

const std::vector<int>& Model::widths() const {
  return data_->schema.widths;
}

const std::vector<std::string>& Model::classes() const {
  return data_->schema.classes;
}

std::vector<std::string> Model::feature_names() const {
  return data_->schema.encoding->feature_names();
}

Options Model::training(Options options) const {
  const Schema& schema = data_->schema;
  options.hidden.assign(widths().begin() + 1, widths().end() - 1);
  options.activation = schema.activation();
  options.residual =
      !schema.graph.is_chain() && schema.graph == Graph::residual(widths(), options.activation);
  options.loss = schema.loss;
  const auto stored = data_->metadata.find("standardize");
  options.standardize =
      stored == data_->metadata.end() ? schema.is_standardized() : stored->second == "true";
  if (stored != data_->metadata.end() && stored->second != "true" && stored->second != "false")
    options.standardize.reset();
  return options;
}

SampleOptions Model::reading(SampleOptions options) const {
  options.encoding = data_->schema.encoding;
  return options;
}

HostMatrix<const float> Model::weights(int layer) const {
  require_linear_scaling(data_->schema);
  const HostMatrix<float> copy("talus::mlp::weights", widths().at(layer + 1), widths().at(layer));
  std::copy_n(data_->layers[layer].data(), copy.size(), copy.data());
  const std::vector<float>& factors = data_->schema.scaling.inputs.factor;
  if (layer == 0)
    for (std::size_t at = 0; at < copy.size(); ++at)
      copy.data()[at] *= factors[at % factors.size()];
  return copy;
}

HostVector<const float> Model::biases(int layer) const {
  require_linear_scaling(data_->schema);
  const auto& [inputs, targets] = data_->schema.scaling;
  const std::span<const float> stored = elements_of(data_->layers.at(layer));
  const HostVector<float> copy("talus::mlp::biases", widths().at(layer + 1));
  for (std::size_t unit = 0; unit < copy.size(); ++unit) {
    double bias = stored.last(copy.size())[unit];
    if (layer + 1 == std::ssize(data_->layers))
      bias += targets.origin_of(unit);
    for (std::size_t j = 0; j < inputs.mean.size() && layer == 0; ++j)
      bias -= (inputs.origin_of(j) + inputs.mean[j]) * inputs.factor[j] *
              stored[unit * inputs.mean.size() + j];
    copy(unit) = static_cast<float>(bias);
  }
  return copy;
}

std::vector<LayerParameters> Model::layers() const {
  require_chain(data_->schema);
  std::vector<LayerParameters> all;
  for (const HostVector<float>& stored : data_->layers) {
    const int units = widths()[all.size() + 1];
    const HostMatrix<float> weights("talus::mlp::weights", units, widths()[all.size()]);
    std::copy_n(stored.data(), weights.size(), weights.data());
    all.push_back({weights, Kokkos::subview(stored, std::pair(weights.size(), stored.size()))});
  }
  return all;
}

NetworkScaling Model::scaling() const {
  const auto& [inputs, targets] = data_->schema.scaling;
  NetworkScaling result{{},
                        {inputs.factor.begin(), inputs.factor.end()},
                        targets.origin,
                        inputs.floor,
                        targets.floor};
  for (std::size_t j = 0; j < inputs.mean.size(); ++j)
    result.input_means.push_back(inputs.origin_of(j) + inputs.mean[j]);
  return result;
}

} // namespace talus::mlp
