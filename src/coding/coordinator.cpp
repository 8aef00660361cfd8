#include "coding/coordinator.hpp"

#include "coding/construction.hpp"
#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/polling_interval.hpp"

#include <fmt/format.h>

namespace talus::coding {

using comm::name_ranks;

Coordinator::Coordinator(const ExecutionSpace& space, const Communicator& comm, int first_rank,
                         Code code, std::int64_t length, ReducerOptions options)
    : space_(space), code_(std::move(code)), options_(std::move(options)),
      round_seconds_(comm.is_root() ? comm.timeout_seconds() : INFINITY),
      links_(std::make_unique<std::vector<Link>>()), total_(length) {
  for (int worker = 0; worker < code_.workers(); ++worker)
    links_->emplace_back(comm, first_rank + worker, code_.messages(), length);
}

Coordinator::~Coordinator() {
  if (!std::ranges::all_of(*links_, &Link::idle))
    std::ignore = links_.release();
}

std::optional<Round> Coordinator::reduce(std::int64_t round, const Vector<const double>& parameters,
                                         const Vector<double>& gradient,
                                         const Interrupted& interrupted) {
  if (broken())
    return std::nullopt;
  const ProfilingRegion region("talus::coding::round");
  const Timer timer;
  const Link::Parameters newest = snapshot(parameters);
  round_ = round;
  Round result;
  result.reply_seconds.resize(code_.workers());
  std::vector<int> arrived(code_.workers());
  std::optional<Weights> weights;
  const auto visit = [&](int worker) {
    Link& link = (*links_)[worker];
    if (weights || !attend(link, Order::Kind::job, newest))
      return false;
    if (const auto cause = link.take_failure())
      throw Error(*cause);
    if (link.round() == round_ && link.arrived() > arrived[worker]) {
      arrived[worker] = link.arrived();
      result.reply_seconds[worker] = timer.seconds();
      weights = code_.decode(arrived);
    }
    return true;
  };
  poll(
      visit, [&](const Link& link) { return !weights && !link.lost() && owes(link); },
      round_seconds_, [&] { return broken() || (interrupted && interrupted()); });
  for (Link& link : *links_)
    link.give_notice();
  if (!weights)
    return std::nullopt;
  add_up(*weights, gradient, result);
  Timing& timing = result.timing;
  timing.seconds = timer.seconds();
  timing.wait_seconds =
      std::max(0.0, timing.seconds - timing.compute_seconds - timing.comm_seconds);
  return result;
}

std::string Coordinator::shortfall() const {
  const std::vector<int> dead = dead_ranks();
  const std::vector<int> cut_off =
      ranks_where([](const Link& link) { return link.lost() && !link.dead(); });
  std::string causes;
  if (!dead.empty())
    causes += fmt::format("{} died, ", name_ranks(dead));
  if (!cut_off.empty())
    causes += fmt::format("too many workers died below {}, ", name_ranks(cut_off));
  if (!broken())
    causes += fmt::format(
        "{} did not reply within {} s, ",
        name_ranks(ranks_where([&](const Link& link) { return !link.lost() && owes(link); })),
        round_seconds_);
  return fmt::format("{}and the scheme {} {}", causes, name_in(scheme_names, code_.scheme()),
                     spare() == 0 ? "needs a reply from every worker"
                                  : fmt::format("can spare only {}", spare()));
}

std::vector<int> Coordinator::tell_all(Order::Kind kind, std::int64_t round,
                                       const Interrupted& interrupted) {
  for (Link& link : *links_)
    link.give_notice();
  round_ = round;
  const auto missing = [&](const Link& link) {
    return !link.dead() && (link.round() < round_ || !link.idle());
  };
  poll([&](int worker) { return attend((*links_)[worker], kind); }, missing,
       options_.shutdown_seconds, interrupted);
  for (Link& link : *links_)
    link.take_failure(); // of a job whose result was never needed
  return ranks_where(missing);
}

std::vector<int> Coordinator::ranks_where(const Missing& test) const {
  std::vector<int> ranks;
  for (const Link& link : *links_)
    if (test(link))
      ranks.push_back(link.rank());
  return ranks;
}

Link::Parameters Coordinator::snapshot(const Vector<const double>& parameters) {
  auto unused =
      std::ranges::find_if(snapshots_, [](const auto& held) { return held.use_count() == 1; });
  if (unused == snapshots_.end())
    unused = snapshots_.insert(unused, std::make_shared<std::vector<double>>());
  std::vector<double>& values = **unused;
  values.resize(parameters.size());
  copy_and_wait(space_, HostVector<double>(values.data(), values.size()), parameters);
  return *unused;
}

bool Coordinator::attend(Link& link, Order::Kind kind, const Link::Parameters& parameters) const {
  bool moved = false;
  while (link.advance())
    moved = true;
  if (!link.idle() || link.round() == round_)
    return moved;
  link.give(kind, round_, parameters);
  return true;
}

void Coordinator::poll(const std::function<bool(int)>& visit, const Missing& missing,
                       double limit_seconds, const Interrupted& interrupted) {
  constexpr double shortest_long_wait = 5;
  double warn_after = std::min(limit_seconds / 2, std::max(shortest_long_wait, 4 * longest_wait_));
  double waited = 0;
  comm::AwakeTimer timer;
  for (PollingInterval interval;; interval.pause()) {
    waited = timer.seconds();
    comm::show_progress();
    for (int worker = 0; worker < code_.workers(); ++worker)
      if (visit(worker) || (*links_)[worker].may_be_moving())
        interval.reset();
    if (waited > limit_seconds || std::ranges::none_of(*links_, missing) ||
        (interrupted && interrupted()))
      break;
    if (waited > warn_after && options_.on_long_wait) {
      options_.on_long_wait(ranks_where(missing));
      warn_after = limit_seconds;
    }
  }
  longest_wait_ = std::max(longest_wait_, waited);
}

// Messages are added in a fixed order, whichever came first.
void Coordinator::add_up(const Weights& weights, const Vector<double>& gradient, Round& round) {
  const ProfilingRegion region("talus::coding::decode");
  std::vector<std::pair<double, const double*>> terms;
  std::vector<bool> used(code_.workers());
  for (int i = 0; i < std::ssize(weights); ++i) {
    if (weights[i] == 0)
      continue;
    const Link::Message& message = (*links_)[i % code_.workers()].message(i / code_.workers());
    terms.emplace_back(weights[i], message.sum.data());
    round.loss += weights[i] * message.header.loss;
    used[i % code_.workers()] = true;
  }
  const auto count = static_cast<double>(std::ranges::count(used, true));
  for (int worker = 0; worker < code_.workers(); ++worker) {
    if (!used[worker])
      continue;
    const Link& link = (*links_)[worker];
    const double busy = link.message(link.arrived() - 1).header.busy_seconds;
    round.timing.compute_seconds += busy / count;
    round.timing.comm_seconds += (round.reply_seconds[worker].value_or(busy) - busy) / count;
  }

  constexpr std::int64_t span_length = 4096;
  const auto spans = static_cast<int>(divide_up(std::ssize(total_), span_length));
  run_on_workers("talus::coding::decode", spans, spans, [&](int span) {
    const std::int64_t begin = span * span_length;
    const std::int64_t end = std::min(begin + span_length, std::ssize(total_));
    std::fill(total_.begin() + begin, total_.begin() + end, 0);
    for (const auto& [weight, sum] : terms)
      for (std::int64_t i = begin; i < end; ++i)
        total_[i] += weight * sum[i];
  });
  copy_and_wait(space_, gradient, HostVector<const double>(total_.data(), total_.size()));
}

} // namespace talus::coding
