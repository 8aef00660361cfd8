#pragma once

#include "mlp/schema.hpp"

// The options that name features and outputs: `log_scale` and `derivative`.
namespace talus::mlp {

/// The COLUMN of each of `Options::derivative`. Throws an OptionError if one is malformed.
std::vector<std::string> derivative_columns(const Options& options);

/// Throws an OptionError unless the `samples` have just those.
Derivatives derivatives_for(const Options& options, const Schema& schema, const Samples& samples);

/// Sets only the floors. The features have these `ranges`. Without `Options::log_scale`, it chooses
/// the columns, and adds a note. Collective.
/// A quantity that is not always positive gets one only if it is named, or if that `allows_signs`.
Scaling find_logarithms(const Communicator& comm, const Samples& samples,
                        const network::Ranges& ranges, const Options& options, bool allows_signs,
                        std::vector<std::string>& notes);

/// Throws an OptionError if the `options` ask for other logarithms than a model has.
void require_same_logarithms(const Options& options, const Schema& schema);

/// Throws an Error for a label that cannot have its logarithm. Collective.
void require_positive_labels(const Communicator& comm, const Samples& samples,
                             const Schema& schema);

} // namespace talus::mlp
