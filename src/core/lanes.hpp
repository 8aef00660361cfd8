#pragma once

#include "core/allocate.hpp"
#include "core/range.hpp"

// Groups of vector lanes, as on a GPU. On a CPU one thread plays all lanes of a group in turn, so
// tests there run the same indexing.
namespace talus::detail {

using TeamPolicy = Kokkos::TeamPolicy<ExecutionSpace>;
using Team = TeamPolicy::member_type;

inline constexpr int warp_lanes = 32;

/// A value in each lane's own registers. A lane may touch no other lane's.
template <class T, int Lanes>
class PerLane {
public:
  KOKKOS_FORCEINLINE_FUNCTION T& operator[](int lane) { return values_[host_backend ? lane : 0]; }

private:
  T values_[host_backend ? Lanes : 1] = {};
};

/// Code outside these loops runs in all lanes of a group alike. Each loop ends by joining them.
template <int Lanes>
struct LaneGroups {
  static constexpr int per_team = host_backend ? 1 : 128 / Lanes;

  /// At least `groups` groups.
  static TeamPolicy policy(const ExecutionSpace& space, std::int64_t groups) {
    return {space, static_cast<int>(divide_up(groups, per_team)), per_team,
            host_backend ? 1 : Lanes};
  }

  /// How many the device can hold at once.
  static int resident(const ExecutionSpace& space) {
    return host_backend ? space.concurrency() : space.concurrency() / Lanes;
  }

  static KOKKOS_FORCEINLINE_FUNCTION int group(const Team& team) {
    return team.league_rank() * per_team + team.team_rank();
  }

  template <class Body>
  static KOKKOS_FORCEINLINE_FUNCTION void each(const Team& team, const Body& body) {
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, Lanes), body);
  }

  /// Every lane gets the sum of `term(lane)`.
  template <class T, class Term>
  static KOKKOS_FORCEINLINE_FUNCTION T sum(const Team& team, const Term& term) {
    T total = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, Lanes), [&](int lane, T& part) { part += term(lane); },
        total);
    return total;
  }

  template <class Body>
  static KOKKOS_FORCEINLINE_FUNCTION void once(const Team& team, const Body& body) {
    Kokkos::single(Kokkos::PerThread(team), body);
  }
};

using Warps = LaneGroups<warp_lanes>;

} // namespace talus::detail
