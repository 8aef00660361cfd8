#include "mf/neighbors/cooccurrences.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/lanes.hpp"
#include "core/memory/prefetch.hpp"

#include <cmath>

namespace talus::mf {
namespace {

/// A CPU's thread, which has sums of its own.
struct OneThread {
  template <class Body>
  constexpr void each(std::int64_t begin, std::int64_t end, const Body& body) const {
    for (std::int64_t at = begin; at < end; ++at)
      body(at);
  }
  static constexpr void add(std::int64_t* sum, std::int64_t term) { *sum += term; }
  template <class T>
  KOKKOS_FUNCTION static void expect(const T* first, const T* end) {
    for (; first < end; first += 64 / sizeof(T))
      if constexpr (host_backend)
        prefetch(first);
  }
};

/// A GPU's warp, which shares the sums with all others.
template <class Lanes>
struct OneWarp {
  const Lanes& warp;

  template <class Body>
  KOKKOS_FUNCTION void each(std::int64_t begin, std::int64_t end, const Body& body) const {
    warp.each([&](int lane) {
      for (std::int64_t at = begin + lane; at < end; at += warp.width())
        body(at);
    });
    warp.join();
  }
  KOKKOS_FUNCTION static void add(std::int64_t* sum, std::int64_t term) {
    if (term != 0)
      Kokkos::atomic_add(sum, term);
  }
  template <class T>
  KOKKOS_FUNCTION static void expect(const T* /*first*/, const T* /*end*/) {}
};

/// A user's part of the sums: it scores the targets, and hands each score back along the links.
struct UserPass {
  const std::int64_t* user_starts;
  const io::Index* liked;
  const std::int64_t* user_weights;
  Range targets;
  const std::int64_t* starts;
  const io::Index* ends;
  const std::int32_t* values; ///< without them, a liked target scores 1

  /// `scores` has a 0 for each target, before and after.
  template <class Worker>
  KOKKOS_FUNCTION void add_user(const Worker& worker, std::int64_t user, std::int64_t* scores,
                                std::int64_t* sums) const {
    const std::int64_t first = user_starts[user];
    const std::int64_t last = user_starts[user + 1];
    const auto each_link = [&](const auto* operands, const auto& body) {
      for (std::int64_t like = first; like < last; ++like) {
        const std::int64_t* next = starts + liked[like + 1 < last ? like + 1 : like];
        Worker::expect(ends + next[0], ends + next[1]);
        Worker::expect(operands + next[0], operands + next[1]);
        worker.each(starts[liked[like]], starts[liked[like] + 1], body);
      }
    };
    const auto mark_likes = [&](std::int64_t score) {
      worker.each(first, last, [&](std::int64_t like) {
        if (liked[like] >= targets.begin && liked[like] < targets.end)
          scores[liked[like] - targets.begin] = score;
      });
    };
    if (values == nullptr)
      mark_likes(1);
    else
      each_link(values, [&](std::int64_t link) { scores[ends[link]] += values[link]; });

    const std::int64_t weight = user_weights[user];
    std::int64_t links = 0;
    for (std::int64_t like = first; like < last; ++like)
      links += starts[liked[like] + 1] - starts[liked[like]];
    each_link(sums,
              [&](std::int64_t link) { Worker::add(sums + link, weight * scores[ends[link]]); });

    const std::int64_t count = targets.end - targets.begin;
    if (values == nullptr)
      mark_likes(0);
    else if (4 * links > count)
      worker.each(0, count, [&](std::int64_t target) { scores[target] = 0; });
    else
      each_link(values, [&](std::int64_t link) { scores[ends[link]] = 0; });
  }
};

struct PassOfWarps {
  UserPass pass;
  std::int64_t users;
  std::int64_t warps;
  std::int64_t* scores;
  std::int64_t* sums;

  template <class Lanes>
  KOKKOS_FUNCTION void operator()(const Lanes& warp) const {
    std::int64_t* own = scores + warp.index() * (pass.targets.end - pass.targets.begin);
    for (std::int64_t user = warp.index(); user < users; user += warps)
      pass.add_user(OneWarp<Lanes>{warp}, user, own, sums);
  }
};

std::vector<std::int64_t> sum_by_warps(const ExecutionSpace& space, const UserPass& pass,
                                       std::int64_t users, std::size_t links) {
  constexpr std::int64_t most_scores = std::int64_t{1} << 27;
  const std::int64_t warps = std::max<std::int64_t>(
      1, std::min({users, std::int64_t{Warp::resident(space)}, most_scores / pass.targets.size()}));
  const auto scores =
      zeros<Vector<std::int64_t>>(space, "talus::mf::scores", warps * pass.targets.size());
  const auto sums = zeros<Vector<std::int64_t>>(space, "talus::mf::sums", links);
  for_each_group<Warp>("talus::mf::cooccurrences", space, warps,
                       PassOfWarps{pass, users, warps, scores.data(), sums.data()});
  return copy_to_host(space, sums);
}

std::vector<std::int64_t> sum_by_threads(const UserPass& pass, std::int64_t users,
                                         std::int64_t likes, std::int64_t links) {
  // A thread must have more to add up than its sums take to clear.
  const auto threads =
      static_cast<int>(std::clamp<std::int64_t>(likes * 16 / links, 1, host_threads()));
  std::vector<std::vector<std::int64_t>> sums(threads);
  run_on_host("talus::mf::cooccurrences", threads, [&](int thread) {
    std::vector<std::int64_t> scores(pass.targets.size());
    sums[thread].resize(links);
    const UserPass own = pass; // which no store can then change
    for (std::int64_t user = thread; user < users; user += threads) {
      own.add_user(OneThread(), user, scores.data(), sums[thread].data());
      comm::show_progress();
    }
  });
  run_on_host("talus::mf::cooccurrences", threads, [&](int thread) {
    const Range part = share(links, thread, threads);
    for (int other = 1; other < threads; ++other)
      for (std::int64_t link = part.begin; link < part.end; ++link)
        sums[0][link] += sums[other][link];
  });
  return std::move(sums[0]);
}

} // namespace

std::int64_t weight_of_user(std::int64_t likes) {
  return std::llround(4096 / std::sqrt(std::clamp(static_cast<double>(likes), 1.0, 0x1p24)));
}

Cooccurrences::Cooccurrences(const Context& context, const Likes& likes)
    : context_(context),
      user_starts_(copy_to_device(context.space(), "talus::mf::starts", likes.offsets)),
      liked_(copy_to_device(context.space(), "talus::mf::likes", likes.cells)) {
  std::vector<std::int64_t> weights(likes.own.size());
  for (std::size_t user = 0; user < weights.size(); ++user)
    weights[user] = weight_of_user(likes.offsets[user + 1] - likes.offsets[user]);
  user_weights_ = copy_to_device(context.space(), "talus::mf::weights", weights);
}

void Cooccurrences::use(const LinkPattern& pattern) {
  targets_ = pattern.targets;
  starts_ = copy_to_device(context_.space(), "talus::mf::starts", pattern.starts);
  ends_ = copy_to_device(context_.space(), "talus::mf::links", pattern.ends);
}

std::vector<std::int64_t> Cooccurrences::of_links() {
  return sum_over_users(nullptr);
}

std::vector<std::int64_t> Cooccurrences::times(const std::vector<std::int32_t>& values) {
  return sum_over_users(copy_to_device(context_.space(), "talus::mf::values", values).data());
}

std::vector<std::int64_t> Cooccurrences::sum_over_users(const std::int32_t* values) {
  KOKKOS_EXPECTS(ends_.size() > 0);
  const Communicator& comm = communicator_of(context_);
  const UserPass pass{
      user_starts_.data(), liked_.data(), user_weights_.data(), targets_, starts_.data(),
      ends_.data(),        values};
  std::vector<std::int64_t> sums;
  comm.agree([&] {
    sums = traits_of(context_).teams
               ? sum_by_warps(context_.space(), pass, std::ssize(user_weights_), ends_.size())
               : sum_by_threads(pass, std::ssize(user_weights_), std::ssize(liked_),
                                std::ssize(ends_));
  });
  comm.sum_each(sums);
  return sums;
}

} // namespace talus::mf
