#pragma once

#include <talus/core/views.hpp>
#include <talus/io/ratings.hpp>
#include <talus/mf/options.hpp>
#include <talus/runtime/context.hpp>

#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace talus::mf {

enum class Side : std::uint8_t { rows, columns };

/// A copy of one rank's share of a side of the model. Element i of each member is about one id.
struct Factors {
  std::vector<std::string> ids;
  MatrixSlice vectors;
  HostVector<double> biases;
};

/// The vectors and biases of `Factors`, in the model's own memory and precision.
template <class Scalar>
struct StoredFactors {
  HostMatrix<const Scalar> vectors;
  HostVector<const Scalar> biases;
};

/// For each of this rank's pairs, in order; then about all ranks' pairs.
struct Predictions {
  HostVector<double> values;
  std::int64_t unseen_pairs = 0; ///< with a row or a column that training had no entry for
  double rmse = 0; ///< NaN if the pairs came without values, or the model is for implicit feedback
};

/// mean + scale * (row bias + column bias + row vector . column vector), spread over the ranks.
/// In lists, the neighbours of what a user likes add to that. It never changes, so copies share
/// their memory.
class Model {
public:
  struct Data; ///< opaque
  explicit Model(std::shared_ptr<const Data> data);

  /// Opens what `save` wrote, on any number of ranks. A history that is missing or is another
  /// model's is an Error only where it is needed. Unless `with_history`, the model keeps none.
  static Model load(const Context& context, const std::string& path, bool with_history = true);

  /// From vectors that were found elsewhere, which the ranks may hold in any consecutive slices.
  /// Without ids, rows count from 0. Without biases, they are zero. `trained_with` sets the
  /// precision, and the objective under which `fold_in` fits new rows.
  static Model from_factors(const Context& context, const Factors& rows, const Factors& columns,
                            double mean = 0, double scale = 1, const Options& trained_with = {});
  /// Writes a safetensors file, and any history to `history_path`. Whatever was at both stays until
  /// the new files are complete.
  void save(const std::string& path) const;
  /// What `save` writes to the two files, on every rank. Without a history, the second is empty.
  std::string to_bytes() const;
  std::string history_bytes() const;
  /// The model of such bytes, which all ranks must give.
  static Model from_bytes(const Context& context, std::string_view bytes,
                          std::string_view history = {});

  /// Pairs are matched by id. An unseen row or column counts as all zeros, which leaves the
  /// mean and the bias that is known. A model for lists that has its history gives their scores.
  Predictions predict(const Ratings& pairs) const;

  /// Completes `options`, so that a file with the header of training is read as that was.
  ReadOptions reading(ReadOptions options = {}) const;

  std::int64_t size(Side side) const;
  int rank() const;
  /// Whether it was trained on implicit feedback, so that its scores rank items and are no ratings.
  bool is_implicit() const;
  /// Whether it knows the entries that it was trained on.
  bool has_history() const;
  /// Whether its lists go by the users' likes too, which must then be known.
  bool has_neighbors() const;
  double mean() const;
  double scale() const;
  Factors factors(Side side) const;
  // These two give the parts of `factors`, with no copy of the numbers. Not collective.
  std::vector<std::string> ids(Side side) const;
  std::variant<StoredFactors<float>, StoredFactors<double>> stored_factors(Side side) const;

  /// Of the parameters and the ids. It does not depend on the number of ranks.
  std::string checksum() const;

private:
  friend const Data& data_of(const Model& model) { return *model.data_; }

  std::shared_ptr<const Data> data_;
};

/// The file that has the history of the model at `path`: its name, and then ".history".
std::string history_path(const Context& context, const std::string& path);

/// Throws an Error if another kind of file is there, as `Model::save` would.
void check_history_path(const Context& context, const std::string& path);

} // namespace talus::mf
