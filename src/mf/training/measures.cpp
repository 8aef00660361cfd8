#include "mf/training/trainer_impl.hpp"

#include "core/kokkos/profiling.hpp"
#include "train/assess.hpp"

#include <talus/mf/recommend.hpp>

#include <fmt/format.h>

#include <cmath>

namespace talus::mf {

Loss Trainer::Impl::measure(std::optional<double> running_error) const {
  const ProfilingRegion region("talus::mf::evaluate");
  const Solver::Errors errors = solver_for_pass().squared_errors(!running_error);
  Loss loss{running_error.value_or(errors.train), solver->penalty(), !running_error};
  if (test_values.count > 0 && !errors.held_out.empty())
    loss.test_error = errors.held_out.front();
  if (validation_values.count > 0 && !errors.held_out.empty())
    loss.validation_error = errors.held_out.back();
  if (options.ndcg_top == 0 || !std::isfinite(loss.total()))
    return loss;
  const Model model = collect_model();
  const auto ndcg_of = [&](const Ratings& held_out, std::shared_ptr<const EntriesByRow> seen) {
    auto data = std::make_shared<ModelData>(data_of(model));
    data->history = std::move(seen);
    return measure_ranking(Model(std::move(data)), options.ndcg_top, held_out, nullptr).ndcg;
  };
  if (test)
    loss.test_ndcg = ndcg_of(*test, history);
  if (validation)
    loss.validation_ndcg = ndcg_of(*validation, trained);
  if (std::isnan(loss.validation_ndcg.value_or(loss.test_ndcg.value_or(0))))
    throw Error("there is no NDCG to go by, since no user of training has a held-out item that "
                "they have not seen");
  return loss;
}

Loss Trainer::Impl::latest_loss() {
  if (progress.loss)
    return *progress.loss;
  const double spread =
      is_implicit(options.method)
          ? 1
          : std::hypot(values.deviation, values.mean - scaling.mean) / scaling.scale;
  const double error_of_zeros = spread * spread * static_cast<double>(values.count);
  const Loss loss = measure(std::nullopt);
  progress.tolerable_loss = std::max(loss.total(), error_of_zeros);
  if (!std::isfinite(loss.total()))
    throw Error("the loss is not finite before training: the values, lambda or the start factors "
                "are too large for this precision");
  if (!std::isfinite(loss.test_error.value_or(0)))
    throw Error("the error on the test set is not finite: a value there is far larger than those "
                "of training");
  return progress.loss.emplace(loss);
}

void Trainer::Impl::require_loss_below(double factor) const {
  const double loss = progress.loss.value_or(Loss{}).total();
  if (std::isfinite(loss) && (std::isinf(factor) || loss <= factor * progress.tolerable_loss))
    return;
  throw Error(fmt::format("training diverged in epoch {}: the loss {}; try a step smaller than "
                          "{:g}",
                          progress.epoch,
                          std::isfinite(loss)
                              ? fmt::format("grew {:.3g} times", loss / progress.tolerable_loss)
                              : "is not finite",
                          options.step));
}

Metrics Trainer::Impl::metrics(const Loss& loss) const {
  const auto rmse = [&](double sum, std::int64_t entries) {
    return scaling.scale * std::sqrt(sum / static_cast<double>(entries));
  };
  const auto squared = [](double x) { return x * x; };
  Metrics result;
  result.test_ndcg = loss.test_ndcg;
  result.validation_ndcg = loss.validation_ndcg;
  const bool implicit = is_implicit(options.method);
  const auto mean = [&](double sum, std::int64_t entries) {
    return implicit ? sum / static_cast<double>(entries) : squared(rmse(sum, entries));
  };
  result.train_loss = mean(loss.total(), values.count);
  if (loss.test_error)
    result.test_loss = mean(*loss.test_error, test_values.count);
  if (loss.validation_error)
    result.validation_loss = mean(*loss.validation_error, validation_values.count);
  if (!implicit)
    result.train_rmse = rmse(loss.squared_error, values.count);
  if (!implicit && loss.test_error)
    result.test_rmse = rmse(*loss.test_error, test_values.count);
  return result;
}

Metrics Trainer::evaluate() {
  if (!impl_->latest_loss().exact)
    impl_->progress.loss = impl_->measure(std::nullopt);
  return impl_->metrics(impl_->latest_loss());
}

std::optional<std::string> Trainer::shortfall() const {
  const std::optional<Loss> loss = impl_->progress.loss;
  if (is_implicit(options().method) || !loss)
    return std::nullopt;
  const Metrics metrics = impl_->metrics(*loss);
  auto [set, rmse, values] = std::tuple("training", metrics.train_rmse.value_or(0), impl_->values);
  if (metrics.test_rmse)
    std::tie(set, rmse, values) = std::tuple("test", *metrics.test_rmse, impl_->test_values);
  else if (metrics.validation_loss)
    std::tie(set, rmse, values) =
        std::tuple("validation", std::sqrt(*metrics.validation_loss), impl_->validation_values);
  const double trivial = std::hypot(values.deviation, values.mean - impl_->values.mean);
  // The running error of the first epochs says little about where they ended.
  const bool is_telling = loss->exact || metrics.test_rmse || metrics.validation_loss;
  if (trivial == 0 || rmse < (is_telling ? train::least_rmse_gain : 1.1) * trivial)
    return std::nullopt;
  return fmt::format("on the {} entries, the model is no better than the trivial predictor: its "
                     "RMSE of {:.4g} is not clearly below the {:.4g} of always the mean",
                     set, rmse, trivial);
}

} // namespace talus::mf
