#pragma once

#include <talus/core/views.hpp>

#include <span>

namespace talus::blas {

/// y = a x, in host memory whatever the backend. T is float or double.
template <class T>
void multiply_on_host(const HostMatrix<T>& a, std::span<const T> x, std::span<T> y);

} // namespace talus::blas
