#pragma once

#include "input.hpp"

// What the three models have alike.
namespace talus::python {

/// The words of the parameters that are not None, by their names in Python.
using Settings = std::map<std::string, Option::Words>;

/// Sets those options of `table` that are among the `settings`. Collective.
void apply(const Context& context, const Settings& settings, OptionTable& table);

/// Passes a run's messages and steps on to a `Monitor` of _progress.py, which must outlive it.
Observer observer_for(nb::handle monitor);

/// Fills in a job from a fit's arguments.
template <class Job, class Model>
Job job_of(const Context& context, const Settings& settings, nb::handle train, nb::handle test,
           const Model* start) {
  Job job;
  OptionTable table;
  add_options(table, job);
  take_source(train, job.inputs.train);
  take_source(test, job.inputs.test);
  if (start != nullptr)
    job.start = *start;
  const nb::gil_scoped_release released;
  apply(context, settings, table);
  return job;
}

template <class Job, class Model>
Model train_model(const Context& context, const Settings& settings, nb::handle train,
                  nb::handle test, const Model* start, nb::handle monitor) {
  Job job = job_of<Job>(context, settings, train, test, start);
  const Observer observer = observer_for(monitor);
  return without_gil([&] { return run(context, std::move(job), observer).model; });
}

/// Samples to predict, which are read as those of training were.
template <class Data, class Model>
Data later_samples(const Model& model, const Context& context, const Settings& settings,
                   nb::handle source, nb::handle monitor) {
  SampleOptions reading = model.reading({.keep_sparse = true});
  OptionTable table;
  add_text_options(table, reading.text, reading.missing);
  Input<Data> input;
  take_source(source, input);
  const Observer observer = observer_for(monitor);
  const nb::gil_scoped_release released;
  apply(context, settings, table);
  Data data = read_later_input(context, input, reading, observer);
  data.label_names.clear();
  return data;
}

inline nb::bytes as_bytes(const std::string& text) {
  return nb::bytes(text.data(), text.size());
}

inline std::string_view view_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

/// The members of a model of samples.
template <class Job, class Model>
nb::class_<Model> bind_supervised(nb::module_& core, const char* name) {
  return nb::class_<Model>(core, name)
      .def_static("train", train_model<Job, Model>, nb::arg(), nb::arg(), nb::arg(),
                  nb::arg().none(), nb::arg().none(), nb::arg())
      .def_static("load", Model::load, WithoutGil())
      .def_static("from_bytes",
                  [](const Context& context, const nb::bytes& bytes) {
                    return without_gil(
                        [&, view = view_of(bytes)] { return Model::from_bytes(context, view); });
                  })
      .def("to_bytes",
           [](const Model& model) { return nb::make_tuple(as_bytes(model.to_bytes())); })
      .def("save", &Model::save, WithoutGil())
      .def("checksum", &Model::checksum, WithoutGil())
      .def("with_context", &Model::with_context)
      .def("feature_names",
           [](const Model& model) {
             nb::list names;
             for (const std::string& feature : model.feature_names())
               names.append(decoded(feature));
             return names;
           })
      .def_prop_ro("classes", &Model::classes);
}

} // namespace talus::python
