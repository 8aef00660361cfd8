#include "mf/neighbors/neighbors.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "mf/neighbors/strongest_links.hpp"

#include <cmath>

namespace talus::mf {
namespace {

constexpr double penalty_factor = 15;
constexpr double popularity_exponent = -0.125;
constexpr int gradient_steps = 3;

/// For every item, on every rank.
struct ItemCounts {
  /// Collective.
  ItemCounts(const Communicator& comm, const Likes& all, std::int64_t items)
      : likes(items), weights(items) {
    for (std::int64_t user = all.own.begin; user < all.own.end; ++user)
      for (const std::int64_t weight = weight_of_user(std::ssize(all[user]));
           const io::Index item : all[user]) {
        ++likes[item];
        weights[item] += weight;
      }
    comm.sum_each(likes);
    comm.sum_each(weights);
    const auto total = static_cast<double>(std::reduce(likes.begin(), likes.end()));
    mean_weight = static_cast<double>(std::reduce(weights.begin(), weights.end())) / total;
    double logarithms = 0;
    for (const std::int64_t count : likes)
      logarithms += count > 0 ? static_cast<double>(count) * std::log(count) : 0;
    usual_likes = std::exp(logarithms / total);
  }

  std::vector<std::int64_t> likes;
  std::vector<std::int64_t> weights; ///< of those, which is the diagonal of G
  double mean_weight;                ///< of a like
  double usual_likes;                ///< the geometric mean over all likes
};

/// The links with the highest cosine. They are found in samples of each item's users and of each
/// user's items, which bounds the work for an item.
Links find_candidates(const Communicator& comm, const Likes& likes, const ItemCounts& counts,
                      int most) {
  constexpr std::int64_t sample = 512;
  const std::int64_t items = std::ssize(counts.likes);
  Likes histories(comm, likes.rows);
  std::vector<Links::Placed> fans;
  comm.agree([&] {
    for (std::int64_t user = likes.own.begin; user < likes.own.end; ++user) {
      const std::int64_t length = std::ssize(likes[user]);
      const auto weight = static_cast<float>(weight_of_user(length) * std::max(length, sample));
      for (const io::Index item : likes[user]) {
        if (is_sampled(user << 32 | item, length, sample))
          histories.cells.push_back(item);
        if (is_sampled(user, counts.likes[item], sample))
          fans.push_back({item, Link{static_cast<io::Index>(user), weight}});
      }
      histories.end_row();
    }
  });
  const Links users = Links::collect(comm, items, std::move(fans));
  // In a thin sample, one chance meeting would make any rare item seem close.
  std::vector<float> slacks(users.own.size());
  for (std::int64_t item = users.own.begin; item < users.own.end; ++item)
    slacks[item - users.own.begin] =
        std::max(0.0F, static_cast<float>(counts.likes[item]) / sample - 1);
  const std::vector<float> masses(counts.likes.begin(), counts.likes.end());
  return strongest_links(comm, {users, histories, masses, slacks}, most);
}

/// The regressions of some targets, by preconditioned conjugate gradients. Every rank does the same
/// arithmetic on all of them.
class Regressions {
public:
  Regressions(const LinkPattern& pattern, const ItemCounts& counts)
      : firsts_(pattern.targets.size() + 2), unknowns_(pattern.ends.size()),
        sizes_(pattern.targets.size()) {
    for (const io::Index end : pattern.ends)
      ++firsts_[end + 2];
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
    for (std::size_t item = 0; item < counts.likes.size(); ++item) {
      const auto diagonal = static_cast<double>(counts.weights[item]);
      const double penalty = penalty_factor * std::sqrt(counts.mean_weight * diagonal);
      for (std::int64_t link = pattern.starts[item]; link < pattern.starts[item + 1]; ++link)
        unknowns_[firsts_[pattern.ends[link] + 1]++] = {
            static_cast<io::Index>(link), static_cast<float>(penalty),
            static_cast<float>(1 / (diagonal + penalty))};
    }
  }

  /// A weight for each link. Collective.
  std::vector<float> solve(Cooccurrences& gram) {
    const std::vector<std::int64_t> wanted = gram.of_links();
    for_each_target([&](std::span<Unknown> own, double& size) {
      for (Unknown& x : own)
        x.residual = static_cast<float>(wanted[x.link]);
      turn(own, size);
    });
    std::vector<std::int32_t> rounded(unknowns_.size());
    for (int n = 0; n < gradient_steps; ++n) {
      const float unit = round_directions(rounded);
      const std::vector<std::int64_t> sums = gram.times(rounded);
      for_each_target([&](std::span<Unknown> own, double& size) {
        step(own, sums, unit);
        turn(own, size);
      });
    }
    std::vector<float> weights(unknowns_.size());
    for (const Unknown& x : unknowns_)
      weights[x.link] = x.weight;
    return weights;
  }

private:
  struct Unknown {
    io::Index link = 0;
    float penalty = 0;
    float preconditioner = 0;
    float weight = 0;
    float residual = 0;
    float direction = 0;
    float product = 0;
  };

  template <class Visit>
  void for_each_target(Visit visit) {
    const int threads = host_threads();
    run_on_host("talus::mf::regressions", threads, [&](int thread) {
      constexpr std::size_t run = 16;
      for (std::size_t first = thread * run; first < sizes_.size(); first += threads * run)
        for (std::size_t j = first; j < std::min(first + run, sizes_.size()); ++j)
          visit(std::span(unknowns_).subspan(firsts_[j], firsts_[j + 1] - firsts_[j]), sizes_[j]);
    });
  }

  /// Makes the next direction.
  static void turn(std::span<Unknown> own, double& size) {
    double next = 0;
    for (const Unknown& x : own)
      next += double{x.residual} * x.preconditioner * x.residual;
    const auto kept = static_cast<float>(size > 0 ? next / size : 0);
    for (Unknown& x : own)
      x.direction = x.preconditioner * x.residual + kept * x.direction;
    size = next;
  }

  /// Goes to the minimum along the direction, however that has been rounded.
  static void step(std::span<Unknown> own, const std::vector<std::int64_t>& sums, float unit) {
    double slope = 0;
    double bend = 0;
    for (Unknown& x : own) {
      x.product = static_cast<float>(sums[x.link]) * unit + x.penalty * x.direction;
      slope += double{x.direction} * x.residual;
      bend += double{x.direction} * x.product;
    }
    const auto length = static_cast<float>(bend > 0 ? slope / bend : 0);
    for (Unknown& x : own) {
      x.weight += length * x.direction;
      x.residual -= length * x.product;
    }
  }

  /// Makes them whole multiples of the unit that it returns.
  float round_directions(std::vector<std::int32_t>& multiples) {
    float largest = 1e-20F;
    for (const Unknown& x : unknowns_)
      largest = std::max(largest, std::abs(x.direction));
    const float unit = largest / Cooccurrences::largest_value;
    for_each_target([&](std::span<Unknown> own, double&) {
      for (Unknown& x : own) {
        multiples[x.link] = static_cast<std::int32_t>(x.direction / unit);
        x.direction = static_cast<float>(multiples[x.link]) * unit;
      }
    });
    return unit;
  }

  std::vector<std::int64_t> firsts_; ///< of each target's unknowns
  std::vector<Unknown> unknowns_;
  std::vector<double> sizes_; ///< of each target's preconditioned residual
};

/// Cuts the targets into ranges, whose links bound the memory of a rank. Collective.
std::vector<Range> batches_of(const Communicator& comm, const Links& links) {
  std::vector<std::int64_t> counts(links.rows);
  for (const Link link : links.cells)
    ++counts[link.column];
  comm.sum_each(counts);
  const std::int64_t most = std::max<std::int64_t>(1 << 22, 8 * links.rows);
  std::vector<Range> batches;
  std::int64_t taken = most;
  for (std::int64_t target = 0; target < links.rows; ++target) {
    if (counts[target] == 0)
      continue;
    if (taken + counts[target] > most) {
      batches.push_back({target, target});
      taken = 0;
    }
    taken += counts[target];
    batches.back().end = target + 1;
  }
  return batches;
}

bool leads_into(Link link, Range targets) {
  return link.column >= targets.begin && link.column < targets.end;
}

/// Collective.
LinkPattern pattern_of(const Communicator& comm, const Links& links, Range targets) {
  std::vector<std::int64_t> lengths(links.own.size());
  std::vector<io::Index> ends;
  for (std::int64_t item = links.own.begin; item < links.own.end; ++item)
    for (const Link link : links[item])
      if (leads_into(link, targets)) {
        ++lengths[item - links.own.begin];
        ends.push_back(static_cast<io::Index>(link.column - targets.begin));
      }
  std::vector<std::int64_t> starts = joined(comm, lengths);
  starts.insert(starts.begin(), 0);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return {targets, std::move(starts), joined(comm, ends)};
}

} // namespace

double strength_of_neighbors(const Options& options) {
  // The confidence inflates the scores of ALS. Predicted ratings hardly tell what will be chosen.
  return options.method == Method::als ? 1.7 * std::sqrt(1 + options.confidence) : 30;
}

Links fit_neighbors(const Context& context, const EntriesByRow& entries, std::int64_t items,
                    const Options& options) {
  const ProfilingRegion region("talus::mf::fit_neighbors");
  const Communicator& comm = communicator_of(context);
  Likes likes(comm, entries.rows);
  std::unique_ptr<Cooccurrences> gram;
  comm.agree([&] {
    for (std::int64_t user = likes.own.begin; user < likes.own.end; ++user) {
      entries.add_columns_in(user, options.min_value.value_or(-HUGE_VAL), likes.cells);
      likes.end_row();
    }
    gram = std::make_unique<Cooccurrences>(context, likes);
  });
  const ItemCounts counts(comm, likes, items);
  Links links = find_candidates(comm, likes, counts, options.neighbors.value_or(0));

  std::vector<float> factors(items);
  std::ranges::transform(counts.likes, factors.begin(), [&](std::int64_t count) {
    return static_cast<float>(
        strength_of_neighbors(options) *
        std::pow(static_cast<double>(count) / counts.usual_likes, popularity_exponent));
  });
  for (const Range targets : batches_of(comm, links)) {
    const LinkPattern pattern = pattern_of(comm, links, targets);
    std::unique_ptr<Regressions> regressions;
    comm.agree([&] {
      gram->use(pattern);
      regressions = std::make_unique<Regressions>(pattern, counts);
    });
    const std::vector<float> weights = regressions->solve(*gram);
    for (std::int64_t next = pattern.starts[links.own.begin]; Link & link : links.cells)
      if (leads_into(link, targets))
        link.weight = weights[next++] * factors[link.column];
  }
  return links;
}

} // namespace talus::mf
