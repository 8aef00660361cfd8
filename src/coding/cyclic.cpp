// A deterministic code for the cyclic placement.
//
// The ring of workers is cut into runs of s + 1 or more, and a worker's place in its run gives it
// an angle, so the holders of a partition have distinct ones. With t = cot(angle), a column of B
// takes a divided difference, which maps every monic polynomial of degree s in t to the same
// value. Decoding picks the one with roots at the stragglers' angles. There are as few angles as
// the runs allow, which keeps the weights small while there are several runs.
#include "coding/construction.hpp"

#include "core/util/range.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace talus::coding {
namespace {

class Angles {
public:
  explicit Angles(int count) : count_(count) {
    for (int step = 0; step <= count; ++step)
      sines_.push_back(std::sin(std::numbers::pi_v<long double> * step / (count + 1)));
  }

  int count() const { return count_; }

  /// sin(root - angle) / sin(root). Products of these are long, hence the precision.
  long double factor(int root, int angle) const {
    return (root < angle ? -sines_[angle - root] : sines_[root - angle]) / sines_[root + 1];
  }

  double product(const std::vector<int>& roots, int angle) const {
    long double result = 1;
    for (const int root : roots)
      result *= factor(root, angle);
    return static_cast<double>(result);
  }

  /// The largest `product` in magnitude that any `degree` roots can give.
  double largest_product(int degree, int angle) const {
    std::vector<int> roots(count_);
    std::iota(roots.begin(), roots.end(), 0);
    std::ranges::sort(roots, std::greater(),
                      [&](int root) { return std::abs(factor(root, angle)); });
    roots.resize(degree);
    return std::abs(product(roots, angle));
  }

private:
  int count_;
  std::vector<long double> sines_;
};

/// The angles of the missing workers, made up to `degree` with those nearest to a right angle,
/// whose factors are the smallest.
std::vector<int> choose_roots(const std::vector<int>& angle_of, const std::vector<bool>& arrived,
                              int angles, int degree) {
  std::vector<bool> missing(angles);
  for (std::size_t worker = 0; worker < arrived.size(); ++worker)
    if (!arrived[worker])
      missing[angle_of[worker]] = true;
  std::vector<int> roots(angles);
  std::iota(roots.begin(), roots.end(), 0);
  std::ranges::stable_sort(
      roots, {}, [&](int root) { return missing[root] ? -1 : std::abs(2 * root + 1 - angles); });
  roots.resize(std::max<std::size_t>(degree, std::ranges::count(missing, true)));
  return roots;
}

} // namespace

Construction make_cyclic(int workers, int stragglers) {
  const int runs = workers / (stragglers + 1);
  const Angles angles(static_cast<int>(divide_up(workers, runs)));
  std::vector<int> angle_of;
  for (int run = 0; run < runs; ++run)
    for (int place = 0; place < share(workers, run, runs).size(); ++place)
      angle_of.push_back(place);

  std::vector<double> largest_weight(angles.count());
  for (int angle = 0; angle < angles.count(); ++angle)
    largest_weight[angle] = angles.largest_product(stragglers, angle);

  Construction code;
  code.rows.resize(workers);
  std::vector<double> amplification(workers);
  for (int worker = 0; worker < workers; ++worker)
    for (int ahead = 0; ahead <= stragglers; ++ahead) {
      const int partition = (worker + ahead) % workers;
      std::vector<int> other_holders;
      for (int behind = 0; behind <= stragglers; ++behind)
        if (behind != ahead)
          other_holders.push_back(angle_of[(partition - behind + workers) % workers]);
      const double weight = 1 / angles.product(other_holders, angle_of[worker]);
      code.rows[worker].push_back({partition, weight});
      amplification[partition] += std::abs(weight) * largest_weight[angle_of[worker]];
    }
  // Doubled, since the weights are rounded as well.
  code.worst_error = 2 * rounding_error * std::ranges::max(amplification);

  code.solve = [=](const std::vector<bool>& arrived) -> std::optional<Weights> {
    const std::vector<int> roots = choose_roots(angle_of, arrived, angles.count(), stragglers);
    if (std::ssize(roots) > stragglers)
      return std::nullopt;
    Weights weights(workers);
    for (int worker = 0; worker < workers; ++worker)
      weights[worker] = angles.product(roots, angle_of[worker]);
    return weights;
  };
  return code;
}

} // namespace talus::coding
