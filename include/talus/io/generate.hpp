#pragma once

#include <talus/io/dataset.hpp>
#include <talus/runtime/context.hpp>

#include <cstdint>
#include <string>

namespace talus {

/// Ratings with a known answer: a mean, two biases, a product of rank `rank` and Gaussian noise,
/// at distinct cells of rows and columns whose popularity follows a power law.
struct SyntheticRatings {
  std::int64_t rows = 10'000;
  std::int64_t columns = 2'000;
  std::int64_t entries = 1'000'000; ///< training and test together
  int rank = 8;
  double noise = 0.5; ///< its standard deviation, below which no test RMSE can go
  double test_fraction = 0.1;
  std::uint64_t seed = 1;
};

/// Writes the ratings as Matrix Market if a path ends in .mtx or .mmc, as bare triples if it ends
/// in .txt, and otherwise as CSV or TSV. Without a `test_path`, nothing is held out. The files do
/// not depend on the number of ranks.
void generate_ratings(const Context& context, const SyntheticRatings& ratings,
                      const std::string& train_path, const std::string& test_path = {});

/// The data of Tandon et al. With d columns and b drawn from {-1, 1}^d, rows come from an even mix
/// of N(+-1.5 b / d, 100 I / d), and have the label 1 with probability sigmoid(x . b), and
/// otherwise -1.
struct SyntheticClasses {
  std::int64_t rows = 10'000;
  std::int64_t columns = 100;
  std::uint64_t seed = 1;
  /// A seed gives an endless series of rows, so a test set can start after the training set.
  std::int64_t first_row = 0;
};

/// The rows do not depend on the number of ranks.
Dataset generate_classes(const Context& context, const SyntheticClasses& spec);

/// Rows of 15 categories, as in the logs of advertising. Those have from 4 to 400,000 values, which
/// follow Zipf's law and have random weights. About 6% of the labels are 1, and the others 0.
struct SyntheticClicks {
  std::int64_t rows = 500'000;
  std::uint64_t seed = 1;
};

/// Writes a LIBSVM file, with a feature for each value that occurs. It does not depend on the
/// number of ranks. Returns the number of features.
std::int64_t generate_clicks(const Context& context, const SyntheticClicks& spec,
                             const std::string& path);

} // namespace talus
