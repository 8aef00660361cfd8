#pragma once

#include <talus/train/input.hpp>

namespace talus {

/// All that one run of training takes. Each model's `run` checks the options and the files, loads
/// any start model, reads, splits, trains, saves and assesses. The program and Python call it too.
template <class Model, class Data, class Options>
struct BasicJob {
  Inputs<Data> inputs = {};
  Options options = {};
  std::string model = {};                    ///< where to save it, if anywhere
  std::string log = {};                      ///< where to write events as JSON Lines, if anywhere
  std::string init_model = {};               ///< the file of a model to go on from
  std::optional<Model> start = std::nullopt; ///< such a model in memory
};

template <class Model>
struct Result {
  Model model;
  /// The notes and the warnings of the run, in order. They are the same on all ranks.
  std::vector<std::string> notes;
};

} // namespace talus
