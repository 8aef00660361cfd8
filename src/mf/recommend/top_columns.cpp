#include "mf/recommend/top_columns.hpp"

#include "blas/gemm.hpp"
#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/require.hpp"
#include "mf/recommend/pruned_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace talus::mf {
namespace {

constexpr std::int64_t longest_tile = 1024;
constexpr std::int64_t tile_values = std::int64_t{1} << 20;

/// For cosines, it drops the biases and keeps only the directions.
SearchVectors to_backend(const ExecutionSpace& space, std::vector<double> records,
                         std::int64_t width, bool cosine) {
  const std::int64_t count = std::ssize(records) / width;
  double longest = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    double* record = &records[i * width];
    if (cosine) {
      record[width - 1] = 0;
      if (const double length = norm_of(record, width); length > 0)
        std::for_each_n(record, width, [&](double& value) { value /= length; });
    }
    longest = std::max(longest, norm_of(record, width));
  }
  const auto rough = allocate<HostMatrix<float>>("talus::mf::tile", count, width);
  std::ranges::transform(records, rough.data(), [](double value) {
    return static_cast<float>(std::clamp(value, -1e38, 1e38));
  });
  return {copy_to_device(space, "talus::mf::tile", records), mirrored<MemorySpace>(space, rough),
          longest};
}

/// The scores of the neighbours that are not 0, for each query. Returns where those of each start.
std::vector<std::int64_t> list_scores(const NeighborScores* neighbors, std::int64_t queries,
                                      std::int64_t items, std::vector<Link>& all) {
  std::vector<std::vector<Link>> lists(queries);
  const int threads = neighbors != nullptr ? host_threads() : 0;
  run_on_workers("talus::mf::neighbor_scores", threads, threads, [&](int thread) {
    std::vector<float> scores(items);
    for (std::int64_t q = thread; q < queries; q += threads) {
      neighbors->add(q, scores.data());
      for (io::Index item = 0; item < items; ++item)
        if (scores[item] != 0)
          lists[q].push_back({item, std::exchange(scores[item], 0)});
    }
  });
  std::vector<std::int64_t> starts{0};
  for (const std::vector<Link>& list : lists) {
    all.insert(all.end(), list.begin(), list.end());
    starts.push_back(std::ssize(all));
  }
  return starts;
}

std::int64_t tile_length_for(const ModelData& model, int top) {
  return std::clamp<std::int64_t>(tile_values / std::max(top, model.rank + 1), 1, longest_tile);
}

/// A GPU needs a query for each of its warps.
std::int64_t queries_in_batch(const ModelData& model, int top) {
  return tile_length_for(model, top) * (traits_of(model.context).teams ? 8 : 1);
}

} // namespace

void in_batches(const ModelData& model, std::int64_t count, int top,
                const std::function<void(Range)>& visit) {
  const Communicator& comm = communicator_of(model.context);
  comm.require_same("the query", fmt::format("{} {}", count, top));
  require_between("top", top, 1, std::numeric_limits<int>::max());
  const std::int64_t longest = queries_in_batch(model, top) * comm.size();
  for (std::int64_t first = 0; first < count; first += longest) {
    const Range own = comm.share(std::min(longest, count - first));
    visit(Range{first + own.begin, first + own.end});
  }
}

ColumnSearch::ColumnSearch(const ModelData& model, Likeness likeness, std::int64_t queries,
                           bool with_neighbors, std::vector<char> allowed)
    : model_(model), cosine_(likeness == Likeness::cosine),
      is_direct_(!cosine_ && model.context.size() == 1 &&
                 (queries <= 8 || (with_neighbors && !traits_of(model.context).teams))),
      allowed_(std::move(allowed)), tile_length_(tile_length_for(model, 1)) {
  if (is_direct_)
    return;
  if (!allowed_.empty())
    device_allowed_ = copy_to_device(model.context.space(), "talus::mf::allowed", allowed_);
  const bool on_device = traits_of(model.context).teams;
  const std::int64_t kept_values = std::int64_t{1} << (on_device ? 27 : 23);
  const std::int64_t kept = std::min(model.ids.columns.count(), kept_values / (model.rank + 1));
  const bool has_batches = queries > tile_length_ * model.context.size();
  while ((on_device || has_batches) && std::ssize(kept_) * tile_length_ < kept)
    kept_.push_back(fetch_tile(std::ssize(kept_), true));
}

SearchVectors ColumnSearch::fetch_tile(std::int64_t number, bool wanted) const {
  const std::int64_t first = number * tile_length_;
  const std::int64_t end = std::min(first + tile_length_, model_.ids.columns.count());
  return to_backend(
      model_.context.space(),
      fetch_records(model_, Side::columns, data::indices_in({first, wanted ? end : first})),
      model_.rank + 1, cosine_);
}

std::vector<ScoredColumn> ColumnSearch::search_tiles(std::vector<double> records,
                                                     const ColumnLists& excluded,
                                                     const NeighborScores* neighbors,
                                                     std::int64_t length) const {
  const ExecutionSpace& space = model_.context.space();
  const std::int64_t count = std::ssize(excluded);
  std::vector<std::int64_t> first_excluded{0};
  std::vector<io::Index> all_excluded;
  for (const std::vector<io::Index>& columns : excluded) {
    all_excluded.insert(all_excluded.end(), columns.begin(), columns.end());
    first_excluded.push_back(std::ssize(all_excluded));
  }
  const SearchVectors asking = to_backend(space, std::move(records), model_.rank + 1, cosine_);
  const auto starts = copy_to_device(space, "talus::mf::excluded", first_excluded);
  const auto barred = copy_to_device(space, "talus::mf::excluded", all_excluded);
  std::vector<Link> all_added;
  const auto first_added =
      copy_to_device(space, "talus::mf::added",
                     list_scores(neighbors, count, model_.ids.columns.count(), all_added));
  const auto added = copy_to_device(space, "talus::mf::added", all_added);
  const auto scores = allocate<Vector<float>>(space, "talus::mf::scores", count * tile_length_);
  const auto heaps = allocate<Vector<ScoredColumn>>(space, "talus::mf::best", count * length);
  Kokkos::deep_copy(space, heaps, ScoredColumn{vacancy});

  for (std::int64_t n = 0; n * tile_length_ < model_.ids.columns.count(); ++n) {
    const SearchVectors tile = n < std::ssize(kept_) ? kept_[n] : fetch_tile(n, count > 0);
    blas::multiply(space, "N", asking.rough, "T", tile.rough,
                   Matrix<float>(scores.data(), count, tile.rough.extent(0)));
    pick_best(model_.context,
              {asking, tile, n * tile_length_, scores.data(), starts.data(), barred.data(),
               heaps.data(), length, device_allowed_.data(), first_added.data(), added.data()});
  }
  return copy_to_host(space, heaps);
}

std::vector<std::vector<ScoredColumn>>
ColumnSearch::best(int top, const std::vector<io::Index>& queries, const ColumnLists& excluded,
                   const std::optional<NeighborScores>& neighbors) const {
  KOKKOS_EXPECTS(top >= 0 && excluded.size() == queries.size());
  const ProfilingRegion region("talus::mf::search_items");
  const std::int64_t count = std::ssize(queries);
  const std::int64_t length = std::min<std::int64_t>(top, model_.ids.columns.count());
  auto records = fetch_records(model_, cosine_ ? Side::columns : Side::rows, queries);
  std::vector<double> biases(count);
  for (std::int64_t q = 0; q < count; ++q)
    biases[q] = std::exchange(records[q * (model_.rank + 1) + model_.rank], 1);
  std::vector<ScoredColumn> found(is_direct_ ? count * length : 0, vacancy);
  const NeighborScores* added = neighbors ? &*neighbors : nullptr;
  if (is_direct_)
    PrunedSearch{records, excluded, allowed_, added}.run(model_, found);
  else
    found = search_tiles(std::move(records), excluded, added, length);

  std::vector<std::vector<ScoredColumn>> lists(count);
  for (std::int64_t q = 0; q < count; ++q) {
    std::ranges::copy_if(std::span(found).subspan(q * length, length), std::back_inserter(lists[q]),
                         [](ScoredColumn entry) { return entry.column != io::no_index; });
    std::ranges::sort(lists[q], ranks_higher);
    for (ScoredColumn& entry : lists[q])
      if (cosine_)
        entry.score = std::clamp(neighbors ? entry.score / 2 : entry.score, -1.0, 1.0);
      else if (!neighbors || model_.objective().implicit) // or else it is no rating
        entry.score = model_.mean + model_.scale * (entry.score + biases[q]);
  }
  return lists;
}

} // namespace talus::mf
