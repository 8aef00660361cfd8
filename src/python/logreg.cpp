#include "input.hpp"
#include "module.hpp"
#include "monitor.hpp"

#include <nanobind/stl/pair.h>

namespace talus::python {
namespace {

logreg::Options logreg_options(const Settings& settings) {
  logreg::Options options;
  settings.choose("optimizer", logreg::optimizer_names, options.optimizer);
  settings.read("iterations", options.iterations);
  settings.read("tolerance", options.tolerance);
  settings.read("l2", options.lambda);
  settings.read("l1", options.l1);
  settings.read("intercept", options.intercept);
  settings.read("standardize", options.standardize);
  settings.read("step", options.step);
  settings.choose("schedule", optim::schedule_names, options.schedule);
  settings.read("decay_iterations", options.decay_iterations);
  settings.read("decay_factor", options.decay_factor);
  settings.choose("class_weight", class_weight_names, options.class_weight);
  settings.read("validation_fraction", options.validation_fraction);
  settings.read("patience", options.patience);
  settings.read("max_runtime", options.max_seconds);
  settings.read("seed", options.code.seed);
  settings.choose("scheme", coding::scheme_names, options.code.scheme);
  settings.read("stragglers", options.code.stragglers);
  settings.read("group_size", options.code.group_size);
  settings.read("partitions", options.code.partitions);
  settings.read("timeout", options.reducer.timeout_seconds);
  options.checkpoint = settings.checkpointing();
  options.given = settings.given();
  return options;
}

Monitor::Figures iteration_figures(const logreg::IterationReport& report) {
  const logreg::Evaluation& evaluation = report.evaluation;
  Monitor::Figures figures{{"iteration", report.iteration},
                           {"seconds", report.timing.seconds},
                           {"objective", evaluation.objective},
                           {"train_loss", evaluation.log_loss}};
  if (const auto& test = evaluation.test)
    figures.insert({{"test_loss", test->log_loss},
                    {"test_accuracy", test->accuracy},
                    {"test_auc", test->auc}});
  if (const auto& validation = evaluation.validation)
    figures.insert(
        {{"validation_loss", validation->log_loss}, {"validation_accuracy", validation->accuracy}});
  return figures;
}

/// Returns the model, and whether L-BFGS fell short of the optimum. Only rank 0 knows that.
std::pair<logreg::Model, bool> train_logreg(const Context& context, const nb::dict& parameters,
                                            nb::handle train_source, nb::handle test_source,
                                            const logreg::Model* start, nb::handle watcher) {
  const Settings settings(parameters);
  const logreg::Options options = logreg_options(settings);
  SampleOptions reading;
  read_sample_options(settings, reading);
  reading.encoding = start != nullptr ? start->encoding() : nullptr;
  reading.skip_unlabelled = true;
  const std::optional<Split> split = settings.split();
  const Input input(train_source);
  const std::optional<Input> test_input = optional_input(test_source);
  const Monitor monitor(watcher);

  const nb::gil_scoped_release released;
  logreg::check(context, options);
  reading.keep_ids = resumes_with_ids(context, options.checkpoint);
  Dataset train = input.dataset(context, reading);
  monitor.note(train.notes);
  std::optional<Dataset> test;
  if (test_input)
    test = test_input->dataset(context, options_for_test(reading, train));
  else if (split)
    test = hold_out(context, train, *split);
  logreg::Trainer trainer = start != nullptr
                                ? logreg::Trainer(context, std::move(train), options, test, *start)
                                : logreg::Trainer(context, std::move(train), options, test);
  const int limit = trainer.options().iterations.value_or(0);
  bool fell_short = false;
  const auto on_iteration = [&](const logreg::IterationReport& report) {
    if (monitor.report(limit, iteration_figures(report)))
      Monitor::throw_interrupted();
  };
  const auto on_finish = [&](const logreg::Model&) {
    monitor.note(trainer.notes());
    monitor.note(trainer.shortfall());
    fell_short = trainer.options().optimizer == logreg::Optimizer::lbfgs &&
                 (trainer.stalled() || (!trainer.converged() && trainer.iteration() == limit));
  };
  const logreg::Model model = logreg::train(trainer, {on_iteration, on_finish});
  return {model, fell_short};
}

/// Returns the scores, end to end, and the probability of each class.
nb::tuple predict_logreg(const logreg::Model& model, const Context& context,
                         const nb::dict& parameters, nb::handle source, nb::handle watcher) {
  SampleOptions reading{.encoding = model.encoding()};
  Settings(parameters).read_text(reading.text, reading.missing);
  const Input input(source);
  const Monitor monitor(watcher);
  const auto [scores, probabilities] = without_gil([&] {
    Dataset data = input.dataset(context, reading);
    monitor.note(data.notes);
    data.labels.reset();
    data.label_names.clear();
    const logreg::Predictions predictions = model.predict(data);
    const std::size_t classes = model.class_names().size();
    const HostMatrix<double> shares("talus::python::probabilities", data.rows(), classes);
    for (std::int64_t row = 0; row < data.rows(); ++row)
      predictions.probabilities(row, {&shares(row, 0), classes});
    return std::pair(predictions.scores, shares);
  });
  return nb::make_tuple(to_numpy(scores), to_numpy(probabilities));
}

} // namespace

void bind_logreg(nb::module_& module) {
  using logreg::Model;
  nb::class_<Model>(module, "LogregModel")
      .def_static("train", train_logreg, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
                  nb::arg().none(), nb::arg())
      .def_static("load", Model::load, WithoutGil())
      .def("save", &Model::save, WithoutGil())
      .def("checksum", &Model::checksum, WithoutGil())
      .def("with_context", &Model::with_context)
      .def_prop_ro("classes", &Model::class_names)
      .def("weights", [](const Model& model) { return to_numpy(model.weights()); })
      .def("intercepts", [](const Model& model) { return to_numpy(model.intercepts()); })
      .def(
          "write_weights",
          [](const Model& model, const std::string& path) {
            model.write_weights(path, TableFormat::json_lines);
          },
          WithoutGil())
      .def("predict", predict_logreg);
}

} // namespace talus::python
