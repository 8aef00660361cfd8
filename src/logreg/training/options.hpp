#pragma once

#include "train/stored_options.hpp"

#include <talus/logreg/options.hpp>

namespace talus::logreg {

/// Takes out the stored options that have no effect under these `options`.
void erase_unused(const Options& options, io::Metadata& words);

/// A `train::Upgrade`, for checkpoints and for models.
io::Metadata upgrade(io::Metadata words);

/// Fills in the open options from those of a checkpoint, or with `Scope::model` of a model.
Options inherit(const Options& options, io::Metadata words, Scope scope);

} // namespace talus::logreg
