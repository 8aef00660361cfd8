#pragma once

#include "mf/model/model_data.hpp"

// An id is cold if it has features but no entries. It takes after the warm ids whose features are
// most like its own.
namespace talus::mf {

class ColdStart {
public:
  /// `ids` must include those of the `features`. Collective.
  ColdStart(const Communicator& comm, Side side, const data::Ids& ids, const UnusedIds& unused,
            const data::RatingsData& features);

  /// On all ranks: the cold ids that share a feature with a warm one.
  std::int64_t count() const { return cold_.count; }

  /// Gives those ids their records, and items their neighbours, in a model whose parameters nobody
  /// shares yet. Collective.
  void complete(ModelData& model, double strength_of_neighbors) const;

private:
  struct Calibration {
    std::vector<double> mean; ///< of the warm records
    double slope;             ///< how far similar ids predict them, from 0 to 1
  };

  /// For each of these own `ids`, the weighted mean of the records of its similar ids.
  std::vector<double> blend(const ModelData& model, const std::vector<io::Index>& ids) const;
  Calibration calibrate(const ModelData& model) const;
  void link_items(ModelData& model, double strength) const;

  Side side_;
  Links similar_; ///< for the cold ids and the probes, with weights that sum to 1
  UnusedIds cold_;
  std::vector<io::Index> own_cold_;
  std::vector<io::Index> own_probes_; ///< warm ids, on which the features are tested
};

} // namespace talus::mf
