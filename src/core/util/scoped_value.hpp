#pragma once

#include <utility>

namespace talus {

/// Gives a variable another value for as long as it lives.
template <class T>
class ScopedValue {
public:
  ScopedValue(T& variable, T value)
      : variable_(&variable), old_(std::exchange(variable, std::move(value))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { *variable_ = std::move(old_); }

private:
  T* variable_;
  T old_;
};

} // namespace talus
