#include "job.hpp"

#include <nanobind/stl/pair.h>

namespace talus::python {
namespace {

nb::object predict_mlp(const mlp::Model& model, const Context& context, const Settings& settings,
                       nb::handle source, nb::handle monitor, const std::string& what) {
  auto samples = later_samples<Samples>(model, context, settings, source, monitor);
  samples.labels = HostMatrix<double>("talus::python::labels", samples.rows(), 0);
  if (what == "jacobian")
    return to_numpy(without_gil([&] { return model.jacobian(samples); }));
  if (what == "in_range")
    return to_numpy(without_gil([&] { return model.in_range(samples); }));
  const Observer observer = observer_for(monitor);
  const mlp::Predictions predictions = without_gil([&] {
    if (const auto note = model.classes().empty() ? model.range_note(samples) : std::nullopt)
      observer.note(*note);
    return model.predict(samples);
  });
  return model.classes().empty() ? to_numpy(predictions.quantities) : to_numpy(predictions.outputs);
}

/// What `partial_fit` keeps between its calls.
struct Parts {
  std::shared_ptr<const mlp::Trainer::State> state;
};

mlp::Model train_part(Parts& parts, const Context& context, const Settings& settings,
                      nb::handle train, nb::handle test, const mlp::Model* start,
                      nb::handle monitor) {
  mlp::Job job = job_of<mlp::Job>(context, settings, train, test, start);
  const Observer observer = observer_for(monitor);
  return without_gil(
      [&] { return run_part(context, std::move(job), parts.state, observer).model; });
}

nb::dict network_of(const mlp::Model& model) {
  const mlp::Options options = model.training();
  nb::dict parameters;
  parameters["hidden"] = nb::tuple(nb::cast(options.hidden));
  parameters["activation"] = name_in(mlp::activation_names, options.activation);
  parameters["loss"] = name_in(mlp::loss_names, options.loss.value_or(mlp::Loss::squared));
  parameters["standardize"] = options.standardize;
  if (options.residual)
    parameters["residual"] = true;
  return parameters;
}

} // namespace

void bind_mlp(nb::module_& core) {
  using mlp::Model;
  core.def("is_onnx", network::is_onnx);
  nb::class_<Parts>(core, "MlpParts")
      .def(nb::init())
      .def("train", train_part, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::arg());
  bind_supervised<mlp::Job, Model>(core, "MlpModel")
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
             const auto [means, factors, offsets, inputs, outputs] = model.scaling();
             return nb::make_tuple(means, factors, offsets, inputs, outputs);
           })
      .def("ranges", &Model::ranges)
      .def("export", &Model::export_onnx, WithoutGil())
      .def("predict", predict_mlp, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg("what") = "outputs");
}

} // namespace talus::python
