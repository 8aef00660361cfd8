#include "input.hpp"
#include "module.hpp"
#include "monitor.hpp"

namespace talus::python {
namespace {

mlp::Options mlp_options(const Settings& settings) {
  mlp::Options options;
  settings.read("hidden", options.hidden);
  settings.choose("activation", mlp::activation_names, options.activation);
  settings.choose("loss", mlp::loss_names, options.loss);
  settings.read("standardize", options.standardize);
  settings.read("dropout", options.dropout);
  settings.read("epochs", options.epochs);
  settings.read("batch", options.batch);
  optim::Options& optimizer = options.optimizer;
  settings.choose("optimizer", optim::rule_names, optimizer.rule);
  settings.read("step", optimizer.step);
  settings.read("momentum", optimizer.momentum);
  settings.read("beta2", optimizer.beta2);
  settings.read("weight_decay", optimizer.weight_decay);
  settings.choose("schedule", optim::schedule_names, optimizer.schedule);
  settings.read("decay_epochs", optimizer.decay_epochs);
  settings.read("decay_factor", optimizer.decay_factor);
  settings.read("warmup_epochs", options.warmup_epochs);
  settings.read("clip_norm", options.clip_norm);
  settings.choose("precision", mlp::precision_names, options.precision);
  settings.choose("class_weight", class_weight_names, options.class_weight);
  settings.read("validation_fraction", options.validation_fraction);
  settings.read("seed", options.seed);
  settings.read("patience", options.patience);
  settings.read("max_runtime", options.max_seconds);
  options.checkpoint = settings.checkpointing();
  options.given = settings.given();
  return options;
}

Monitor::Figures epoch_figures(const mlp::EpochReport& report) {
  Monitor::Figures figures{{"epoch", report.epoch}, {"seconds", report.timing.seconds}};
  const auto add = [&](const std::string& set, const std::optional<mlp::Metrics>& metrics) {
    if (metrics)
      figures.insert({{set + "_loss", metrics->loss}, {set + "_accuracy", metrics->accuracy}});
  };
  add("train", report.train);
  add("test", report.test);
  add("validation", report.validation);
  return figures;
}

mlp::Model train_mlp(const Context& context, const nb::dict& parameters, nb::handle train_source,
                     nb::handle test_source, const mlp::Model* start, nb::handle watcher) {
  const Settings settings(parameters);
  mlp::Options options = mlp_options(settings);
  SampleOptions reading;
  read_sample_options(settings, reading);
  if (start != nullptr) {
    options.loss = options.loss ? options.loss : start->training().loss;
    reading = start->reading(reading);
  }
  reading.skip_unlabelled = true;
  bool classifies = false;
  settings.read("classifies", classifies);
  const std::optional<Split> split = settings.split();
  const Input input(train_source);
  const std::optional<Input> test_input = optional_input(test_source);
  const Monitor monitor(watcher);

  const nb::gil_scoped_release released;
  mlp::check(context, options);
  reading.keep_ids = resumes_with_ids(context, options.checkpoint);
  Samples train = input.samples(context, reading);
  monitor.note(train.notes);
  if (!options.loss) {
    const auto for_classes =
        train.labels.extent(1) > 1 ? mlp::Loss::binary : mlp::Loss::cross_entropy;
    options.loss = classifies ? for_classes : mlp::Loss::squared;
  }
  if (classifies == (options.loss == mlp::Loss::squared))
    throw OptionError("the squared loss is for MLPRegressor, and the others are for MLPClassifier; "
                      "see `.loss` and `.init_model`");
  std::optional<Samples> test;
  if (test_input) {
    test = test_input->samples(context, options_for_test(reading, train));
  } else if (split) {
    test = hold_out(context, train, *split);
  }
  mlp::Trainer trainer = start != nullptr
                             ? mlp::Trainer(context, std::move(train), options, test, *start)
                             : mlp::Trainer(context, std::move(train), options, test);
  monitor.note(trainer.decisions());
  monitor.note(mlp::Trainer::notes(trainer.options()));
  const mlp::Model model = mlp::train(trainer, [&](const mlp::EpochReport& report) {
    monitor.report(context, trainer.options().epochs, epoch_figures(report));
  });
  monitor.note(trainer.shortfall());
  return model;
}

nb::object predict_mlp(const mlp::Model& model, const Context& context, const nb::dict& parameters,
                       nb::handle source, nb::handle watcher) {
  SampleOptions reading = model.reading();
  Settings(parameters).read_text(reading.text, reading.missing);
  const Input input(source);
  const Monitor monitor(watcher);
  const mlp::Predictions predictions = without_gil([&] {
    Samples samples = input.samples(context, reading);
    monitor.note(samples.notes);
    samples.labels = HostMatrix<double>("talus::python::labels", samples.rows(), 0);
    samples.label_names.clear();
    return model.predict(samples);
  });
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
  nb::class_<Model>(module, "MlpModel")
      .def_static("train", train_mlp, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
                  nb::arg().none(), nb::arg())
      .def_static("load", Model::load, WithoutGil())
      .def("save", &Model::save, WithoutGil())
      .def("checksum", &Model::checksum, WithoutGil())
      .def("with_context", &Model::with_context)
      .def_prop_ro("classes", &Model::classes)
      .def_prop_ro("widths", &Model::widths)
      .def("network", network_of)
      .def("weights", [](const Model& model, int layer) { return to_numpy(model.weights(layer)); })
      .def("biases", [](const Model& model, int layer) { return to_numpy(model.biases(layer)); })
      .def("predict", predict_mlp);
}

} // namespace talus::python
