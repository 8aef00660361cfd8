#pragma once

#include "train/stored_options.hpp"

#include <talus/mf/options.hpp>

namespace talus::mf {

/// The defaults of a method.
Options preset_of(Method method);

/// Every option that shapes the model, as text.
io::Metadata describe(const Options& options);

/// A `train::Upgrade`, for checkpoints and for models.
io::Metadata upgrade(io::Metadata words);

} // namespace talus::mf
