#pragma once

#include "core/allocate.hpp"
#include "io/ratings_data.hpp"
#include "mf/engine.hpp"

namespace talus::detail {

/// How the work is laid on the hardware. Tests choose the GPU's shape on a CPU too.
struct Shape {
  bool teams = !host_backend;
  bool staged = !host_backend;
};

/// Stratified SGD (Gemulla, Nijkamp, Haas and Sismanis, 2011) on `options.grid` squared blocks.
/// Uses up the entries of `train`, and of `test` unless that is null. Collective.
std::unique_ptr<Engine> make_dsgd(const Context& context, RatingsData& train, RatingsData* test,
                                  Scaling scaling, const mf::Options& options, Shape shape = {});

} // namespace talus::detail
