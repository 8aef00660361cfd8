#pragma once

#include <talus/mf/trainer.hpp>

// Fills in the options that the user has left open.
namespace talus::mf {

/// From the checkpoint that they resume, or else from any `start`. Collective.
Options inherit_options(const Context& context, Options options, const Model* start);

/// If the preset is still open, pairs and counts get `als_options`, with a note.
Options choose_preset(Options options, const RatingsSummary& data, std::vector<std::string>& notes);

/// Fills in the least value of a like, and the neighbours. A run that `goes_on` from a model may
/// have inherited the former. Collective.
Options choose_for_lists(const Communicator& comm, const Ratings::Data& train, Options options,
                         bool goes_on, std::vector<std::string>& notes);

/// Completes `reading` for a training file under these `options`.
ReadOptions reading_for(const Options& options, ReadOptions reading);

} // namespace talus::mf
