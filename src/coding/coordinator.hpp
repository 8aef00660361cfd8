#pragma once

#include "coding/link.hpp"
#include "core/util/timer.hpp"

#include <talus/coding/reducer.hpp>

namespace talus::coding {

/// Drives the rounds of one group, on rank 0 or on a relay.
class Coordinator {
public:
  /// Asked between polls. It ends a wait by returning true, or by throwing.
  using Interrupted = std::function<bool()>;

  /// Worker i of `code` is rank `first_rank + i` of `comm`.
  Coordinator(const ExecutionSpace& space, const Communicator& comm, int first_rank, Code code,
              std::int64_t length, ReducerOptions options);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  /// Leaks the buffers of unfinished transfers, which MPI may still touch.
  ~Coordinator();

  /// Nothing if it is interrupted or `broken`, or if time is up. Throws an Error if a worker has
  /// failed. The number of the `round` must be above all earlier ones.
  std::optional<Round> reduce(std::int64_t round, const Vector<const double>& parameters,
                              const Vector<double>& gradient, const Interrupted& interrupted = {});
  /// Why the last round gave nothing, if it was not interrupted.
  std::string shortfall() const;

  /// Gives each living worker a roll call or a release. Returns those that have not taken it in
  /// time.
  std::vector<int> tell_all(Order::Kind kind, std::int64_t round,
                            const Interrupted& interrupted = {});

  /// Whether more workers are lost than the code can spare.
  bool broken() const { return std::ssize(ranks_where(&Link::lost)) > spare(); }
  std::vector<int> dead_ranks() const { return ranks_where(&Link::dead); }

private:
  using Missing = std::function<bool(const Link&)>;

  int spare() const { return code_.messages() > 1 ? 0 : code_.stragglers(); }
  std::vector<int> ranks_where(const Missing& test) const;
  /// Whether it lacks a message of this round.
  bool owes(const Link& link) const {
    return link.round() < round_ || link.arrived() < code_.messages();
  }
  Link::Parameters snapshot(const Vector<const double>& parameters);
  /// Advances `link` as far as it goes, and gives it this round's order when it can take one.
  bool attend(Link& link, Order::Kind kind, const Link::Parameters& parameters = nullptr) const;
  /// Calls `visit(worker)`, which tells whether anything happened, until none is `missing`.
  void poll(const std::function<bool(int)>& visit, const Missing& missing, double limit_seconds,
            const Interrupted& interrupted);
  void add_up(const std::vector<double>& weights, const Vector<double>& gradient, Round& round);

  ExecutionSpace space_;
  Code code_;
  ReducerOptions options_;
  double round_seconds_; ///< a relay waits for as long as its parent does
  std::unique_ptr<std::vector<Link>> links_;
  std::vector<std::shared_ptr<std::vector<double>>> snapshots_;
  std::vector<double> total_;
  std::int64_t round_ = 0;
  double longest_wait_ = 0;
};

} // namespace talus::coding
