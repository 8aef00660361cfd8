#pragma once

#include "core/kokkos/allocate.hpp"
#include "core/util/range.hpp"
#include "network/graph/graph.hpp"

#include <functional>

namespace talus::network {

/// Where kernels run, and whether they have a GPU's shape.
struct Backend {
  ExecutionSpace space;
  bool teams = !host_launches;
};

/// Consecutive layers whose parameters lie end to end, as do their gradients, so that one
/// collective and one update serve them all. Those of a small layer would cost little but latency.
struct Bucket {
  int index;
  Range layers;
  Vector<float> parameters;
  Vector<float> gradient;
};

/// One rank's copy of a graph's parameters, and of their gradient.
class Parameters {
public:
  using Allocator = std::function<Vector<float>(std::int64_t)>;

  /// They come from `allocator`, bucket by bucket, and must be zeros. `in_one_bucket`, those of
  /// a chain lie as `lay_out` says.
  Parameters(Graph graph, const Allocator& allocator, bool in_one_bucket = false);

  const Graph& graph() const { return graph_; }
  int layers() const { return static_cast<int>(lengths_.size()); }
  const Vector<float>& of(int layer) const { return parameters_[layer]; }
  const Vector<float>& gradient(int layer) const { return gradients_[layer]; }
  const std::vector<Bucket>& buckets() const { return buckets_; }
  const Bucket& bucket_of(int layer) const { return buckets_[bucket_of_[layer]]; }

private:
  void allocate_bucket(Range layers, const Allocator& allocator);

  Graph graph_;
  std::vector<std::int64_t> lengths_; // of each layer
  std::vector<Bucket> buckets_;
  std::vector<int> bucket_of_;
  std::vector<Vector<float>> parameters_;
  std::vector<Vector<float>> gradients_;
};

} // namespace talus::network
