#include "train/validation.hpp"

#include "comm/exchange.hpp"
#include "core/util/random.hpp"

#include <fmt/format.h>

namespace talus::train {

void require_valid_fraction(double validation_fraction) {
  if (!std::isfinite(validation_fraction) || validation_fraction < 0 || validation_fraction >= 1)
    throw OptionError(fmt::format("`.validation_fraction` must be 0 or more and below 1, but is {}",
                                  validation_fraction));
}

std::array<std::vector<std::int64_t>, 2> stratified_split(const Communicator& comm,
                                                          std::span<const int> strata,
                                                          double fraction, std::uint64_t seed,
                                                          const std::string& source) {
  std::vector<std::int64_t> sizes(
      1 + comm.max(std::int64_t{strata.empty() ? 0 : std::ranges::max(strata)}));
  for (const int stratum : strata)
    ++sizes[stratum];
  // The place of this rank's next row in each stratum.
  std::vector<std::int64_t> places(sizes.size());
  const auto all = comm::exchange(comm, comm::PerRank<std::int64_t>(comm.size(), sizes));
  for (int rank = 0; rank < comm.rank(); ++rank)
    std::ranges::transform(places, all[rank], places.begin(), std::plus());
  comm.sum_each(sizes);
  if (std::ranges::max(sizes) < 2)
    throw OptionError(fmt::format("{}: there are too few rows for `.validation_fraction`", source));

  std::array<std::vector<std::int64_t>, 2> rows;
  for (std::int64_t row = 0; const int stratum : strata) {
    const std::int64_t size = sizes[stratum];
    const std::int64_t share = std::llround(fraction * static_cast<double>(size));
    const std::uint64_t held_out = std::min(std::max<std::int64_t>(share, 1), size - 1);
    const Permutation order(size, Random(seed, Purpose::validation_split).at(stratum).bits());
    rows.at(order(places[stratum]++) < held_out ? 1 : 0).push_back(row++);
  }
  return rows;
}

} // namespace talus::train
