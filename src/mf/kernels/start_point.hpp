#pragma once

#include "io/text/index.hpp"
#include "mf/layout/row_layout.hpp"

#include <talus/core/views.hpp>
#include <talus/mf/model.hpp>
#include <talus/mf/options.hpp>

#include <vector>

namespace talus::mf {

/// Sets `records`, given the index and the number of training entries of each but the last,
/// which is the spare one. A record's values depend on the seed and on its index alone.
template <class Scalar>
void set_start_point(const ExecutionSpace& space, Records<Scalar> records, RowLayout layout,
                     const std::vector<io::Index>& indices,
                     const std::vector<std::int64_t>& entries, Side side, const Options& options);

} // namespace talus::mf
