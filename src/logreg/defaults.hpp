#pragma once

#include "io/tensors/tensor.hpp"

#include <talus/logreg/options.hpp>

// How options are stored, and how a later run takes over those that it leaves open.
namespace talus::logreg {

/// What decides the result, for the metadata of a model or a checkpoint.
io::Metadata describe(const Options& options);

/// From the stored options of the checkpoint that a run resumes.
Options resumed(Options options, const io::Metadata& checkpoint);

/// From the metadata of the model that it starts from.
Options continued(Options options, const io::Metadata& start);

} // namespace talus::logreg
