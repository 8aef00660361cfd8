#include "mf/top_columns.hpp"

#include "core/allocate.hpp"
#include "core/host_threads.hpp"
#include "optim/gemm.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace talus::detail {
namespace {

constexpr std::int64_t longest_tile = 1024;
constexpr std::int64_t tile_values = std::int64_t{1} << 20;

/// Records whose dot products are the scores.
struct Vectors {
  std::int64_t width;
  std::vector<double> values;

  std::int64_t count() const { return std::ssize(values) / width; }
  double* at(std::int64_t i) { return values.data() + i * width; }
  const double* at(std::int64_t i) const { return values.data() + i * width; }
  double dot(std::int64_t i, const double* other) const {
    return std::transform_reduce(at(i), at(i) + width, other, 0.0);
  }
  double norm(std::int64_t i) const { return std::sqrt(dot(i, at(i))); }

  void keep_directions() {
    for (std::int64_t i = 0; i < count(); ++i) {
      at(i)[width - 1] = 0;
      if (const double length = norm(i); length > 0)
        std::for_each_n(at(i), width, [&](double& value) { value /= length; });
    }
  }

  Matrix<float> on_device() const {
    const auto host = allocate<HostMatrix<float>>("talus::mf::tile", count(), width);
    std::ranges::transform(values, host.data(), [](double value) {
      return static_cast<float>(std::clamp(value, -1e38, 1e38));
    });
    return Kokkos::create_mirror_view_and_copy(MemorySpace(), host);
  }
};

bool ranks_higher(const ScoredColumn& a, const ScoredColumn& b) {
  return a.score != b.score ? a.score > b.score : a.column < b.column;
}

/// The best so far, as a heap with the worst of them in front.
class Best {
public:
  explicit Best(std::size_t top) : top_(top) {}

  double threshold() const { return heap_.size() < top_ ? -HUGE_VAL : heap_.front().score; }

  void offer(ScoredColumn candidate) {
    if (std::isnan(candidate.score))
      return;
    heap_.push_back(candidate);
    std::ranges::push_heap(heap_, ranks_higher);
    if (heap_.size() > top_) {
      std::ranges::pop_heap(heap_, ranks_higher);
      heap_.pop_back();
    }
  }

  std::vector<ScoredColumn> take() {
    std::ranges::sort_heap(heap_, ranks_higher);
    return std::move(heap_);
  }

private:
  std::size_t top_;
  std::vector<ScoredColumn> heap_;
};

/// How far a dot product in single precision can be from the true one.
double rounding_bound(std::int64_t width, double norm, double other_norm) {
  constexpr double safe_norm = 1e15;
  if (!(std::max(norm, other_norm) < safe_norm))
    return HUGE_VAL;
  return static_cast<double>(width + 4) * 0x1p-23 * norm * other_norm + 1 / safe_norm;
}

} // namespace

std::int64_t queries_in_batch(const ModelData& model, int top) {
  return std::clamp<std::int64_t>(tile_values / std::max(top, model.rank + 1), 1, longest_tile);
}

std::vector<std::vector<ScoredColumn>>
top_columns(const ModelData& model, Likeness likeness, int top, const std::vector<Index>& queries,
            const std::vector<std::vector<Index>>& excluded) {
  const bool cosine = likeness == Likeness::cosine;
  const std::int64_t width = model.rank + 1;
  Vectors asking{width, fetch_records(model, cosine ? mf::Side::columns : mf::Side::rows, queries)};
  std::vector<double> biases(queries.size());
  if (cosine)
    asking.keep_directions();
  else
    for (std::int64_t q = 0; q < asking.count(); ++q)
      biases[q] = std::exchange(asking.at(q)[model.rank], 1);
  const Matrix<float> asking_floats = asking.on_device();

  std::vector<Best> best(queries.size(), Best(top));
  const std::int64_t tile_length = queries_in_batch(model, 1);
  const auto scores = allocate<Vector<float>>("talus::mf::scores", asking.count() * tile_length);
  const auto host_scores = Kokkos::create_mirror_view(scores);
  for (std::int64_t first = 0; first < model.ids.columns.count(); first += tile_length) {
    const Range columns{
        first, queries.empty() ? first : std::min(first + tile_length, model.ids.columns.count())};
    Vectors tile{width, fetch_records(model, mf::Side::columns, indices_in(columns))};
    if (cosine)
      tile.keep_directions();
    double longest = 0;
    for (std::int64_t j = 0; j < tile.count(); ++j)
      longest = std::max(longest, tile.norm(j));
    const Matrix<float> tile_floats = tile.on_device();
    multiply(model.context.space(), "N", asking_floats, "T", tile_floats,
             Matrix<float>(scores.data(), asking.count(), tile.count()));
    Kokkos::deep_copy(host_scores, scores);

    run_on_host("talus::mf::pick_best", static_cast<int>(queries.size()), [&](int q) {
      const double slack = rounding_bound(width, asking.norm(q), longest);
      const float* rough = host_scores.data() + q * columns.size();
      double bar = best[q].threshold() - slack;
      for (std::int64_t j = 0; j < columns.size(); ++j) {
        const auto column = static_cast<Index>(first + j);
        if (rough[j] < bar || std::ranges::binary_search(excluded[q], column))
          continue;
        best[q].offer({asking.dot(q, tile.at(j)), column});
        bar = best[q].threshold() - slack;
      }
    });
  }

  std::vector<std::vector<ScoredColumn>> lists(queries.size());
  for (std::size_t q = 0; q < lists.size(); ++q)
    for (ScoredColumn& found : lists[q] = best[q].take())
      found.score = cosine ? std::clamp(found.score, -1.0, 1.0)
                           : model.mean + model.scale * (found.score + biases[q]);
  return lists;
}

} // namespace talus::detail
