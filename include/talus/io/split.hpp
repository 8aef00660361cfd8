#pragma once

#include <talus/io/dataset.hpp>
#include <talus/io/ratings.hpp>
#include <talus/io/samples.hpp>

namespace talus {

/// The last two are for ratings that were read `with_times`.
enum class SplitRule : std::uint8_t {
  random, ///< by `fraction` or `every`
  time,   ///< the latest `fraction` of all entries; those of one time stay together
  last,   ///< the latest entry of each row that has several; of equals, the later in the file
};

/// Which entries or rows to hold out. Give either a `fraction` or `every`.
struct Split {
  /// The chance of each. Entries with the same ids stay together.
  double fraction = 0;
  std::uint64_t seed = 1;
  /// Those in places `every`, 2 `every`, ..., counted from 1.
  std::int64_t every = 0;
  SplitRule rule = SplitRule::random;

  /// Whether it asks for nothing.
  bool empty() const { return fraction == 0 && every == 0 && rule == SplitRule::random; }
};

// Each moves a test set out of its second argument, the same one on any number of ranks. It throws
// an OptionError if either part would be empty. Missing values of both parts are filled in again,
// from the training part alone.
Ratings hold_out(const Context& context, Ratings& ratings, const Split& split);
Dataset hold_out(const Context& context, Dataset& data, const Split& split);
Samples hold_out(const Context& context, Samples& samples, const Split& split);

// Each writes two files, as `write_ratings` and `write_dataset` do. It replaces both or
// neither, since an old test set may overlap a new training set.
void write_split(const Context& context, const std::string& train_path, const Ratings& train,
                 const std::string& test_path, const Ratings& test);
void write_split(const Context& context, const std::string& train_path, const Dataset& train,
                 const std::string& test_path, const Dataset& test);

} // namespace talus
