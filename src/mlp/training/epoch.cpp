#include "mlp/training/trainer_impl.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/timer.hpp"
#include "optim/clipping.hpp"
#include "optim/update.hpp"

namespace talus::mlp {

blas::Rounding rounding_of(Precision precision) {
  return std::array{blas::Rounding::none, blas::Rounding::bf16, blas::Rounding::tf32}.at(
      static_cast<std::size_t>(precision));
}

/// All layers are one bucket. Unless something needs the gradient sooner, the update sums it.
template <class Timed>
void Trainer::Impl::fused_step(const network::Fused& fused, const network::Batch& batch,
                               const network::RowLoss& loss, Timed timed) {
  terms_ = fused.find_gradient(batch, loss);
  if (comm.size() > 1 || options.clip_norm > 0)
    optim::add_terms(context.space(), learner.parameters().bucket_of(0).gradient,
                     std::exchange(terms_, {}));
  timed(0, Phase::reduction, [&] {
    reduction.begin(0);
    reduction.await(0);
    if (options.clip_norm > 0)
      clip();
    reduction.update(0);
    reduction.await(0);
  });
}

EpochReport Trainer::Impl::step() {
  const ProfilingRegion region("talus::mlp::epoch");
  const Timer timer;
  const double idle_before = ring.idle_seconds();
  double reducing = 0;
  const auto timed = [&](int, Phase phase, const auto& work) {
    const Timer part;
    work();
    reducing += phase == Phase::reduction ? part.seconds() : 0;
  };
  updating_ = 0;
  const std::int64_t steps = divide_up(samples, batch);
  network::BatchPlan plan{samples, batch, strata.begin, 0,
                          Random(options.seed, Purpose::batch_order).at(progress.epoch)};
  const network::Dropout dropout{
      options.dropout, Random(options.seed, Purpose::dropout).at(progress.epoch), first_sample_};
  const std::function<void()> clipping = [this] { clip(); };
  const StepOptions stepping{.overlap = options.overlap && comm.size() > 1,
                             .before_updates = options.clip_norm > 0 ? &clipping : nullptr};
  for (; plan.position < steps; ++plan.position) {
    // The last batch has only the first strata, so some ranks may have no rows in it.
    const std::int64_t rows = std::min(batch, samples - plan.position * batch);
    const network::Batch own =
        learner.batch_of(train_set.samples, plan,
                         std::clamp<std::int64_t>(rows - strata.begin, 0, strata.size()), dropout);
    const network::RowLoss loss = learner.loss_of(train_set.samples, 1 / static_cast<float>(rows));
    step_size_ = step_at(plan.position, steps);
    ++progress.updates;
    if (const network::Fused* fused = learner.fused_for(train_set.samples)) {
      fused_step(*fused, own, loss, timed);
    } else {
      const auto& passes =
          learner.load(train_set.samples, own, true, rounding_of(options.precision));
      train_step(passes, reduction, stepping, [&] { passes.apply(loss); }, timed);
    }
  }
  std::vector<double> score;
  timed(0, Phase::reduction, [&] { score = total_score(); }); // also ends the last allgathers
  const double seconds = timer.seconds();
  const double idle = ring.idle_seconds() - idle_before;
  const Timing timing =
      join_times(seconds, seconds - reducing + updating_, reducing - updating_ - idle);

  const double first_step = step_at(0, steps);
  ++progress.epoch;
  progress.loss = score[0] / static_cast<double>(samples);
  require_loss_below(INFINITY);
  EpochReport report{progress.epoch,
                     samples,
                     first_step,
                     timing,
                     learner.metrics(score, train_set.labels),
                     measure(test_set),
                     measure(validation_set),
                     weight_decay()};
  if (chosen.contains("weight_decay"))
    progress.overfitting.observe(report, learner.schema(), train_set.labels);
  return report;
}

/// At a `position` among the `steps` of this epoch.
double Trainer::Impl::step_at(std::int64_t position, std::int64_t steps) const {
  const double epochs_done =
      progress.epoch + static_cast<double>(position) / static_cast<double>(steps);
  const double step =
      round.share * optim::scheduled_step(options.optimizer, epochs_done - round.start,
                                          options.epochs - round.start);
  const double epochs_after = epochs_done + 1 / static_cast<double>(steps);
  return epochs_after < options.warmup_epochs ? step * epochs_after / options.warmup_epochs : step;
}

void Trainer::Impl::clip() {
  optim::clip_gradient(context.space(), own_gradient_, options.clip_norm, [this](double squares) {
    sum_over_ranks({&squares, 1});
    return squares;
  });
}

void Trainer::Impl::update(const network::Bucket& bucket, Ring::Chunk chunk) {
  const Timer timer;
  optim::Options rule = options.optimizer;
  rule.weight_decay = weight_decay();
  optim::update(context.space(), rule, step_size_, progress.updates,
                Kokkos::subview(bucket.parameters, std::pair(chunk.begin, chunk.end)),
                own_gradient_[bucket.index], optimizer[bucket.index], terms_);
  updating_ += timer.seconds();
}

void Trainer::Impl::sum_over_ranks(std::span<double> values) {
  const HostVector<double> host(values.data(), values.size());
  const Vector<double> part(sums.data(), values.size());
  copy_and_wait(context.space(), part, host);
  ring.run(Collective::allreduce, part);
  copy_and_wait(context.space(), host, part);
}

std::vector<double> Trainer::Impl::total_score() {
  std::vector<double> score = learner.take_score();
  sum_over_ranks(score);
  return score;
}

Timing Trainer::Impl::join_times(double seconds, double compute, double communicate) {
  std::vector<double> times{compute / comm.size(), communicate / comm.size()};
  times.resize(2 + comm.size());
  times[2 + comm.rank()] = seconds;
  sum_over_ranks(times);
  const double slowest = *std::max_element(times.begin() + 2, times.end());
  return {slowest, times[0], times[1], std::max(0.0, slowest - times[0] - times[1])};
}

} // namespace talus::mlp
