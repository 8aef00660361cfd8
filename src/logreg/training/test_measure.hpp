#pragma once

#include <talus/logreg/model.hpp>

#include <functional>

namespace talus::logreg {

/// Gives the metrics of a point. Throws an Error if a score is not finite.
using TestMeasure = std::function<std::optional<Metrics>(const Vector<const double>& point)>;

/// For some rows of this rank with labels of -1 and 1. On a GPU, only the metrics reach the host.
TestMeasure make_test_measure(const Context& context, const Dataset& test);

/// The same for more than two classes, and points with `columns` weights for each.
TestMeasure make_softmax_measure(const Context& context, const Dataset& test, std::int64_t columns,
                                 int classes);

} // namespace talus::logreg
