#include <talus/io/generate.hpp>

#include "comm/communicator.hpp"
#include "core/util/random.hpp"
#include "core/util/require.hpp"
#include "io/output/text_output.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace talus {
namespace {

constexpr std::array field_sizes{4,    8,      12,     24,      50,      100,     300,    1000,
                                 3000, 10'000, 30'000, 100'000, 200'000, 300'000, 400'000};

/// The values of all fields are numbered end to end.
class Clicks {
public:
  explicit Clicks(std::uint64_t seed) : streams_(seed, Purpose::generated_classes) {
    constexpr double exponent = 1.1;
    constexpr double deviation = 0.4;
    Random random = streams_.at(2);
    for (const int size : field_sizes) {
      double total = 0;
      double mean = 0;
      for (int value = 1; value <= size; ++value) {
        const double frequency = std::pow(value, -exponent);
        running_.push_back(total += frequency);
        mean += frequency * weights_.emplace_back(deviation * random.normal());
      }
      intercept_ -= mean / total;
    }
  }

  std::size_t values() const { return weights_.size(); }

  /// Visits the row's values in ascending order, and returns whether it is a click.
  template <class Visit>
  bool draw(std::int64_t row, Visit visit) const {
    Random random = streams_.at(3).at(row);
    double score = intercept_;
    for (auto first = running_.begin(); const int size : field_sizes) {
      const auto last = first + size - 1;
      const auto value = std::upper_bound(first, last, random.uniform() * *last) - running_.begin();
      score += weights_[value];
      visit(value);
      first += size;
    }
    return random.uniform() < 1 / (1 + std::exp(-score));
  }

private:
  Random streams_;
  std::vector<double> running_; ///< sums of the frequencies, within each field
  std::vector<double> weights_;
  double intercept_ = -3.6;
};

} // namespace

std::int64_t generate_clicks(const Context& context, const SyntheticClicks& spec,
                             const std::string& path) {
  const Communicator& comm = communicator_of(context);
  comm.agree([&] { require_between<std::int64_t>("rows", spec.rows, 1, std::int64_t{1} << 50); });
  io::TextOutput output(comm, path);
  const Clicks clicks(spec.seed);
  std::vector<std::int64_t> numbers(clicks.values());
  const Range own = comm.share(spec.rows);
  for (std::int64_t row = own.begin; row < own.end; ++row)
    clicks.draw(row, [&](std::int64_t value) { numbers[value] = 1; });
  comm.sum_each(numbers);
  for (std::int64_t next = 0; std::int64_t& number : numbers)
    number = next += number > 0 ? 1 : 0;

  output.append_items(own.size(), [&](std::int64_t i, std::string& text) {
    const std::size_t label = text.size();
    text += '0';
    if (clicks.draw(own.begin + i, [&](std::int64_t value) {
          text += ' ' + std::to_string(numbers[value]) + ":1";
        }))
      text[label] = '1';
    text += '\n';
  });
  output.commit();
  return numbers.back();
}

} // namespace talus
