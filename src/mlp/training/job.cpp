#include "mlp/training/defaults.hpp"
#include "mlp/training/named_columns.hpp"
#include "mlp/training/trainer_impl.hpp"
#include "train/run/course.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace talus::mlp {

std::string fit_text(const Metrics& metrics) {
  const auto listed = [](const std::vector<double>& values, const auto& text_of) {
    constexpr std::size_t most = 8;
    std::string text;
    for (std::size_t k = 0; k < std::min(values.size(), most); ++k)
      text += (k > 0 ? ", " : "") + text_of(values[k]);
    return text + (values.size() > most ? ", ..." : "");
  };
  const auto r2_text = [](double r2) { // with two digits of what it lacks
    const double digits = r2 < 1 ? std::ceil(-std::log10(1 - r2)) + 1 : 0;
    return fmt::format("{:.{}f}", r2, static_cast<int>(std::clamp(digits, 4.0, 12.0)));
  };
  const auto percentage = [](double share) { return fmt::format("{:.3g}%", 100 * share); };
  std::string text = fmt::format(
      "RMSE {}  R² {}", listed(metrics.rmse, [](double x) { return fmt::format("{:#.5g}", x); }),
      listed(metrics.r2, r2_text));
  if (!metrics.median_relative_error.empty())
    text += fmt::format("  median relative error {}  largest {}",
                        listed(metrics.median_relative_error, percentage),
                        listed(metrics.largest_relative_error, percentage));
  return text;
}

namespace {

using train::Json;
using train::to_json;

Json metrics_json(const EpochReport& report) {
  const auto& test = report.test;
  Json json{{"train_loss", report.train.loss},
            {"train_accuracy", to_json(report.train.accuracy)},
            {"test_loss", test ? Json(test->loss) : Json()},
            {"test_accuracy", test ? to_json(test->accuracy) : Json()}};
  if (const auto& validation = report.validation)
    json.update(Json{{"validation_loss", validation->loss},
                     {"validation_accuracy", to_json(validation->accuracy)}});
  return json;
}

std::string metrics_text(const EpochReport& report) {
  const auto& test = report.test;
  std::string text;
  if (test)
    text = test->accuracy ? fmt::format("test accuracy {:.4f}  ", *test->accuracy)
                          : fmt::format("test loss {:#.5g}  {}  ", test->loss, fit_text(*test));
  else if (report.validation && report.validation->accuracy)
    text = fmt::format("validation accuracy {:.4f}  ", *report.validation->accuracy);
  if (const auto& validation = report.validation)
    text += fmt::format("validation loss {:#.5g}  {}", validation->loss,
                        test || validation->rmse.empty() ? "" : fit_text(*validation) + "  ");
  return text + fmt::format("train loss {:#.5g}{}", report.train.loss,
                            test || report.validation || report.train.rmse.empty()
                                ? ""
                                : "  " + fit_text(report.train));
}

class MlpCourse final : public train::Course<Job, Trainer, Model, Samples> {
public:
  using Kept = std::shared_ptr<const Trainer::State>;

  /// `state` is that of `run_part`, or null.
  MlpCourse(const Context& context, Job job, const Observer& observer, Kept* state = nullptr)
      : Course(context, std::move(job), observer, "mlp train", "epoch"), state_(state) {}

private:
  void prepare(TrainingFiles& /*files*/) override {
    check_columns();
    require_model_name(job.model);
    Options options = job.options;
    if (const auto earlier =
            train::resumed_options(communicator_of(context), options.checkpoint, "mlp"))
      options = inherit(options, upgrade(*earlier), Scope::resumed);
    job.inputs.reading.derivative_columns = derivative_columns(options);
    if (job.start)
      check(context, job.options, *job.start);
  }

  Sets read() override { return read_samples(); }

  Json announce(Trainer& trainer) override {
    if (state_ != nullptr && *state_)
      impl_of(trainer).go_on_after(**state_);
    const Options& options = trainer.options();
    observer.note_each(trainer.notes());
    observer.report(fmt::format(
        "{} loss, hidden {}, batch {}, step {:g}, seed {}, on {} x {} (ranks x threads)",
        name_in(loss_names, options.loss.value_or(Loss::squared)),
        options.hidden.empty() ? "none" : fmt::to_string(fmt::join(options.hidden, ",")),
        options.batch, options.optimizer.step, options.seed, context.size(), context.threads()));
    return {{"standardize", options.standardize.value_or(true)}};
  }

  Model train(Trainer& trainer, const Conclude& conclude) override {
    Model model = mlp::train(trainer, [&](const EpochReport& report) {
      show(communicator_of(context),
           {"epoch", report.epoch, trainer.options().epochs, metrics_text(report),
            static_cast<double>(report.samples) / report.timing.seconds, "samples"},
           {{{"epoch", report.epoch},
             {"samples", report.samples},
             {"step", report.step},
             {"weight_decay", report.weight_decay}},
            to_json(report.timing),
            metrics_json(report)});
    });
    conclude(model);
    if (const Trainer::Impl& impl = impl_of(trainer); state_ != nullptr) {
      const auto state = std::make_shared<Trainer::State>(impl.state());
      state->rows = impl.train_set;
      // The caller's array need not outlive this call.
      state->rows.samples.features =
          duplicate(context.space(), "talus::mlp::features", impl.train_set.samples.features);
      state->first_options = impl.first_options;
      state->chosen = impl.chosen;
      *state_ = state;
    }
    return model;
  }

  train::Ending assess(Trainer& trainer, const Model& /*model*/) override {
    const Options& options = trainer.options();
    const EpochReport last{.timing = {},
                           .train = trainer.evaluate(),
                           .test = trainer.evaluate_test(),
                           .validation = trainer.evaluate_validation()};
    Json measures = metrics_json(last);
    if (const auto& test = last.test; !last.train.rmse.empty())
      measures.update(Json{{"test_rmse", test ? Json(test->rmse) : Json()},
                           {"test_r2", test ? Json(test->r2) : Json()}});
    return {"epoch",
            trainer.epoch(),
            options.epochs,
            options.patience,
            fmt::format("the lowest {} loss{}", last.validation ? "validation" : "test",
                        impl_of(trainer).chosen.contains("patience") ? ", within its noise" : ""),
            measures,
            metrics_text(last),
            trainer.shortfall(),
            trainer.assess()};
  }

  Kept* state_;
};

} // namespace

void add_options(OptionTable& table, Job& job) {
  train::add_supervised_job_options(table, job);
}

Result<Model> run(const Context& context, Job job, const Observer& observer) {
  return MlpCourse(context, std::move(job), observer).run();
}

Result<Model> run_part(const Context& context, Job job,
                       std::shared_ptr<const Trainer::State>& state, const Observer& observer) {
  Options& options = job.options;
  if (options.patience > 0 || options.validation_fraction > 0 || !options.checkpoint.path.empty())
    throw OptionError("training in parts neither stops early nor writes checkpoints, so leave out "
                      "`.patience`, `.validation_fraction` and `.checkpoint`");
  options.given.insert("validation_fraction");
  if (state)
    options =
        inherit(options, train::words_of(state->first_options, Scope::resumed), Scope::resumed);
  return MlpCourse(context, std::move(job), observer, &state).run();
}

} // namespace talus::mlp
