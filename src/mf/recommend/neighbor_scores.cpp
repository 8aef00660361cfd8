#include "mf/recommend/neighbor_scores.hpp"

#include "mf/recommend/popularity.hpp"

namespace talus::mf {
namespace {

std::vector<Link> popular_links(const ModelData& model) {
  const double highest = model.objective().implicit ? 1 : 10; // far above any predicted rating
  const std::vector<ScoredColumn> popular = recorded_popular(model);
  std::vector<Link> links;
  links.reserve(popular.size());
  for (const auto [count, item] : popular)
    links.push_back({item, static_cast<float>(highest * count / popular[0].score)});
  std::ranges::sort(links, {}, &Link::column);
  return links;
}

} // namespace

NeighborScores::NeighborScores(const ModelData& model, ColumnLists sources)
    : sources_(std::move(sources)), factors_(sources_.size(), 1) {
  std::vector<io::Index> wanted;
  for (const std::vector<io::Index>& own : sources_)
    wanted.insert(wanted.end(), own.begin(), own.end());
  if (std::erase(wanted, io::no_index) > 0)
    popular_ = popular_links(model);
  rows_ = std::make_unique<FetchedRows<Link>>(communicator_of(model.context), *model.neighbors,
                                              std::move(wanted));
}

NeighborScores NeighborScores::of_users(const ModelData& model, const EntriesByRow& entries,
                                        const std::vector<io::Index>& users) {
  const Communicator& comm = communicator_of(model.context);
  ColumnLists likes = entries.columns_of(comm, users, model.least_like());
  std::vector<io::Index> without_likes(users.size(), io::no_index);
  for (std::size_t q = 0; q < users.size(); ++q) {
    if (likes[q].empty())
      without_likes[q] = users[q];
    std::erase_if(likes[q], [&](io::Index item) { return item >= model.ids.columns.count(); });
  }
  for (std::size_t q = 0; const auto& seen : entries.columns_of(comm, without_likes))
    if (std::vector<io::Index>& own = likes[q++];
        own.empty() && (!seen.empty() || !model.objective().implicit))
      own = {io::no_index};
  return {model, std::move(likes)};
}

NeighborScores NeighborScores::of_items(const ModelData& model,
                                        const std::vector<io::Index>& items) {
  ColumnLists sources(items.size());
  for (std::size_t q = 0; q < items.size(); ++q)
    if (items[q] != io::no_index)
      sources[q] = {items[q]};
  NeighborScores scores(model, std::move(sources));
  for (std::size_t q = 0; q < items.size(); ++q) {
    float strongest = std::numeric_limits<float>::min();
    for (const Link link : scores.links_of(items[q]))
      strongest = std::max(strongest, std::abs(link.weight));
    scores.factors_[q] = 1 / strongest;
  }
  return scores;
}

float NeighborScores::add(std::int64_t query, float* scores) const {
  const float factor = factors_[query];
  float highest = 0;
  for (const io::Index source : sources_[query])
    for (const auto [item, weight] : links_of(source)) {
      const float score = scores[item] += factor * weight;
      highest = score > highest ? score : highest;
    }
  return highest;
}

float NeighborScores::at(std::int64_t query, io::Index item) const {
  float score = 0;
  for (const io::Index source : sources_[query]) {
    const std::span<const Link> links = links_of(source);
    if (const auto found = std::ranges::lower_bound(links, item, {}, &Link::column);
        found != links.end() && found->column == item)
      score += factors_[query] * found->weight;
  }
  return score;
}

} // namespace talus::mf
