#pragma once

#include <talus/io/dataset.hpp>
#include <talus/io/ratings.hpp>

#include <utility>

// For a file of which it is not yet known what it holds.
namespace talus {

enum class DataKind : std::uint8_t { ratings, samples };

struct AnyOptions {
  /// By default, what the other options are for, or else what the format is for. For a table, its
  /// header decides, or else it is taken for ratings if it has up to four columns.
  std::optional<DataKind> kind = std::nullopt;
  ReadOptions ratings = {.require_values = false};
  SampleOptions samples = {}; ///< its `text` and `missing` serve both
};

std::variant<Ratings, Dataset> read_any(const Context& context, const std::string& path,
                                        const AnyOptions& options = {});

/// One column of a file.
struct ColumnSummary {
  std::string name;       ///< or its number, from 1
  std::string role;       ///< "feature", "label", "user", "item", "value" or "unused"
  std::string type;       ///< "number", "boolean", "time" or "category"
  std::string range = {}; ///< in words, as in "0.42 to 80" or "3 values"
  std::optional<std::int64_t> missing = std::nullopt; ///< unless that is not known
};

/// What a Dataset holds on all ranks together.
struct DatasetSummary {
  std::int64_t rows = 0;
  std::int64_t entries = 0; ///< that are stored
  std::optional<std::pair<double, double>> label_range = std::nullopt;
};

DatasetSummary summarize(const Context& context, const Dataset& data);

/// How many entries repeat the row and the column of an earlier one.
std::int64_t count_repeats(const Context& context, const Ratings& ratings);

/// Whatever Talus reads or writes, as far as it is known from one file.
struct Inspection {
  /// Empty for a model, a checkpoint, a log or the like.
  std::optional<std::variant<Ratings, Dataset>> data = std::nullopt;
  /// For such a file: names and their values, of which the first is "kind".
  std::vector<std::pair<std::string, std::string>> facts = {};
  /// Those of a table, or those that a model was trained on.
  std::vector<ColumnSummary> columns = {};
};

Inspection inspect(const Context& context, const std::string& path, const AnyOptions& options = {});

} // namespace talus
