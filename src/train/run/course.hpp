#pragma once

#include "train/run/run.hpp"
#include "train/stored_options.hpp"

#include <talus/train/job.hpp>

namespace talus::train {

/// The files of any job, and then its options.
template <class Job>
void add_job_options(OptionTable& table, Job& job, const std::string& use_of_start) {
  add_input_options(table, job.inputs);
  table.section({}, Scope::rank);
  table.add("init_model", &job.init_model, use_of_start).as(Option::Kind::path);
  table.add("model", &job.model, "Where to write the model (safetensors)")
      .only_for(Audience::program);
  table.add("log", &job.log, "Where to write events (JSON Lines)").as(Option::Kind::path);
  add_options(table, job.options);
}

/// The one course of a run. A model fills in what is particular to it.
template <class Job, class Trainer, class Model, class Data>
class Course : protected Run {
public:
  /// A step is called a `unit`.
  Course(const Context& context, Job job, const Observer& observer, std::string command,
         std::string unit)
      : Run(context, observer), job(std::move(job)), command_(std::move(command)),
        unit_(std::move(unit)) {}
  virtual ~Course() = default;

  /// Collective, as is all the rest.
  Result<Model> run() {
    check_options(communicator_of(context), job);
    check(context, job.options);
    if (!job.start && !job.init_model.empty())
      job.start = Model::load(context, job.init_model);
    TrainingFiles files{{}, job.model, job.log};
    prepare(files);
    std::ranges::copy(job.inputs.paths(), std::back_inserter(files.inputs));
    files.inputs.push_back(job.init_model);
    claim(files, job.options.checkpoint, job.options.patience, unit_);

    Trainer trainer = make_trainer();
    claim_best_state(job.options.checkpoint, trainer.options().patience);
    const Json facts = announce(trainer);
    Tabled used(trainer.options());
    start(command_, used.table, facts);
    Model model = train(trainer, [&](const Model& trained) {
      if (!job.model.empty())
        trained.save(job.model);
      finish(assess(trainer, trained), trained.checksum());
    });
    return {std::move(model), close()};
  }

protected:
  struct Sets {
    Data train;
    std::optional<Data> test = std::nullopt;
  };
  using Conclude = std::function<void(const Model&)>;

  /// Completes the job, and adds any files beyond those of every job.
  virtual void prepare(TrainingFiles& files) = 0;
  virtual Sets read() = 0;
  /// Tells how it will train. Returns what the log should have beyond the options.
  virtual Json announce(Trainer& trainer) = 0;
  /// Shows each step, and calls `conclude` on the ranks that step.
  virtual Model train(Trainer& trainer, const Conclude& conclude) = 0;
  virtual Ending assess(Trainer& trainer, const Model& model) = 0;

  // These two are `prepare` and `read`, for samples.

  void check_columns() const {
    const SampleOptions& reading = job.inputs.reading;
    if (!reading.weight_column.empty() && reading.weight_column == reading.label_column)
      throw OptionError("`.weight_column` names the column of the label");
  }

  Sets read_samples() {
    SampleOptions& reading = job.inputs.reading;
    if (job.start && job.options.validation_fraction > 0)
      observer.note("if the model of `.init_model` was trained on these rows, the validation loss "
                    "favours it");
    if (job.start && (reading.one_hot || !reading.dropped_columns.empty()))
      observer.note("the features stay those of the model of `.init_model`, whatever "
                    "`.dropped_columns` and `.one_hot` say");
    if (!reading.skip_unlabelled) // icpx -O1 miscompiles value_or(true)
      reading.skip_unlabelled = true;
    reading.keep_sparse = true;
    reading.keep_ids = resumes_with_ids(context, job.options.checkpoint) || reading.keep_ids;
    Sets sets{read_input(context, job.inputs.train, reading, observer)};
    sets.test = read_test_set(context, job.inputs, sets.train, observer);
    return sets;
  }

  Job job;

private:
  /// The data and the start model last only as far as the trainer keeps them.
  Trainer make_trainer() {
    if (job.start)
      job.inputs.reading = job.start->reading(job.inputs.reading);
    Sets sets = read();
    job.inputs.train.make = job.inputs.test.make = nullptr;
    context.agree([&] { stop_if_wanted(); });
    const std::optional<Model> start = std::exchange(job.start, std::nullopt);
    if (!start)
      return {context, std::move(sets.train), job.options, std::move(sets.test)};
    if (!job.inputs.split.empty())
      observer.warn("if the model of `.init_model` was trained on what is now held out, the test "
                    "results are too good");
    return {context, std::move(sets.train), job.options, std::move(sets.test), *start};
  }

  std::string command_;
  std::string unit_;
};

/// The options of a job on samples.
template <class Job>
void add_supervised_job_options(OptionTable& table, Job& job) {
  add_job_options(table, job, "Go on from this model");
  table.at("train").required();
  add_options(table, job.inputs.reading, true);
  table
      .add("weights", &job.inputs.reading.weight_column,
           "The column that says how much each row counts")
      .known_as("weight_column");
}

} // namespace talus::train
