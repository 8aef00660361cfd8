#include "train/suspension.hpp"

#include <talus/train/checkpoint.hpp>

#include <atomic>

namespace talus {
namespace {

static_assert(std::atomic<bool>::is_always_lock_free);
std::atomic<bool> requested = false;

} // namespace

void request_suspension() noexcept {
  requested = true;
}

bool train::take_suspension_request() noexcept {
  return requested.exchange(false);
}

} // namespace talus
