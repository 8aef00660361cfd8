#pragma once

#include "coding/link.hpp"
#include "core/util/timer.hpp"

#include <talus/coding/reducer.hpp>

namespace talus::coding {

/// Drives the rounds on rank 0 of a job with several ranks.
class Coordinator {
public:
  Coordinator(const Context& context, Code code, std::int64_t length, ReducerOptions options);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  /// Leaks the buffers of unfinished transfers, which MPI may still touch.
  ~Coordinator();

  /// Throws an Error if a worker has failed, and a PeerTimeout if too many are missing.
  Round reduce(const Vector<const double>& parameters, const Vector<double>& gradient);

  /// Releases the workers once all have answered. Otherwise says which have not.
  std::optional<std::string> dismiss();

private:
  using Missing = std::function<bool(const Link&)>;

  Link::Parameters snapshot(const Vector<const double>& parameters);
  /// Advances `link` as far as it goes, and gives it this round's order when it can take one.
  bool attend(Link& link, Order::Kind kind, const Link::Parameters& parameters = nullptr) const;
  /// Calls `visit(worker)`, which tells whether anything happened, until none is `missing`.
  /// Returns the ranks that still are after `limit_seconds`.
  std::vector<int> poll(const std::function<bool(int)>& visit, const Missing& missing,
                        double limit_seconds);
  void add_up(const std::vector<double>& weights, const Vector<double>& gradient, Round& round);

  Context context_;
  Code code_;
  ReducerOptions options_;
  std::unique_ptr<std::vector<Link>> links_;
  std::vector<std::shared_ptr<std::vector<double>>> snapshots_;
  std::vector<double> total_;
  std::int64_t round_ = 0;
  double longest_wait_ = 0;
};

} // namespace talus::coding
