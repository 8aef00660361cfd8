#pragma once

#include <talus/core/views.hpp>
#include <talus/optim/optimizer.hpp>

namespace talus::optim {

/// The step after `epochs_done` of `epochs`, which need not be whole.
double scheduled_step(const Options& options, double epochs_done, int epochs);

/// How many values of state the rule keeps for each parameter.
int state_per_parameter(const Options& options);

/// Adds the rows of `terms`, in order, to `gradient`. They may be longer than it.
void add_terms(const ExecutionSpace& space, const Vector<float>& gradient,
               const Matrix<const float>& terms);

/// Launches update number `count`, from 1, of `parameters`. `state` starts as zeros, and is
/// `state_per_parameter` times as long. The same launch does `add_terms` first.
void update(const ExecutionSpace& space, const Options& options, double step, std::int64_t count,
            const Vector<float>& parameters, const Vector<float>& gradient,
            const Vector<float>& state, const Matrix<const float>& terms = {});

} // namespace talus::optim
