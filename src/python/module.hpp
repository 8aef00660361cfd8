#pragma once

#include <talus/talus.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace talus::python {

namespace nb = nanobind;

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Returns `work()`, during which other Python threads can run.
template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// For text that may quote bytes of a file that are not UTF-8.
inline nb::str decoded(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

/// `text` with each option that it mentions as Python calls it, such as "header=True".
nb::str with_parameters(std::string_view text);

void bind_jobs(nb::module_& core);
void bind_mf(nb::module_& core);
void bind_logreg(nb::module_& core);
void bind_mlp(nb::module_& core);

} // namespace talus::python
