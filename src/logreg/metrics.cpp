#include "logreg/metrics.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/host_threads.hpp"
#include "logreg/kernels/rows.hpp"

namespace talus::logreg {
namespace {

/// Of the negative rows, and of the positive ones.
using ScoresByClass = std::array<std::vector<double>, 2>;

void sort_scores(ScoresByClass& scores) {
  run_on_host("talus::logreg::sort", 2, [&](int side) { std::ranges::sort(scores.at(side)); });
}

/// Gives each rank a range of the scores, in rank order, so that equal ones meet.
void share_out_by_value(const Communicator& comm, ScoresByClass& scores) {
  constexpr std::size_t samples = 32;
  const std::vector<double>& larger = scores.at(scores[1].size() > scores[0].size() ? 1 : 0);
  std::vector<double> own;
  for (std::size_t i = 0; i < samples && !larger.empty(); ++i)
    own.push_back(larger[i * larger.size() / samples]);
  std::vector<double> sampled;
  for (const auto& others : comm::exchange(comm, comm::PerRank<double>(comm.size(), own)))
    sampled.insert(sampled.end(), others.begin(), others.end());
  std::ranges::sort(sampled);
  const auto owner = [&](double score) {
    return static_cast<int>((std::ranges::lower_bound(sampled, score) - sampled.begin()) *
                            comm.size() / (std::ssize(sampled) + 1));
  };
  for (std::vector<double>& side : scores)
    comm::deliver(comm, std::exchange(side, {}), owner,
                  [&](double score) { side.push_back(score); });
}

/// The share of the pairs of a negative and a positive row that the scores put in that order.
std::optional<double> area_under_curve(const Communicator& comm, ScoresByClass scores) {
  sort_scores(scores);
  if (comm.size() > 1) {
    share_out_by_value(comm, scores);
    sort_scores(scores);
  }
  const auto& [negatives, positives] = scores;
  const std::int64_t earlier = comm.sum_before(std::ssize(negatives));
  std::array<double, 3> sums{0, static_cast<double>(negatives.size()),
                             static_cast<double>(positives.size())};
  std::int64_t below = 0;
  std::int64_t not_above = 0;
  for (const double score : positives) {
    while (below < std::ssize(negatives) && negatives[below] < score)
      ++below;
    while (not_above < std::ssize(negatives) && negatives[not_above] <= score)
      ++not_above;
    sums[0] += static_cast<double>(2 * earlier + below + not_above) / 2;
  }
  comm.sum_each(sums);
  const double pairs = sums[1] * sums[2];
  return pairs > 0 ? std::optional(sums[0] / pairs) : std::nullopt;
}

} // namespace

std::optional<Metrics> measure_scores(const Communicator& comm,
                                      const HostVector<const double>& scores,
                                      const HostVector<const double>& signs,
                                      const HostVector<const double>& weights) {
  std::array<double, 3> sums{0, 0, static_cast<double>(scores.size())};
  auto& [loss, correct, rows] = sums;
  ScoresByClass by_class;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    loss += (weights.size() > 0 ? weights(i) : 1) * RowLoss(signs(i), scores(i)).value();
    correct += (scores(i) > 0) == (signs(i) > 0) ? 1 : 0;
    by_class.at(signs(i) > 0 ? 1 : 0).push_back(scores(i));
  }
  comm.sum_each(sums);
  if (rows == 0)
    return std::nullopt;
  return Metrics{loss / rows, correct / rows, area_under_curve(comm, std::move(by_class))};
}

} // namespace talus::logreg
