#pragma once

#include "core/kokkos/allocate.hpp"
#include "core/util/range.hpp"

// Groups of vector lanes, as on a GPU. On a CPU one thread plays all lanes of a group in turn, so
// tests there run the same indexing.
namespace talus {

using TeamPolicy = Kokkos::TeamPolicy<ExecutionSpace>;
using Team = TeamPolicy::member_type;

/// The width of NVIDIA's warps, and the one that a CPU plays.
inline constexpr int usual_lanes = 32;

/// The most that any device has.
inline constexpr int widest_warp = 128;

/// Whether a kernel gets the lanes that it asks for, and the groups of one warp may go separate
/// ways. Elsewhere a group is a whole warp, whose width the device's compiler may choose.
#ifdef KOKKOS_ENABLE_CUDA
inline constexpr bool lanes_as_asked = true;
#else
inline constexpr bool lanes_as_asked = host_backend;
#endif

/// A value in each lane's own registers. A lane may touch no other lane's.
template <class T>
class PerLane {
public:
  KOKKOS_FORCEINLINE_FUNCTION T& operator[](int lane) { return values_[host_backend ? lane : 0]; }

private:
  T values_[host_backend ? usual_lanes : 1] = {};
};

/// A group of `width()` lanes, which is `Asked` where that can be had.
///
/// Code outside the members below runs in all lanes alike. Kokkos promises no order among the
/// lanes' memory accesses, so a lane may count on another's writes only after `join`.
template <int Asked>
class LaneGroup {
public:
  /// At least `groups` groups.
  static TeamPolicy policy(const ExecutionSpace& space, std::int64_t groups) {
    const auto teams = static_cast<int>(divide_up(groups, per_team));
    return {space, teams, per_team, host_backend ? 1 : most_lanes()};
  }

  /// About how many the device can hold at once.
  static int resident(const ExecutionSpace& space) {
    constexpr int lanes_of_h100 = 132 * 2048;
    if (host_launches)
      return space.concurrency();
    return (host_backend ? lanes_of_h100 : space.concurrency()) / most_lanes();
  }

  KOKKOS_FORCEINLINE_FUNCTION explicit LaneGroup(const Team& team) : team_(team) {
    if constexpr (!lanes_as_asked) { // Kokkos does not tell, so each lane counts itself once
      Kokkos::parallel_reduce(
          Kokkos::ThreadVectorRange(team, int{widest_warp}), [](int, int& count) { count = 1; },
          width_);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION int width() const { return lanes_as_asked ? Asked : width_; }
  KOKKOS_FORCEINLINE_FUNCTION int index() const {
    return team_.league_rank() * per_team + team_.team_rank();
  }

  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void each(const Body& body) const {
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team_, width()), body);
  }

  /// Every lane gets the sum of `term(lane)`.
  template <class T, class Term>
  KOKKOS_FORCEINLINE_FUNCTION T sum(const Term& term) const {
    T total = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team_, width()), [&](int lane, T& part) { part += term(lane); },
        total);
    return total;
  }

  /// Runs in the leader, which is one of the lanes.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void once(const Body& body) const {
    Kokkos::single(Kokkos::PerThread(team_), body);
  }

  /// Every lane gets what the leader has made.
  template <class T, class Make>
  KOKKOS_FORCEINLINE_FUNCTION T broadcast(const Make& make) const {
    T value{};
    Kokkos::single(Kokkos::PerThread(team_), [&](T& made) { made = make(); }, value);
    return value;
  }

  KOKKOS_FORCEINLINE_FUNCTION void join() const {
    static_assert(Asked == usual_lanes, "the barrier is the whole warp's");
#ifdef __CUDA_ARCH__
    __syncwarp();
#else
    team_.team_barrier();
#endif
  }

  /// `count` values, which belong to this group.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T* scratch(std::size_t count) const {
    auto* all = static_cast<T*>(team_.team_shmem().get_shmem(per_team * count * sizeof(T)));
    return all + team_.team_rank() * count;
  }

private:
  /// NVIDIA's multiprocessors hold twice as many warps as teams, so a team there has four warps.
  /// Elsewhere it has one, whose barrier is then the team's.
  static constexpr int per_team = lanes_as_asked && !host_backend ? 4 * usual_lanes / Asked : 1;

  static int most_lanes() {
    static const int lanes = lanes_as_asked ? Asked : TeamPolicy::vector_length_max();
    return lanes;
  }

  const Team& team_;
  int width_ = Asked;
};

using Warp = LaneGroup<usual_lanes>;

/// Calls `body(group)` in each of `groups` groups.
template <class Group, class Body>
struct InGroups {
  Body body;
  std::int64_t groups;

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    if (const Group group(team); group.index() < groups)
      body(group);
  }
};

template <class Group, class Body>
void for_each_group(const std::string& label, const ExecutionSpace& space, std::int64_t groups,
                    const Body& body, int scratch_bytes = 0) {
  TeamPolicy policy = Group::policy(space, groups);
  // Not PerThread, which Kokkos charges to every lane under SYCL.
  policy.set_scratch_size(0, Kokkos::PerTeam(policy.team_size() * scratch_bytes));
  Kokkos::parallel_for(label, policy, InGroups<Group, Body>{body, groups});
}

} // namespace talus
