#pragma once

#include <talus/core/views.hpp>
#include <talus/optim/optimizer.hpp>

namespace talus::optim {

/// The step after `epochs_done` of `epochs`, which need not be whole.
double scheduled_step(const Options& options, double epochs_done, int epochs);

/// How many values of state the rule keeps for each parameter.
int state_per_parameter(const Options& options);

/// Launches update number `count`, from 1, of `parameters`. `state` starts as zeros, and is
/// `state_per_parameter` times as long.
void update(const ExecutionSpace& space, const Options& options, double step, std::int64_t count,
            const Vector<float>& parameters, const Vector<const float>& gradient,
            const Vector<float>& state);

} // namespace talus::optim
