#include "mf/ranking.hpp"

#include "cli/outputs.hpp"

#include <fmt/format.h>

namespace talus::app {
namespace {

std::string ranking_text(const mf::RankingMetrics& metrics, int top) {
  return fmt::format("precision@{0} {1:.4f}  recall@{0} {2:.4f}  NDCG@{0} {3:.4f}  MAP {4:.4f}  "
                     "hit rate {5:.4f}  coverage {6:.4f}",
                     top, metrics.precision, metrics.recall, metrics.ndcg, metrics.map,
                     metrics.hit_rate, metrics.coverage);
}

} // namespace

Json report_ranking(const Context& context, const mf::Model& model, int top, const Ratings& test,
                    const Ratings* seen) {
  const mf::RankingMetrics own = mf::measure_ranking(model, top, test, seen);
  const mf::RankingMetrics popular =
      seen != nullptr ? mf::measure_popularity(model, top, test, *seen) : mf::RankingMetrics{};
  if (own.users == 0) {
    say(context,
        "no user of the model has a test item that they have not seen, so there is no NDCG");
  } else {
    say(context, fmt::format("this model:   {}, over the {} users with test items",
                             ranking_text(own, top), own.users));
    say(context, "most popular: " + (seen != nullptr ? ranking_text(popular, top)
                                                     : "not known without --exclude"));
    if (popular.ndcg > own.ndcg)
      say(context, model.is_implicit()
                       ? "warning: the most popular items make better lists than this model; "
                         "`talus mf tune` may find better options"
                       : "warning: the most popular items make better lists than this model, which "
                         "predicts ratings; for lists, train with --preset als");
  }
  return {{"top", top},
          {"precision", own.precision},
          {"recall", own.recall},
          {"ndcg", own.ndcg},
          {"map", own.map},
          {"hit_rate", own.hit_rate},
          {"coverage", own.coverage},
          {"popularity_ndcg", seen != nullptr ? Json(popular.ndcg) : Json()},
          {"test_users", own.users}};
}

} // namespace talus::app
