#include "job.hpp"

namespace talus::python {
namespace {

/// Returns the scores, end to end, or else the probability of each class.
nb::object predict_logreg(const logreg::Model& model, const Context& context,
                          const Settings& settings, nb::handle source, nb::handle monitor,
                          bool wants_probabilities) {
  auto data = later_samples<Dataset>(model, context, settings, source, monitor);
  data.labels.reset();
  const logreg::Predictions predictions = without_gil([&] { return model.predict(data); });
  if (!wants_probabilities)
    return to_numpy(predictions.scores);
  const std::size_t classes = model.classes().size();
  const HostMatrix<double> shares("talus::python::probabilities", data.rows(), classes);
  for (std::int64_t row = 0; row < data.rows(); ++row)
    predictions.probabilities(row, {&shares(row, 0), classes});
  return to_numpy(shares);
}

} // namespace

void bind_logreg(nb::module_& core) {
  using logreg::Model;
  bind_supervised<logreg::Job, Model>(core, "LogregModel")
      .def("weights", [](const Model& model) { return to_numpy(model.weights()); })
      .def("intercepts", [](const Model& model) { return to_numpy(model.intercepts()); })
      .def("weights_by_name",
           [](const Model& model) {
             nb::dict named;
             for (const auto& [name, weights] : model.weights_by_name())
               named[decoded(name)] = weights;
             return named;
           })
      .def("predict", predict_logreg);
}

} // namespace talus::python
