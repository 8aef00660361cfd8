#include "mf/recommend/top_columns.hpp"

#include "blas/gemm.hpp"
#include "blas/gemv.hpp"
#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/kokkos/sort.hpp"
#include "core/util/require.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace talus::mf {
namespace {

constexpr std::int64_t longest_tile = 1024;
constexpr std::int64_t tile_values = std::int64_t{1} << 20;

KOKKOS_INLINE_FUNCTION double dot_of(const double* x, const double* y, std::int64_t width) {
  double sum = 0;
  std::int64_t f = 0;
  for (; f + 4 <= width; f += 4)
    sum += (x[f] * y[f] + x[f + 1] * y[f + 1]) + (x[f + 2] * y[f + 2] + x[f + 3] * y[f + 3]);
  for (; f < width; ++f)
    sum += x[f] * y[f];
  return sum;
}

KOKKOS_INLINE_FUNCTION double norm_of(const double* x, std::int64_t width) {
  return std::sqrt(dot_of(x, x, width));
}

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

/// Stands for no column, and ranks below all.
constexpr ScoredColumn vacancy{-std::numeric_limits<double>::infinity(), io::no_index};

KOKKOS_INLINE_FUNCTION bool ranks_higher(ScoredColumn a, ScoredColumn b) {
  return a.score != b.score ? a.score > b.score : a.column < b.column;
}

/// Puts `candidate` in the place of the worst of `heap`, which is in front.
KOKKOS_INLINE_FUNCTION void replace_worst(ScoredColumn* heap, std::int64_t size,
                                          ScoredColumn candidate) {
  std::int64_t at = 0;
  for (std::int64_t child = 1; child < size; child = 2 * at + 1) {
    child += child + 1 < size && ranks_higher(heap[child], heap[child + 1]) ? 1 : 0;
    if (!ranks_higher(candidate, heap[child]))
      break;
    heap[at] = heap[child];
    at = child;
  }
  heap[at] = candidate;
}

/// How far a dot product in single precision can be from the true one.
KOKKOS_INLINE_FUNCTION double rounding_bound(std::int64_t width, double norm, double other_norm) {
  constexpr double safe_norm = 1e15;
  if (norm < safe_norm && other_norm < safe_norm)
    return static_cast<double>(width + 4) * 0x1p-23 * norm * other_norm + 1 / safe_norm;
  return HUGE_VAL;
}

/// Offers the columns of a tile to each query's heap of the best so far.
struct PickBest {
  SearchVectors asking;
  SearchVectors tile;
  std::int64_t first_column;
  const float* rough_scores;
  const std::int64_t* first_excluded;
  const io::Index* excluded;
  ScoredColumn* heaps;
  std::int64_t top;
  const char* allowed; ///< may be null

  KOKKOS_FUNCTION bool is_excluded(std::int64_t query, io::Index column) const {
    const std::int64_t end = first_excluded[query + 1];
    const std::int64_t at = partition_point(first_excluded[query], end,
                                            [&](std::int64_t i) { return excluded[i] < column; });
    return at < end && excluded[at] == column;
  }

  KOKKOS_FUNCTION void operator()(std::int64_t query, std::int64_t /*end*/) const {
    const std::int64_t count = tile.rough.extent_int(0);
    const std::int64_t width = tile.rough.extent_int(1);
    const double* own = asking.exact.data() + query * width;
    const float* rough = rough_scores + query * count;
    ScoredColumn* heap = heaps + query * top;
    const double slack = rounding_bound(width, norm_of(own, width), tile.longest);
    double bar = heap->score - slack;
    for (std::int64_t j = 0; j < count; ++j) {
      const auto column = static_cast<io::Index>(first_column + j);
      if (rough[j] < bar || (allowed != nullptr && allowed[column] == 0) ||
          is_excluded(query, column))
        continue;
      const ScoredColumn candidate{dot_of(own, tile.exact.data() + j * width, width), column};
      if (ranks_higher(candidate, *heap)) // never for a NaN
        replace_worst(heap, top, candidate);
      bar = heap->score - slack;
    }
  }
};

template <class Scalar>
double longest_of(const HostMatrix<Scalar>& vectors) {
  std::vector<double> vector(vectors.extent(1));
  double longest = 0;
  for (std::size_t i = 0; i < vectors.extent(0); ++i) {
    std::copy_n(&vectors(i, 0), vector.size(), vector.begin());
    longest = std::max(longest, norm_of(vector.data(), std::ssize(vector)));
  }
  return longest;
}

std::int64_t queries_in_batch(const ModelData& model, int top) {
  return std::clamp<std::int64_t>(tile_values / std::max(top, model.rank + 1), 1, longest_tile);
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
                           std::vector<char> allowed)
    : model_(model), cosine_(likeness == Likeness::cosine),
      is_direct_(queries <= 8 && !cosine_ && model.context.size() == 1),
      allowed_(std::move(allowed)), tile_length_(queries_in_batch(model, 1)) {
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

void ColumnSearch::search_directly(const std::vector<double>& asking, const ColumnLists& excluded,
                                   std::span<ScoredColumn> heaps) const {
  const std::int64_t width = model_.rank + 1;
  const std::int64_t length = excluded.empty() ? 0 : std::ssize(heaps) / std::ssize(excluded);
  std::vector<double> record(width);
  const auto search = [&]<class Scalar>(const PerSide<SideParameters<Scalar>>& sides) {
    const SideParameters<Scalar>& columns = sides.columns;
    if (!model_.longest_column)
      model_.longest_column = longest_of(columns.vectors);
    std::vector<Scalar> rough(columns.vectors.extent(0));
    for (std::int64_t q = 0; q < std::ssize(excluded) && length > 0; ++q) {
      const double* own = &asking[q * width];
      blas::multiply_on_host<Scalar>(columns.vectors, std::vector<Scalar>(own, own + width - 1),
                                     rough);
      const double slack = rounding_bound(width, norm_of(own, width - 1), *model_.longest_column);
      ScoredColumn* heap = &heaps[q * length];
      for (io::Index column = 0; column < rough.size(); ++column) {
        const double bias = columns.biases(column);
        if (rough[column] + slack + bias + 0x1p-50 * std::fabs(bias) < heap->score ||
            (!allowed_.empty() && allowed_[column] == 0) ||
            std::ranges::binary_search(excluded[q], column))
          continue;
        *std::copy_n(&columns.vectors(column, 0), model_.rank, record.data()) = bias;
        if (const ScoredColumn candidate{dot_of(own, record.data(), width), column};
            ranks_higher(candidate, *heap))
          replace_worst(heap, length, candidate);
      }
    }
  };
  std::visit(search, model_.parameters);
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
  const auto scores = allocate<Vector<float>>(space, "talus::mf::scores", count * tile_length_);
  const auto heaps = allocate<Vector<ScoredColumn>>(space, "talus::mf::best", count * length);
  Kokkos::deep_copy(space, heaps, ScoredColumn{vacancy});

  for (std::int64_t n = 0; n * tile_length_ < model_.ids.columns.count(); ++n) {
    const SearchVectors tile = n < std::ssize(kept_) ? kept_[n] : fetch_tile(n, count > 0);
    blas::multiply(space, "N", asking.rough, "T", tile.rough,
                   Matrix<float>(scores.data(), count, tile.rough.extent(0)));
    for_each_span("talus::mf::pick_best", space, count, {1, tile_length_},
                  PickBest{asking, tile, n * tile_length_, scores.data(), starts.data(),
                           barred.data(), heaps.data(), length, device_allowed_.data()});
  }
  return copy_to_host(space, heaps);
}

std::vector<std::vector<ScoredColumn>> ColumnSearch::best(int top,
                                                          const std::vector<io::Index>& queries,
                                                          const ColumnLists& excluded) const {
  KOKKOS_EXPECTS(top >= 0 && excluded.size() == queries.size());
  const ProfilingRegion region("talus::mf::search_items");
  const std::int64_t count = std::ssize(queries);
  const std::int64_t length = std::min<std::int64_t>(top, model_.ids.columns.count());
  auto records = fetch_records(model_, cosine_ ? Side::columns : Side::rows, queries);
  std::vector<double> biases(count);
  for (std::int64_t q = 0; q < count; ++q)
    biases[q] = std::exchange(records[q * (model_.rank + 1) + model_.rank], 1);
  std::vector<ScoredColumn> found(is_direct_ ? count * length : 0, vacancy);
  if (is_direct_)
    search_directly(records, excluded, found);
  else
    found = search_tiles(std::move(records), excluded, length);

  std::vector<std::vector<ScoredColumn>> lists(count);
  for (std::int64_t q = 0; q < count; ++q) {
    std::ranges::copy_if(std::span(found).subspan(q * length, length), std::back_inserter(lists[q]),
                         [](ScoredColumn entry) { return entry.column != io::no_index; });
    std::ranges::sort(lists[q], ranks_higher);
    for (ScoredColumn& entry : lists[q])
      entry.score = cosine_ ? std::clamp(entry.score, -1.0, 1.0)
                            : model_.mean + model_.scale * (entry.score + biases[q]);
  }
  return lists;
}

} // namespace talus::mf
