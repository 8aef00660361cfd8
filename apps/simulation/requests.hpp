#pragma once

namespace talus::simulation {

/// Lets this rank's polls see the transfers that have finished while it computed.
void notice_finished_requests();

} // namespace talus::simulation
