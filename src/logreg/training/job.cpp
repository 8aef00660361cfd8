#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "logreg/training/trainer_impl.hpp"
#include "train/run/course.hpp"

#include <fmt/format.h>

namespace talus::logreg {
namespace {

using train::Json;
using train::to_json;

Json evaluation_json(const Evaluation& evaluation) {
  const auto& test = evaluation.test;
  Json json{{"objective", evaluation.objective},
            {"train_loss", evaluation.log_loss},
            {"test_loss", test ? Json(test->log_loss) : Json()},
            {"test_accuracy", test ? Json(test->accuracy) : Json()},
            {"test_auc", test ? to_json(test->auc) : Json()}};
  if (const auto& validation = evaluation.validation)
    json.update(Json{{"validation_loss", validation->log_loss},
                     {"validation_accuracy", validation->accuracy}});
  return json;
}

std::string evaluation_text(const Evaluation& evaluation) {
  std::string text = fmt::format("objective {:#.10g}", evaluation.objective);
  if (const auto& validation = evaluation.validation)
    text += fmt::format("  validation loss {:#.5g}", validation->log_loss);
  if (const auto& test = evaluation.test)
    text += fmt::format("  test accuracy {:.4f}{}", test->accuracy,
                        test->auc ? fmt::format("  AUC {:.4f}", *test->auc) : "");
  return text;
}

class LogregCourse final : public train::Course<Job, Trainer, Model, Dataset> {
public:
  LogregCourse(const Context& context, Job job, const Observer& observer)
      : Course(context, std::move(job), observer, "logreg train", "iteration") {}

private:
  void prepare(TrainingFiles& /*files*/) override {
    check_columns();
    coding::ReducerOptions& reducer = job.options.reducer;
    if (!reducer.on_long_wait)
      reducer.on_long_wait = [this](const std::vector<int>& ranks) {
        observer.note("still waiting for " + comm::name_ranks(ranks));
      };
    reducer.on_death = [this, pass_on = reducer.on_death](int rank) {
      observer.note(fmt::format("rank {} has died", rank));
      log.write("death", {{{"rank", rank}}});
      if (pass_on)
        pass_on(rank);
    };
  }

  Sets read() override { return read_samples(); }

  Json announce(Trainer& trainer) override {
    const Options& options = trainer.options();
    const coding::Code& code = trainer.code();
    const bool lbfgs = options.optimizer == Optimizer::lbfgs;
    const char* scheme = name_in(coding::scheme_names, code.scheme());
    observer.note_each(trainer.notes());
    if (lbfgs && (options.step != 0 || options.schedule != optim::Schedule::constant))
      observer.note("L-BFGS finds its own steps; `.step` and `.schedule` are for `.optimizer = gd` "
                    "and nesterov");
    observer.report(fmt::format(
        "{}{}, lambda {:.4g}{}, scheme {} for {} slow of {} worker{}, on {} x "
        "{} (ranks x threads)",
        name_in(optimizer_names, options.optimizer),
        lbfgs ? "" : fmt::format(" with step {:.4g}", options.step), options.lambda.value_or(0),
        options.l1 > 0 ? fmt::format(", l1 {:.4g}", options.l1) : "", scheme, code.stragglers(),
        code.workers(), code.workers() == 1 ? "" : "s", context.size(), context.threads()));
    return {{"standardize", options.standardize.value_or(true)},
            {"step", lbfgs ? Json() : Json(options.step)},
            {"scheme", scheme},
            {"workers", code.workers()},
            {"stragglers", code.stragglers()},
            {"group_size", options.code.group_size}};
  }

  /// L-BFGS is taken to go on as in the later half of its iterations.
  int expected_iterations(const Trainer::Impl& impl) {
    const optim::DescentState& state = impl.descent().state();
    const int limit = impl.options.iterations.value_or(0);
    const std::optional<double> distance = impl.descent().distance();
    if (state.converged)
      return state.iteration;
    if (!distance)
      return limit;
    distances_.push_back(std::min(*distance, distances_.empty() ? HUGE_VAL : distances_.back()));
    const std::size_t span = distances_.size() / 2;
    const double gain = distances_[distances_.size() - 1 - span] - distances_.back();
    if (!(gain > 0))
      return limit;
    const double left = std::ceil(distances_.back() / gain * static_cast<double>(span));
    return static_cast<int>(std::min<double>(limit, state.iteration + std::max(1.0, left)));
  }

  // The model is saved on the coordinator, before anything waits for a straggler.
  Model train(Trainer& trainer, const Conclude& conclude) override {
    Trainer::Impl& impl = impl_of(trainer);
    impl.before_gradient = [this] { stop_if_wanted(); };
    const auto on_iteration = [&](const IterationReport& report) {
      Json replies = Json::array();
      for (const auto& seconds : report.reply_seconds)
        replies.push_back(to_json(seconds));
      show(communicator_of(impl.alone),
           {"iteration", report.iteration, expected_iterations(impl),
            evaluation_text(report.evaluation),
            static_cast<double>(impl.rows * report.rounds) / report.timing.seconds, "samples"},
           {{{"iteration", report.iteration}, {"step", report.step}, {"rounds", report.rounds}},
            to_json(report.timing),
            evaluation_json(report.evaluation),
            {{"reply_seconds", replies}}});
    };
    return logreg::train(trainer, {on_iteration, conclude});
  }

  train::Ending assess(Trainer& trainer, const Model& model) override {
    const Options& options = trainer.options();
    const Evaluation evaluation = trainer.evaluate();
    const int limit = options.iterations.value_or(0);
    const bool lbfgs = options.optimizer == Optimizer::lbfgs;
    const bool inexact =
        trainer.code().scheme() == coding::Scheme::ignore && trainer.code().stragglers() > 0;
    if (lbfgs && inexact)
      observer.note("L-BFGS has not converged, since the scheme ignore leaves out rows in each "
                    "round; use `.optimizer = nesterov`, or an exact scheme");
    else if (trainer.stalled())
      observer.note("L-BFGS has not converged, and finds no lower point; raise `.lambda`");
    else if (lbfgs && !trainer.converged() && trainer.iteration() == limit)
      observer.note("L-BFGS has not converged; raise `.iterations` or `.lambda`");
    if (!lbfgs && evaluation.objective > std::log(model.classes().size()) + 1e-9)
      observer.note("the objective is above that of zero weights; use a smaller `.step`");
    const std::span weights = elements_of(model.weights());
    const std::int64_t nonzeros = std::ssize(weights) - std::ranges::count(weights, 0);
    if (options.l1 > 0)
      observer.report(fmt::format("{} of the {} weights are not 0", nonzeros, weights.size()));
    Json measures = evaluation_json(evaluation);
    measures["converged"] =
        lbfgs ? Json(trainer.converged() && !trainer.stalled() && !inexact) : Json();
    measures["nonzeros"] = nonzeros;
    const bool is_cut_short = options.patience > 0
                                  ? steps_done() - trainer.iteration() >= options.patience
                                  : !trainer.converged();
    return {"iteration",
            trainer.iteration(),
            is_cut_short ? limit : 0,
            options.patience,
            evaluation.validation ? "the lowest validation loss" : "the lowest test loss",
            measures,
            evaluation_text(evaluation),
            trainer.shortfall(),
            trainer.assess()};
  }

  std::vector<double> distances_; ///< the least so far, after each iteration
};

} // namespace

void add_options(OptionTable& table, Job& job) {
  train::add_supervised_job_options(table, job);
}

Result<Model> run(const Context& context, Job job, const Observer& observer) {
  return LogregCourse(context, std::move(job), observer).run();
}

} // namespace talus::logreg
