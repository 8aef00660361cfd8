#include "mlp/training/trainer_impl.hpp"
#include "train/run/course.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace talus::mlp {

std::string fit_text(const Metrics& metrics) {
  const std::size_t shown = std::min<std::size_t>(metrics.rmse.size(), 8);
  return fmt::format("RMSE {0:#.5g}{2}  R² {1:.4f}{2}",
                     fmt::join(std::span(metrics.rmse).first(shown), ", "),
                     fmt::join(std::span(metrics.r2).first(shown), ", "),
                     shown < metrics.rmse.size() ? ", ..." : "");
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
  MlpCourse(const Context& context, Job job, const Observer& observer)
      : Course(context, std::move(job), observer, "mlp train", "epoch") {}

private:
  void prepare(TrainingFiles& /*files*/) override {
    check_columns();
    if (job.start)
      check(context, job.options, *job.start);
  }

  Sets read() override { return read_samples(); }

  Json announce(Trainer& trainer) override {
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
           {{{"epoch", report.epoch}, {"samples", report.samples}, {"step", report.step}},
            to_json(report.timing),
            metrics_json(report)});
    });
    conclude(model);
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
};

} // namespace

void add_options(OptionTable& table, Job& job) {
  train::add_supervised_job_options(table, job);
}

Result<Model> run(const Context& context, Job job, const Observer& observer) {
  return MlpCourse(context, std::move(job), observer).run();
}

} // namespace talus::mlp
