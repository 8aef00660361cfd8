#pragma once

#include <talus/core/views.hpp>

#include <functional>
#include <vector>

namespace talus::optim {

/// Scales a gradient down if its norm is above `limit`, as PyTorch's `clip_grad_norm_` does. This
/// rank has some `parts` of it, and `sum_over_ranks` joins the ranks' sums of squares.
void clip_gradient(const ExecutionSpace& space, const std::vector<Vector<float>>& parts,
                   double limit, const std::function<double(double)>& sum_over_ranks);

} // namespace talus::optim
