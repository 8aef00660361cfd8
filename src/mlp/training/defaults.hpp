#pragma once

#include "mlp/model_data.hpp"

// Fills in the options that the user has left open.
namespace talus::mlp {

/// A `train::Upgrade`, for checkpoints and for models.
io::Metadata upgrade(io::Metadata words);

/// From the upgraded options of a checkpoint, or with `Scope::model` of a model.
Options inherit(const Options& options, io::Metadata words, Scope scope);

/// The shape of the model that it starts from. Throws an OptionError if it has `asked` for another.
Options with_shape_of(const Model& start, const Options& asked);

struct DataShape {
  std::int64_t rows = 0;
  std::int64_t features = 0;
  bool has_start = false; ///< whether the run goes on from a model
  bool is_surrogate = false;
};

/// Whether it learns a quantity's logarithm or derivatives, as those who replace a formula do.
inline bool is_surrogate(const Options& options, const Scaling& scaling) {
  return !scaling.targets.floor.empty() || !options.derivative.empty();
}

/// From the data. It adds the names of what a later run on other data should choose anew.
Options chosen_for(Options options, DataShape data, OptionNames& chosen);

/// With the epochs, the step and the weight decay for other `data`, as far as they were `chosen`.
Options planned_anew(Options options, const OptionNames& chosen, DataShape data);

/// How much of a whole run the `fresh` among the `kept` rows call for. They have changed the loss
/// from `before` to `after`.
double usual_round_share(std::int64_t fresh, std::int64_t kept, double before, double after);

/// What early stopping compares if Talus has chosen it. An early epoch wins only by more than the
/// noise of the validation set.
double cautious_loss(const Options& options, int epoch, double validation_loss,
                     std::int64_t validation_rows, double training_loss);

} // namespace talus::mlp
