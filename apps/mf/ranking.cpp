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
  const auto [own, popular, new_users, shortfall] = mf::assess_lists(model, top, test, seen);
  if (own.users == 0) {
    say(context,
        "no user of the model has a test item that they have not seen, so there is no NDCG");
  } else {
    say(context, fmt::format("this model:   {}, over the {} users with test items",
                             ranking_text(own, top), own.users));
    say(context, "most popular: " + (popular ? ranking_text(*popular, top)
                                             : "not known without a history or --exclude"));
  }
  if (new_users.users > 0)
    say(context, fmt::format("new users:    {}, over the {} whom training lacked, who get the most "
                             "popular items",
                             ranking_text(new_users, top), new_users.users));
  if (shortfall)
    say(context, "warning: " + *shortfall);
  return {{"top", top},
          {"precision", own.precision},
          {"recall", own.recall},
          {"ndcg", own.ndcg},
          {"map", own.map},
          {"hit_rate", own.hit_rate},
          {"coverage", own.coverage},
          {"popularity_ndcg", popular ? Json(popular->ndcg) : Json()},
          {"test_users", own.users},
          {"new_users", new_users.users},
          {"new_users_ndcg", new_users.ndcg}};
}

} // namespace talus::app
