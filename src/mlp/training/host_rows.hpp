#pragma once

#include "io/tensors/tensor_file.hpp"
#include "mlp/schema.hpp"

namespace talus::mlp {

/// This rank's rows of a dense SampleSet, where they can be joined, sent and stored.
struct HostRows {
  HostRows() = default;
  HostRows(const ExecutionSpace& space, const DeviceSamples& samples);

  std::int64_t count() const { return targets.extent_int(0); }

  // The rest is collective, and counts the rows of all ranks.

  HostRows taken(const Communicator& comm, Range wanted) const;
  /// So `many` of them, at random, in their order. The choice does not depend on the ranks.
  HostRows thinned(const Communicator& comm, std::int64_t many, std::uint64_t seed) const;
  /// The rows `wanted` of these followed by `more`.
  HostRows joined(const Communicator& comm, const HostRows& more, Range wanted) const;
  /// The labels among the targets.
  Samples as_samples(const Schema& schema) const;
  SampleSet on_device(const Context& context, const Schema& schema, std::string source) const;

  /// The parts point into this object.
  void add_to(const Communicator& comm, std::vector<io::TensorPart>& parts) const;
  /// Of all ranks, or 0 if the file has none.
  static std::int64_t count_in(const io::TensorFile& file);
  /// On this rank alone.
  static HostRows read(const io::TensorFile& file, Range wanted);

  HostMatrix<float> features;
  HostMatrix<float> targets;
  HostMatrix<float> weights; ///< with a row for each sample, even without columns
};

} // namespace talus::mlp
