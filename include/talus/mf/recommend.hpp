#pragma once

#include <talus/mf/model.hpp>
#include <talus/train/observer.hpp>

#include <functional>
#include <optional>

// Rows are users, and columns are items. All of it is collective, and gives the same on any number
// of ranks.
namespace talus::mf {

struct Suggestion {
  std::string id;
  double score = 0;
};

/// The best comes first, and of equals the earlier in `Model::factors`.
struct Suggestions {
  std::string id; ///< for whom, or for what
  std::vector<Suggestion> items;
};

/// Called equally often on all ranks, with a bounded batch. The ranks' batches, in rank order, go
/// on from those of the call before.
using SuggestionsCallback = std::function<void(const std::vector<Suggestions>&)>;

/// What a user gets whom the model lacks, or who had no usable entry in training.
enum class UnknownUsers : std::uint8_t {
  error,
  skip,    ///< a list without items
  popular, ///< the items with the most likes in training, from the first 1000; a score is that
           ///< count
};

enum class Order : std::uint8_t {
  choice, ///< what a user is most likely to choose and to like. Without neighbours, as below
  rating, ///< by predicted rating
};
inline constexpr std::array order_names{"choice", "rating"};

struct Query {
  int top = 10;
  /// The same on all ranks. By default all that the model has, and then an unknown one is no error.
  std::optional<std::vector<std::string>> ids = std::nullopt;
  UnknownUsers unknown_users = UnknownUsers::error; ///< an unknown item is always an Error
  /// The only items that lists may have. It is an Error if the model has none of them.
  std::optional<std::vector<std::string>> only_items = std::nullopt;
  std::vector<std::string> skip_items = {}; ///< that no list may have
  bool include_seen = false;                ///< whether lists may have what the model's history has
  Order by = Order::choice;
};

/// The items with the highest scores for each user, without the pairs in the model's history
/// and in `seen`. Returns how many of `seen` have an id that the model lacks. If the history has
/// been lost, it needs `seen` or `Query::include_seen`. Without a history, the neighbours go by
/// `seen`.
std::int64_t recommend(const Model& model, const Query& query, const Ratings* seen,
                       const SuggestionsCallback& take);

/// For each item, the others whose vectors have the highest cosine with its own. A model for lists
/// takes the mean of that and of the weight of any link, as a share of the item's strongest.
void similar_items(const Model& model, const Query& query, const SuggestionsCallback& take);

/// Means over the users that the model knows, and that have a test item which they have not seen.
/// NaN if there are none.
struct RankingMetrics {
  double precision = 0;
  double recall = 0;
  double ndcg = 0;
  std::int64_t users = 0;
  double map = 0;      ///< the mean average precision
  double hit_rate = 0; ///< the share of users whose list has a test item
  double coverage = 0; ///< the share of the model's items that are in some list
};

/// Compares the `top` recommendations with the likes in `test`. They leave out what
/// `recommend` does.
RankingMetrics measure_ranking(const Model& model, int top, const Ratings& test,
                               const Ratings* seen);

/// The same for lists of the items that most users of `seen` like, which any model should beat.
RankingMetrics measure_popularity(const Model& model, int top, const Ratings& test,
                                  const Ratings& seen);

/// All that a test set tells about a model's lists.
struct ListAssessment {
  RankingMetrics model;
  /// Of the most popular items, for the same users. It needs a history, or what they have seen.
  std::optional<RankingMetrics> popular = std::nullopt;
  /// Of the lists that `UnknownUsers::popular` gives the other users of the test set.
  RankingMetrics new_users = {};
  /// A message if the model is no better than the most popular items.
  std::optional<std::string> shortfall = std::nullopt;
};

/// It tells the `observer` what it finds.
ListAssessment assess_lists(const Model& model, int top, const Ratings& test,
                            const Ratings* seen = nullptr, const Observer& observer = {},
                            Order order = Order::choice);

/// A model with the same items, and with the users of `ratings`, fitted under the objective of
/// training. Those are its history. Items that the model lacks are passed over.
Model fold_in(const Model& model, const Ratings& ratings);

} // namespace talus::mf
