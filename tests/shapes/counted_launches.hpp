#pragma once

// The preset `shapes` includes this before every source of the library. It takes the place of
// Kokkos's launches, so that it sees every kernel, and no kernel needs a line for it. It needs one
// thread.
#ifndef TALUS_LAUNCHES_ON_HOST
#include "launch.hpp"

#include <Kokkos_Core.hpp>

#include <algorithm>
#include <array>

#define TALUS_UNCOUNTED __attribute__((no_sanitize_coverage))

namespace talus::test {

/// The most lanes that the running team has used at once.
inline std::int64_t team_lanes = 1;

/// A loop that a team shares out. It lasts as long as its slowest lane.
template <class Range>
class SharedLoop {
public:
  template <class Body>
  TALUS_UNCOUNTED void run(const Range& range, const Body& body) {
    const std::int64_t before = steps_taken;
    std::int64_t longest = 0;
    std::int64_t used = 0;
    for (; used < lanes && range.start + used < range.end; ++used) {
      steps_taken = 0;
      for (auto item = range.start + used; item < range.end; item += lanes)
        body(static_cast<decltype(range.start)>(item));
      longest = steps_taken > longest ? steps_taken : longest;
    }
    team_lanes = used > team_lanes ? used : team_lanes;
    steps_taken = before + longest;
  }

private:
  template <class Index, class Member>
  static constexpr int
  lanes_of(const Kokkos::Impl::ThreadVectorRangeBoundariesStruct<Index, Member>*) {
    return 32;
  }
  static constexpr int lanes_of(const void*) { return 256; }

  static constexpr int lanes = lanes_of(static_cast<const Range*>(nullptr));
};

template <class Work>
TALUS_UNCOUNTED void count_item(Launch& launch, const Work& work) {
  steps_taken = 0;
  team_lanes = 1;
  work();
  launch.longest_chain = steps_taken > launch.longest_chain ? steps_taken : launch.longest_chain;
  launch.steps += steps_taken * team_lanes;
  launch.lanes += team_lanes;
}

/// Kokkos calls a reduction's body itself, so only the mean of its chains is known.
template <class Policy, class Work>
void count_as_even(const std::string& label, const Policy& policy, const Work& work) {
  steps_taken = 0;
  work();
  if (const std::int64_t lanes = policy.end() - policy.begin(); lanes > 0)
    launches.push_back({label, lanes, steps_taken / lanes, steps_taken});
}

} // namespace talus::test

// The first of each is for the launches of KokkosKernels, which stand in for a vendor's library.
namespace Kokkos {

template <class... Arguments>
void counted_for(const Arguments&... arguments) {
  parallel_for(arguments...);
}

template <class Label, class... Traits, class Body>
  requires std::is_invocable_v<const Body&, std::int64_t>
void counted_for(const Label& label, const RangePolicy<Traits...>& policy, const Body& body) {
  talus::test::Launch launch{label};
  for (auto item = policy.begin(); item < policy.end(); ++item)
    talus::test::count_item(launch, [&] { body(item); });
  talus::test::launches.push_back(launch);
}

template <class Label, class Body>
void counted_for(const Label& label, const TeamPolicy<DefaultExecutionSpace>& policy,
                 const Body& body) {
  talus::test::Launch launch{label};
  if (!launch.label.starts_with("talus::"))
    return parallel_for(label, policy, body);
  parallel_for(label, policy, [&](const TeamPolicy<>::member_type& team) {
    talus::test::count_item(launch, [&] { body(team); });
  });
  talus::test::launches.push_back(launch);
}

template <class Range, class Body>
  requires requires(Range range) { range.start; }
void counted_for(const Range& range, const Body& body) {
  talus::test::SharedLoop<Range>().run(range, body);
}

template <class... Arguments>
void counted_reduce(Arguments&&... arguments) {
  parallel_reduce(std::forward<Arguments>(arguments)...);
}

template <class Label, class Policy, class Body, class Result>
  requires requires(Policy policy) { policy.begin(); }
void counted_reduce(Label&& label, Policy&& policy, Body&& body, Result&& result) {
  talus::test::count_as_even(label, policy, [&] { parallel_reduce(label, policy, body, result); });
}

template <class Range, class Body, class Sum>
  requires requires(Range range) { range.start; } && std::is_arithmetic_v<Sum>
void counted_reduce(Range&& range, Body&& body, Sum& sum) {
  sum = 0;
  talus::test::SharedLoop<std::remove_cvref_t<Range>>().run(range,
                                                            [&](auto item) { body(item, sum); });
}

template <class... Arguments>
void counted_scan(Arguments&&... arguments) {
  parallel_scan(std::forward<Arguments>(arguments)...);
}

template <class Label, class Policy, class Body, class... Total>
  requires requires(Policy policy) { policy.begin(); }
void counted_scan(Label&& label, Policy&& policy, Body&& body, Total&&... total) {
  talus::test::count_as_even(label, policy, [&] { parallel_scan(label, policy, body, total...); });
}

} // namespace Kokkos

// NOLINTBEGIN(readability-identifier-naming)
#define parallel_for counted_for
#define parallel_reduce counted_reduce
#define parallel_scan counted_scan
// NOLINTEND(readability-identifier-naming)
#endif
