#pragma once

#include <nanobind/nanobind.h>

namespace talus::python {

using WithoutGil = nanobind::call_guard<nanobind::gil_scoped_release>;

/// Returns `work()`, during which other Python threads can run.
template <class Work>
auto without_gil(const Work& work) {
  const nanobind::gil_scoped_release released;
  return work();
}

void bind_mf(nanobind::module_& module);
void bind_logreg(nanobind::module_& module);
void bind_mlp(nanobind::module_& module);

} // namespace talus::python
