#pragma once

#include <talus/io/dataset.hpp>
#include <talus/io/ratings.hpp>

#include <utility>

// For a file of which it is not yet known what it holds.
namespace talus {

enum class DataKind : std::uint8_t { ratings, samples };

struct AnyOptions {
  /// By default, what the other options are for, or else what the format is for. Delimited text of
  /// up to four columns is taken for ratings.
  std::optional<DataKind> kind = std::nullopt;
  ReadOptions ratings = {.require_values = false};
  DatasetOptions samples = {}; ///< its `text` serves both
};

std::variant<Ratings, Dataset> read_any(const Context& context, const std::string& path,
                                        const AnyOptions& options = {});

/// What a Dataset holds on all ranks together.
struct DatasetSummary {
  std::int64_t rows = 0;
  std::int64_t entries = 0; ///< that are stored
  std::optional<std::pair<double, double>> label_range = std::nullopt;
};

DatasetSummary summarize(const Context& context, const Dataset& data);

/// How many entries repeat the row and the column of an earlier one.
std::int64_t count_repeats(const Context& context, const Ratings& ratings);

} // namespace talus
