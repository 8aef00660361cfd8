#pragma once

#include "cli/event_log.hpp"

#include <talus/mf/recommend.hpp>

#include <fmt/format.h>

namespace talus::app {

inline Json ranking_json(const mf::RankingMetrics& metrics, int top) {
  return {{"top", top},
          {"precision", metrics.precision},
          {"recall", metrics.recall},
          {"ndcg", metrics.ndcg},
          {"test_users", metrics.users}};
}

inline std::string ranking_text(const mf::RankingMetrics& metrics, int top) {
  if (metrics.users == 0)
    return "no user of the model has a test item that they have not seen, so there is no NDCG";
  return fmt::format("precision@{0} {1:.4f}  recall@{0} {2:.4f}  NDCG@{0} {3:.4f}, over the {4} "
                     "users with test items",
                     top, metrics.precision, metrics.recall, metrics.ndcg, metrics.users);
}

} // namespace talus::app
