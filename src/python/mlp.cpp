#include "job.hpp"

namespace talus::python {
namespace {

nb::object predict_mlp(const mlp::Model& model, const Context& context, const Settings& settings,
                       nb::handle source, nb::handle monitor) {
  auto samples = later_samples<Samples>(model, context, settings, source, monitor);
  samples.labels = HostMatrix<double>("talus::python::labels", samples.rows(), 0);
  const mlp::Predictions predictions = without_gil([&] { return model.predict(samples); });
  return model.classes().empty() ? to_numpy(predictions.quantities) : to_numpy(predictions.outputs);
}

nb::dict network_of(const mlp::Model& model) {
  const mlp::Options options = model.training();
  nb::dict parameters;
  parameters["hidden"] = nb::tuple(nb::cast(options.hidden));
  parameters["activation"] = name_in(mlp::activation_names, options.activation);
  parameters["loss"] = name_in(mlp::loss_names, options.loss.value_or(mlp::Loss::squared));
  parameters["standardize"] = options.standardize;
  return parameters;
}

} // namespace

void bind_mlp(nb::module_& module) {
  using mlp::Model;
  bind_supervised<mlp::Job, Model>(module, "MlpModel")
      .def_prop_ro("widths", &Model::widths)
      .def("network", network_of)
      .def("layers",
           [](const Model& model) {
             nb::list layers;
             for (const auto& [weights, biases] : model.layers())
               layers.append(nb::make_tuple(to_numpy(weights), to_numpy(biases)));
             return layers;
           })
      .def("scaling",
           [](const Model& model) {
             const auto [means, factors, offsets] = model.scaling();
             return nb::make_tuple(means, factors, offsets);
           })
      .def("predict", predict_mlp);
}

} // namespace talus::python
