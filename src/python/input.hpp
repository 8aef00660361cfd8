#pragma once

#include "arrays.hpp"
#include "module.hpp"

namespace talus::python {

/// Makes `input` give what a `Source` of _data.py describes: paths, a frame, or arrays. It shares
/// the memory of that object, which may be None. Reading needs no GIL.
template <class Data>
void take_source(nb::handle source, Input<Data>& input);

/// The same for features of items or of users.
void take_features(nb::handle source, Input<Ratings>& input);

} // namespace talus::python
