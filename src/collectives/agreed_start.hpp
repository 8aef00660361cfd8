#pragma once

#include <talus/collectives/ring.hpp>

/// `Ring::start` for a caller whose ranks are known to ask for the same. Between nodes that saves
/// the comparison, so that even large data leaves at once.
struct talus::detail::AgreedStart {
  static Ring::Request start(Ring& ring, Collective kind, const Vector<float>& values);
};
