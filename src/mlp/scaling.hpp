#pragma once

#include "comm/communicator.hpp"
#include "mlp/model_data.hpp"

#include <talus/io/samples.hpp>

// How features and quantities get to the size that a network works best with.
namespace talus::mlp {

/// Sets the origins of the features, which have these `ranges`, and of the labels if they are
/// `quantities`. A column that has a logarithm gets none. Collective.
void find_origins(const Communicator& comm, const Samples& samples, const network::Ranges& ranges,
                  bool quantities, Scaling& scaling);

/// `samples` with the origins taken away, or in their logarithms, before the rounding. Columns that
/// `scaling` lacks, or that the samples lack, are left for later checks. Collective.
Samples from_origins(const Communicator& comm, Samples samples, const Scaling& scaling);

/// A copy that lists the features with an origin, so that later files keep their digits.
std::shared_ptr<const Encoding> with_origins(Encoding encoding, const ColumnScaling& inputs);

/// The same scaling for columns that have another `origin` taken away.
ColumnScaling with_origin(ColumnScaling scaling, const std::vector<double>& origin);

// These two measure samples that are `from_origins`, and keep those of `scaling`. Collective.

/// Gives each column of labels mean 0 and deviation 1.
void standardize_targets(const Communicator& comm, const Samples& samples, ColumnScaling& scaling);
/// Likewise for the features. Unless `all`, indicators and rare ones are not magnified. One that
/// never varies can tell nothing, and gets the factor 0.
void standardize_inputs(const Communicator& comm, const Samples& samples, bool all,
                        ColumnScaling& scaling);

// These two need a network that ends with a layer, unless the scaling changes nothing.

/// A copy of the layers of `model` whose last gives labels with this `scaling`.
std::vector<HostVector<float>> with_target_scaling(const ExecutionSpace& space,
                                                   const ModelData& model,
                                                   const ColumnScaling& scaling);
/// Makes the `last` layer give the labels' own units.
void undo_target_scaling(Schema& schema, const HostVector<float>& last);

} // namespace talus::mlp
