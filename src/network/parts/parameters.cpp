#include "network/parts/parameters.hpp"

namespace talus::network {

Parameters::Parameters(Graph graph, const Allocator& allocator, bool in_one_bucket)
    : graph_(std::move(graph)) {
  std::ranges::transform(graph_.layers(), std::back_inserter(lengths_), &Node::parameters);
  const std::int64_t least_alone = in_one_bucket ? graph_.parameters() + 1 : 1 << 16;
  for (int first = 0, end = 1; first < layers(); first = end++) {
    for (std::int64_t length = lengths_[first];
         length < least_alone && end < layers() && lengths_[end] < least_alone;)
      length += lengths_[end++];
    allocate_bucket({first, end}, allocator);
  }
}

void Parameters::allocate_bucket(Range layers, const Allocator& allocator) {
  std::vector<std::pair<std::int64_t, std::int64_t>> places;
  std::int64_t length = 0;
  for (std::int64_t layer = layers.begin; layer < layers.end; ++layer) {
    const std::int64_t begin = round_up(length, line_floats);
    length = places.emplace_back(begin, begin + lengths_[layer]).second;
  }
  const Bucket bucket{static_cast<int>(buckets_.size()), layers, allocator(length),
                      allocator(length)};
  buckets_.push_back(bucket);
  for (const auto& place : places) {
    bucket_of_.push_back(bucket.index);
    parameters_.push_back(Kokkos::subview(bucket.parameters, place));
    gradients_.push_back(Kokkos::subview(bucket.gradient, place));
  }
}

} // namespace talus::network
