#pragma once

namespace talus::train {

/// Whether `request_suspension` has been called in this process since the last time.
bool take_suspension_request() noexcept;

} // namespace talus::train
