#pragma once

#include "train/checkpoint_file.hpp"

#include <talus/core/error.hpp>
#include <talus/io/split.hpp>

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <optional>

namespace talus::train {

/// For a caller who gives a patience and no sets: a tenth of `data`, as `--test-fraction 0.1` would
/// hold out. Its loss then decides, so the `options` need no validation set.
template <class Data, class Options>
std::optional<Data> hold_out_for(Options& options, const Context& context, Data& data) {
  communicator_of(context).require_same(
      "the patience", fmt::format("{} {}", options.patience, options.validation_fraction));
  if (options.patience <= 0 || options.validation_fraction != 0)
    return std::nullopt;
  options.given.insert("validation_fraction");
  return hold_out(context, data, {.fraction = 0.1});
}

struct TestScore {
  int step = 0; ///< epochs or iterations done
  std::optional<double> test_loss;
};

/// Keeps a trainer's state of the lowest test loss, in the backend's memory and beside its
/// checkpoint. With a patience of 0 it keeps nothing. Collective over the ranks that step the
/// trainer.
template <class Trainer>
class EarlyStopping {
public:
  /// `measure` scores the trainer as it is. A start from a model can be the best state too.
  EarlyStopping(const Communicator& comm, Trainer& trainer,
                const std::function<TestScore()>& measure)
      : trainer_(trainer), patience_(trainer.options.patience),
        path_(trainer.options.checkpoint.path) {
    if (patience_ == 0)
      return;
    const TestScore start = measure();
    if (!start.test_loss)
      throw OptionError(
          "`.patience` needs a validation set or a test set; see `.validation_fraction`");
    if (!path_.empty())
      require_place_for_checkpoint(comm, path_ + best_suffix);
    if (start.step == 0 && !trainer.starts_from_model)
      return;
    if (start.step > 0 && trainer.options.checkpoint.resume)
      recall_best(comm, start.step, measure);
    observe(start);
  }

  /// Call it after each step. A step without a test loss counts with the next that has one.
  void observe(const TestScore& score) {
    if (patience_ == 0 || !score.test_loss)
      return;
    latest_step_ = score.step;
    if (best_ && !(*score.test_loss < best_loss_))
      return;
    best_ = nullptr; // before the next is made
    best_ = trainer_.snapshot();
    best_step_ = score.step;
    best_loss_ = *score.test_loss;
    best_is_written_ = false;
  }

  bool exhausted() const { return best_ && latest_step_ - best_step_ >= patience_; }

  /// The best state goes first, so that it is never older than the checkpoint.
  void checkpoint() {
    if (best_ && !best_is_written_) {
      const auto now = trainer_.state(); // on the host, since a device may lack room for a third
      best_();
      trainer_.checkpoint({path_ + best_suffix});
      trainer_.restore(now);
      best_is_written_ = true;
    }
    trainer_.checkpoint({path_, best_ ? std::optional(best_step_) : std::nullopt});
  }

  void return_to_best() {
    if (best_)
      best_();
  }

private:
  /// Refuses to go on without a best state that the checkpoint counts on.
  void recall_best(const Communicator& comm, int step, const std::function<TestScore()>& measure) {
    const auto now = trainer_.state();
    if (trainer_.resume(best_suffix))
      observe(measure());
    trainer_.restore(now);
    const int recorded = recorded_best_step(comm, path_).value_or(step);
    if (recorded != step && (!best_ || best_step_ < recorded))
      throw Error(
          fmt::format("{}{}: this file {} the best state so far, which {} had after {} of "
                      "its {} epochs or iterations; put it back, or resume with `.patience = 0`",
                      path_, best_suffix, best_ ? "is older than" : "is missing, and with it",
                      path_, recorded, step));
  }

  Trainer& trainer_;
  int patience_;
  std::string path_;
  int latest_step_ = 0;
  int best_step_ = 0;
  double best_loss_ = INFINITY;
  bool best_is_written_ = false;
  std::function<void()> best_; ///< restores that state
};

} // namespace talus::train
