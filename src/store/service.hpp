#pragma once

#include "comm/communicator.hpp"

#include <functional>

namespace talus::store {

/// A duty to other ranks, which this process does whenever it waits in any store. Otherwise two
/// ranks that wait in different stores would starve each other.
class Service {
public:
  explicit Service(std::function<void()> duty);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// Does all duties until `done`, and returns the seconds that took. Throws a PeerTimeout.
  static double wait_until(const Communicator& comm, const std::function<bool()>& done);

  /// A barrier. Collective.
  static void serve_until_all_arrive(const Communicator& comm);

private:
  std::function<void()> duty_;
};

} // namespace talus::store
