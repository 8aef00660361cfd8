#pragma once

#include <talus/core/views.hpp>
#include <talus/io/read_options.hpp>
#include <talus/runtime/context.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace talus {

/// What a set of ratings holds on all ranks together.
struct RatingsSummary {
  std::string format; ///< as in "matrix-market", "delimited", "binary" or "views"
  std::string layout; ///< how the file was understood, in words
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;
  bool has_values = true;
  double sum = 0;
  double mean = 0;
  double deviation = 0;
  double minimum = 0;
  double maximum = 0;
  /// What reading has passed over or had to choose, for the user to see.
  std::vector<std::string> notes = {};
  /// What a header called the row id, the column id and any value.
  std::vector<std::string> headings = {};
};

/// The known entries of a sparse matrix, spread over the ranks, with the ids of rows and columns.
class Ratings {
public:
  /// Copies this rank's entries; any rank may bring any of them. Indices start at 0, and serve
  /// as the ids. Throws an Error if one is out of range, or if a value is not finite.
  Ratings(const Context& context, std::int64_t rows, std::int64_t columns,
          const Vector<const std::int64_t>& row_indices,
          const Vector<const std::int64_t>& column_indices, const Vector<const double>& values);

  /// The same from host arrays. If no rank gives values, the entries are pairs alone.
  static Ratings from_indices(const Context& context, std::int64_t rows, std::int64_t columns,
                              std::span<const std::int64_t> row_indices,
                              std::span<const std::int64_t> column_indices,
                              std::span<const double> values = {}, Repeats repeats = Repeats::keep);
  /// Gives what reading these ids and values from delimited text would give.
  static Ratings from_ids(const Context& context, std::span<const std::string> row_ids,
                          std::span<const std::string> column_ids,
                          std::span<const double> values = {}, Repeats repeats = Repeats::keep);

  struct Data; ///< opaque
  explicit Ratings(std::unique_ptr<Data> data);
  Ratings(Ratings&&) noexcept;
  Ratings& operator=(Ratings&&) noexcept;
  ~Ratings();

  RatingsSummary summary() const;
  /// For a second use of ratings that a trainer will take apart.
  Ratings copy(const Context& context) const;

private:
  friend Data& data_of(Ratings& ratings) { return ratings.data(); }
  friend const Data& data_of(const Ratings& ratings) { return ratings.data(); }
  Data& data() const;

  std::unique_ptr<Data> data_;
};

/// Reads delimited text or Parquet with a row id, a column id and a value on each line; lines of a
/// row id and all its column ids; Matrix Market; SciPy's .npz; or what `write_ratings` wrote. Each
/// rank keeps, in order, a consecutive part of the file.
Ratings read_ratings(const Context& context, const std::string& path,
                     const ReadOptions& options = {});

/// Writes a safetensors file that `read_ratings` loads without parsing, or text if the name ends in
/// .csv or .tsv.
void write_ratings(const Context& context, const std::string& path, const Ratings& ratings);

} // namespace talus
