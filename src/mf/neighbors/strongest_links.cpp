#include "mf/neighbors/strongest_links.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/hash.hpp"

#include <atomic>
#include <cmath>

namespace talus::mf {
namespace {

/// One thread's row of a sparse product at a time (Gustavson, 1978).
class RowProduct {
public:
  std::vector<Link> strongest(const Memberships& sets, const FetchedRows<io::Index>& members,
                              io::Index id, std::size_t most) {
    sums_.resize(sets.masses.size());
    touched_.resize(sets.masses.size() + 1);
    std::size_t count = 0;
    for (const auto [group, weight] : sets.groups[id])
      for (const io::Index member : members[group]) {
        touched_[count] = member;
        count += sums_[member] == 0 ? 1 : 0;
        sums_[member] += weight;
      }

    const float slack = sets.slacks.empty() ? 0 : sets.slacks[id - sets.groups.own.begin];
    found_.clear();
    float bar = 0;
    for (const io::Index other : std::span(touched_).first(count)) {
      const float weight = std::exchange(sums_[other], 0) / std::sqrt(sets.masses[other] + slack);
      if (weight < bar || other == id)
        continue;
      found_.push_back({other, weight});
      if (found_.size() == 3 * most)
        bar = keep(most);
    }
    if (found_.size() > most)
      keep(most);
    std::ranges::sort(found_, {}, &Link::column);
    return found_;
  }

private:
  /// Returns the least weight that is kept.
  float keep(std::size_t most) {
    std::ranges::nth_element(
        found_, found_.begin() + static_cast<std::ptrdiff_t>(most) - 1, [](Link a, Link b) {
          return a.weight != b.weight ? a.weight > b.weight : a.column < b.column;
        });
    found_.resize(most);
    return found_.back().weight;
  }

  std::vector<float> sums_;
  std::vector<io::Index> touched_;
  std::vector<Link> found_;
};

} // namespace

bool is_sampled(std::uint64_t key, std::int64_t count, std::int64_t most) {
  return count <= most || mix(key + golden_ratio) / most < UINT64_MAX / count;
}

Links strongest_links(const Communicator& comm, const Memberships& sets, int most) {
  KOKKOS_EXPECTS(most > 0);
  const ProfilingRegion region("talus::mf::strongest_links");
  constexpr std::size_t groups_in_batch = 1 << 17;
  const Range own = sets.groups.own;
  Links links(comm, sets.groups.rows);
  std::vector<RowProduct> products(host_threads());
  for (Range batch{own.begin, own.begin}; comm.max(own.end - batch.end) > 0;) {
    std::vector<io::Index> wanted;
    for (batch.begin = batch.end; batch.end < own.end && wanted.size() < groups_in_batch;)
      for (const Link group : sets.groups[batch.end++])
        wanted.push_back(group.column);
    const FetchedRows members(comm, sets.members, std::move(wanted));
    comm.agree([&] {
      std::vector<std::vector<Link>> rows(batch.size());
      std::atomic<std::int64_t> next = batch.begin;
      run_on_host("talus::mf::strongest_links", host_threads(), [&](int thread) {
        for (std::int64_t id = next++; id < batch.end; id = next++) {
          rows[id - batch.begin] =
              products[thread].strongest(sets, members, static_cast<io::Index>(id), most);
          comm::show_progress();
        }
      });
      for (const std::vector<Link>& row : rows) {
        links.cells.insert(links.cells.end(), row.begin(), row.end());
        links.end_row();
      }
    });
  }
  return links;
}

} // namespace talus::mf
