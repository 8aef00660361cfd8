#include "mf/recommend/pruned_search.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/memory/prefetch.hpp"
#include "core/util/simd.hpp"

#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>

namespace talus::mf {
namespace {

/// Covers the rounding of a few operations on floats.
constexpr float margin = 0x1p-20F;

/// A little more than `size`.
float bound_on(double size) {
  return size < 1e38 ? static_cast<float>(size + 1e-18) * (1 + margin) : HUGE_VALF;
}

template <class Scalar>
std::vector<float> norms_of(const HostMatrix<Scalar>& vectors) {
  std::vector<double> vector(vectors.extent(1));
  std::vector<float> norms(vectors.extent(0));
  for (std::size_t i = 0; i < norms.size(); ++i) {
    std::copy_n(&vectors(i, 0), vector.size(), vector.begin());
    norms[i] = bound_on(norm_of(vector.data(), std::ssize(vector)));
  }
  return norms;
}

template <int Lanes, class Scalar>
[[gnu::always_inline]] inline double rough_dot(const Scalar* x, const Scalar* y, int length) {
  if constexpr (!host_backend) { // nvcc cannot sum the lanes of a vector
    return std::transform_reduce(x, x + length, y, Scalar{0});
  } else {
    Simd<Scalar, Lanes> even{};
    Simd<Scalar, Lanes> odd{};
    int f = 0;
    for (; f + 2 * Lanes <= length; f += 2 * Lanes) {
      even += load_simd<Lanes>(x + f) * load_simd<Lanes>(y + f);
      odd += load_simd<Lanes>(x + f + Lanes) * load_simd<Lanes>(y + f + Lanes);
    }
    Scalar sum = sum_lanes<Scalar, Lanes>(even + odd);
    for (; f < length; ++f)
      sum += x[f] * y[f];
    return sum;
  }
}

/// One thread's search, for one query after another.
template <class Scalar>
class Searcher {
public:
  Searcher(const PrunedSearch& search, const SideParameters<Scalar>& columns,
           const std::vector<float>& norms)
      : search_(search), columns_(columns), norms_(norms), rank_(columns.vectors.extent_int(1)),
        added_(norms.size()), record_(rank_ + 1) {}

  void fill(std::int64_t query, std::span<ScoredColumn> heap) {
    query_ = query;
    heap_ = heap;
    exact_ = &search_.records[query * (rank_ + 1)];
    rough_.assign(exact_, exact_ + rank_);
    const Scalar norm = norm_ = bound_on(norm_of(exact_, rank_));
    float* added = added_.data();
    const float* norms = norms_.data();
    const Scalar* biases = columns_.biases.data();
    with_lanes<Scalar>([&]<int Lanes>() {
      if (search_.neighbors != nullptr) { // their favourites raise the bar for all others
        const float high = search_.neighbors->add(query, added) / 3;
        for_each_column([=] { return [=](std::int64_t j) { return added[j] > high; }; },
                        [&](io::Index column) {
                          consider<Lanes>(column);
                          added[column] = std::numeric_limits<float>::lowest();
                        });
      }
      const auto could_enter = [&] {
        const auto bar = static_cast<Scalar>(std::max(heap_[0].score, -1e38));
        return [=, low = bar - margin * std::fabs(bar)](std::int64_t j) {
          return !(norm * norms[j] + rest_of(biases[j], added[j]) < low);
        };
      };
      for_each_column(could_enter, [&](io::Index column) {
        if (added[column] > std::numeric_limits<float>::lowest())
          consider<Lanes>(column);
      });
    });
    std::ranges::fill(added_, 0);
  }

private:
  /// A bound on the score, less the product of the vectors.
  static Scalar rest_of(Scalar bias, float added) {
    return bias + added + (margin * std::fabs(bias) + margin * std::fabs(added));
  }

  /// Visits the columns that pass a test, which is made anew for each run of them.
  template <class MakeTest, class Visit>
  [[gnu::always_inline]] void for_each_column(MakeTest make_test, Visit visit) const {
    constexpr std::int64_t run = 512;
    constexpr std::int64_t word = sizeof(std::uint64_t);
    for (std::int64_t first = 0; first < std::ssize(norms_); first += run) {
      const std::int64_t count = std::min(run, std::ssize(norms_) - first);
      std::array<std::uint8_t, run> flags{};
      const auto passes = make_test();
      for (std::int64_t j = 0; j < count; ++j)
        flags[j] = passes(first + j) ? 1 : 0;
      std::array<io::Index, run> chosen;
      std::size_t found = 0;
      for (std::int64_t j = 0; j < count; j += word) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, &flags[j], word);
        for (; bits != 0; bits &= bits - 1)
          chosen[found++] = static_cast<io::Index>(first + j + std::countr_zero(bits) / 8);
      }
      for (std::size_t n = 0; n < found; ++n) {
        const Scalar* later = &columns_.vectors(chosen[std::min(n + 3, found - 1)], 0);
        for (int f = 0; f < rank_; f += 64 / sizeof(Scalar))
          prefetch(later + f);
        visit(chosen[n]);
      }
    }
  }

  template <int Lanes>
  [[gnu::always_inline]] void consider(io::Index column) {
    const double highest = rough_dot<Lanes>(rough_.data(), &columns_.vectors(column, 0), rank_) +
                           rounding_bound(rank_, norm_, norms_[column]) +
                           rest_of(columns_.biases(column), added_[column]);
    if (!(highest < heap_[0].score))
      offer(column);
  }

  void offer(io::Index column) {
    if ((!search_.allowed.empty() && search_.allowed[column] == 0) ||
        std::ranges::binary_search(search_.excluded[query_], column))
      return;
    *std::copy_n(&columns_.vectors(column, 0), rank_, record_.data()) = columns_.biases(column);
    const ScoredColumn candidate{dot_of(exact_, record_.data(), rank_ + 1) + added_[column],
                                 column};
    if (ranks_higher(candidate, heap_[0]))
      replace_worst(heap_.data(), std::ssize(heap_), candidate);
  }

  const PrunedSearch& search_;
  const SideParameters<Scalar>& columns_;
  const std::vector<float>& norms_;
  int rank_;
  std::vector<float> added_; ///< by the neighbours, for every column
  std::vector<double> record_;
  // About the current query.
  std::int64_t query_ = 0;
  std::span<ScoredColumn> heap_;
  const double* exact_ = nullptr;
  std::vector<Scalar> rough_;
  float norm_ = 0;
};

} // namespace

void PrunedSearch::run(const ModelData& model, std::span<ScoredColumn> heaps) const {
  if (heaps.empty())
    return;
  const std::int64_t queries = std::ssize(excluded);
  const std::int64_t length = std::ssize(heaps) / queries;
  const auto threads = static_cast<int>(std::min<std::int64_t>(host_threads(), queries));
  const auto search = [&]<class Scalar>(const PerSide<SideParameters<Scalar>>& sides) {
    if (!model.column_norms)
      model.column_norms = std::make_shared<std::vector<float>>(norms_of(sides.columns.vectors));
    std::atomic<std::int64_t> next = 0;
    run_on_workers("talus::mf::pruned_search", threads, threads, [&](int) {
      Searcher<Scalar> searcher(*this, sides.columns, *model.column_norms);
      for (std::int64_t q = next++; q < queries; q = next++)
        searcher.fill(q, heaps.subspan(q * length, length));
    });
  };
  std::visit(search, model.parameters);
}

} // namespace talus::mf
