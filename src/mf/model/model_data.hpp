#pragma once

#include "data/ids/ids.hpp"
#include "io/tensors/checksum.hpp"
#include "mf/layout/grid.hpp"
#include "mf/model/entries_by_row.hpp"
#include "mf/model/sparse_rows.hpp"
#include "mf/objective/objective.hpp"

#include <talus/core/views.hpp>
#include <talus/mf/model.hpp>
#include <talus/runtime/context.hpp>

#include <array>
#include <variant>

namespace talus::mf {

/// A rank's even share of one side, by ascending index.
template <class Scalar>
struct SideParameters {
  HostMatrix<Scalar> vectors;
  HostVector<Scalar> biases;
};

using Parameters = std::variant<PerSide<SideParameters<float>>, PerSide<SideParameters<double>>>;

/// The ids of one side that training had no usable entry for. They count as unknown.
struct UnusedIds {
  std::int64_t count = 0; ///< on all ranks
  std::vector<char> own;  ///< for this rank's even share, 1 if it is one. Empty if `count` is 0

  /// Collective.
  static UnusedIds of(const Communicator& comm, std::vector<char> own);
};

/// In a model's metadata, "kept" or "none". Old models lack it.
inline constexpr const char* history_key = "history";

struct Model::Data {
  Context context;
  PerSide<data::Ids> ids;
  Parameters parameters;
  int rank = 0;
  double mean = 0;
  double scale = 1;
  io::Metadata metadata; ///< how it was trained
  PerSide<UnusedIds> unused = {};
  std::shared_ptr<const EntriesByRow> history = {}; ///< the entries of training, if it has them
  std::string history_fault = {};                   ///< why it has lost them, if it has
  /// For each item, what a like of it adds to the scores of other items. It may be null.
  std::shared_ptr<const Links> neighbors = {};
  UnusedIds cold_columns = {}; ///< those whose vectors come from their features
  /// Bounds on those of this rank's column vectors, once a search has needed them.
  mutable std::shared_ptr<const std::vector<float>> column_norms = {};

  const Objective& objective() const;
  /// A number in the metadata.
  std::optional<double> number(const std::string& name) const;
  /// The least value of an entry that counts as a like.
  double least_like() const;
  bool is_nonnegative() const {
    return metadata.contains("nonnegative") && metadata.at("nonnegative") == "true";
  }
};
using ModelData = Model::Data;

/// The vector of each of `indices`, followed by its bias; zeros for `no_index`. Collective.
std::vector<double> fetch_records(const ModelData& model, Side side,
                                  const std::vector<io::Index>& indices);

/// `indices`, with `no_index` in the place of the unused ones. Collective.
std::vector<io::Index> without_unused(const ModelData& model, Side side,
                                      std::vector<io::Index> indices);

/// Keeps the names that training's header gave its columns, for `Model::reading`.
void record_headings(const std::vector<std::string>& headings, io::Metadata& metadata);

} // namespace talus::mf
