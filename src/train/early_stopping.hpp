#pragma once

#include <talus/core/error.hpp>

#include <cmath>
#include <functional>
#include <memory>
#include <optional>

namespace talus::detail {

struct TestScore {
  int step = 0; ///< epochs or iterations done
  std::optional<double> test_loss;
};

/// Keeps a trainer's state of the lowest test loss, in memory and beside its checkpoint. With a
/// patience of 0 it keeps nothing. Collective over the ranks that step the trainer.
template <class Trainer>
class EarlyStopping {
public:
  /// `measure` scores the trainer as it is.
  EarlyStopping(Trainer& trainer, const std::function<TestScore()>& measure)
      : trainer_(trainer), patience_(trainer.options().patience) {
    if (patience_ == 0)
      return;
    const TestScore start = measure();
    if (!start.test_loss)
      throw OptionError("--patience needs a test set; give --test or --test-fraction");
    if (start.step == 0)
      return;
    if (trainer.options().checkpoint.resume) {
      const auto now = trainer.state();
      if (trainer.resume(suffix))
        observe(measure());
      trainer.restore(*now);
    }
    observe(start);
  }

  /// Call it after each step. A step without a test loss counts with the next that has one.
  void observe(const TestScore& score) {
    if (patience_ == 0 || !score.test_loss)
      return;
    latest_step_ = score.step;
    if (best_ && !(*score.test_loss < best_loss_))
      return;
    best_.reset(); // before the next is made
    best_ = trainer_.state();
    best_step_ = score.step;
    best_loss_ = *score.test_loss;
    best_is_written_ = false;
  }

  bool exhausted() const { return best_ && latest_step_ - best_step_ >= patience_; }

  /// The best state goes first, so that it is never older than the checkpoint.
  void checkpoint() {
    if (best_ && !best_is_written_) {
      const auto now = trainer_.state();
      trainer_.restore(*best_);
      trainer_.checkpoint(suffix);
      trainer_.restore(*now);
      best_is_written_ = true;
    }
    trainer_.checkpoint();
  }

  void return_to_best() {
    if (best_)
      trainer_.restore(*best_);
  }

private:
  static constexpr const char* suffix = ".best";

  Trainer& trainer_;
  int patience_;
  int latest_step_ = 0;
  int best_step_ = 0;
  double best_loss_ = INFINITY;
  bool best_is_written_ = false;
  std::shared_ptr<const typename Trainer::State> best_;
};

} // namespace talus::detail
