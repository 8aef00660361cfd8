#pragma once

#include <talus/io/split.hpp>
#include <talus/mf/trainer.hpp>

namespace talus::mf {

struct Search {
  /// Candidates in all. The first has the options as they are given.
  int trials = 20;
  /// With 2 or more, it cross-validates: each of so many random parts is held out in turn.
  int folds = 1;
  /// With one fold, what is held out.
  Split split = {.fraction = 0.2};
  /// Above 0, the NDCG of so many items decides. Otherwise the RMSE does, or for implicit feedback
  /// the NDCG of 10.
  int top = 0;
  // Whether to vary each. ALS has no step, and only `Method::als` has a confidence.
  bool varies_rank = true;
  bool varies_lambda = true;
  bool varies_step = true;
  bool varies_confidence = true;
};

struct Trial {
  Options options;
  /// 0 if it diverged, and fewer than the options have if it fell behind and was dropped.
  int epochs = 0;
  /// On the held-out entries; means over the folds, unless it was dropped in the first.
  Metrics metrics = {};
};

/// Searches for the options that predict held-out ratings best. All ranks train each candidate
/// together, and call `on_trial` after it. Returns the best.
Trial tune(const Context& context, const Ratings& ratings, const Options& given = {},
           const Search& search = {}, const std::function<void(const Trial&)>& on_trial = {});

} // namespace talus::mf
