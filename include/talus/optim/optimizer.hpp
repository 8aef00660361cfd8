#pragma once

#include <talus/core/names.hpp>

#include <cstdint>

namespace talus::optim {

enum class Rule : std::uint8_t { sgd, adam };
inline constexpr std::array rule_names{"sgd", "adam"};

enum class Schedule : std::uint8_t {
  constant,
  step,    ///< times `decay_factor` after every `decay_epochs`
  cosine,  ///< half a cosine, down to zero at the end of the last epoch
  inverse, ///< over 1 + epochs done / `decay_epochs`
};
inline constexpr std::array schedule_names{"constant", "step", "cosine", "inverse"};

/// The updates are those of PyTorch's SGD and AdamW.
struct Options {
  Rule rule = Rule::adam;
  /// 0 leaves it to the trainer.
  double step = 0;
  double momentum = 0.9; ///< Adam's beta 1
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  Schedule schedule = Schedule::constant;
  int decay_epochs = 10;
  double decay_factor = 0.1;
};

} // namespace talus::optim
