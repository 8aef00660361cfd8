#include "logreg/kernels/sparse_times_dense.hpp"

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/spans.hpp"
#include "core/memory/prefetch.hpp"

#include <numeric>

namespace talus::logreg {
namespace {

constexpr std::int64_t longest_piece = 256;

struct Pieces {
  const std::int64_t* starts;
  const std::int32_t* targets;
  const std::int32_t* indices; ///< null if an entry's column is its number
  const double* values;        ///< null if they are all 1
  Matrix<const double> dense;
  double* product;
  double* partial;

  KOKKOS_FUNCTION int width() const { return dense.extent_int(1); }
  KOKKOS_FUNCTION std::int64_t column(std::int64_t entry) const {
    return indices != nullptr ? indices[entry] : entry;
  }
  KOKKOS_FUNCTION double value(std::int64_t entry) const {
    return values != nullptr ? values[entry] : 1;
  }
  KOKKOS_FUNCTION double* sums_of(std::int64_t piece) const {
    const std::int64_t target = targets[piece];
    return target >= 0 ? product + target * width() : partial + ~target * width();
  }
};

/// For a GPU: each lane has one element of a piece's sum, so a warp has several narrow pieces.
struct SumElements {
  Pieces pieces;

  KOKKOS_FUNCTION void operator()(std::int64_t at, std::int64_t /*end*/) const {
    const std::int64_t piece = at / pieces.width();
    const std::int64_t k = at % pieces.width();
    double sum = 0;
    for (std::int64_t entry = pieces.starts[piece]; entry < pieces.starts[piece + 1]; ++entry)
      if (const std::int64_t j = pieces.column(entry); j < pieces.dense.extent_int(0))
        sum += pieces.value(entry) * pieces.dense(j, k);
    pieces.sums_of(piece)[k] = sum;
  }
};

/// For a CPU, where the dense rows miss the cache unless they are asked for well ahead.
struct SumPieces {
  Pieces pieces;

  void operator()(std::int64_t begin, std::int64_t end) const {
    constexpr int ahead = 24;
    constexpr int line = 8;
    const int width = pieces.width();
    const double* dense = pieces.dense.data();
    const std::int64_t last = pieces.starts[end] - 1;
    for (std::int64_t piece = begin; piece < end; ++piece) {
      double* __restrict sums = pieces.sums_of(piece);
      std::fill_n(sums, width, 0);
      for (std::int64_t entry = pieces.starts[piece]; entry < pieces.starts[piece + 1]; ++entry) {
        const double* later = dense + pieces.column(std::min(entry + ahead, last)) * width;
        prefetch(later);
        prefetch(later + std::min(width - 1, line));
        prefetch(later + std::min(width - 1, 2 * line));
        if (pieces.column(entry) >= pieces.dense.extent_int(0))
          continue;
        const double value = pieces.value(entry);
        const double* __restrict factors = dense + pieces.column(entry) * width;
        for (int k = 0; k < width; ++k)
          sums[k] += value * factors[k];
      }
    }
  }
};

} // namespace

SparseTimesDense::SparseTimesDense(const Context& context, DeviceRows rows,
                                   const HostVector<std::int64_t>& offsets, Range part, int width)
    : context_(context), rows_(std::move(rows)) {
  // The rows that are still to be summed: where the terms of each start, and which it is.
  std::vector<std::int64_t> firsts;
  if (part.size() > 0)
    firsts.assign(offsets.data() + part.begin, offsets.data() + part.end + 1);
  std::vector<std::int32_t> open(part.size());
  std::iota(open.begin(), open.end(), 0);
  std::int32_t partial_rows = 0;
  while (!open.empty()) {
    std::vector<std::int64_t> starts{firsts.front()};
    std::vector<std::int32_t> targets;
    std::vector<std::int64_t> next_firsts{partial_rows};
    std::vector<std::int32_t> next_open;
    for (std::size_t i = 0; i < open.size(); ++i) {
      const bool is_long = firsts[i + 1] - firsts[i] > longest_piece;
      do {
        starts.push_back(std::min(starts.back() + longest_piece, firsts[i + 1]));
        targets.push_back(is_long ? ~partial_rows++ : open[i]);
      } while (starts.back() < firsts[i + 1]);
      if (is_long) {
        next_firsts.push_back(partial_rows);
        next_open.push_back(open[i]);
      }
    }
    levels_.push_back({copy_to_device(context.space(), "talus::logreg::pieces", starts),
                       copy_to_device(context.space(), "talus::logreg::pieces", targets)});
    firsts = std::move(next_firsts);
    open = std::move(next_open);
  }
  partial_ =
      allocate<Matrix<double>>(context.space(), "talus::logreg::partial", partial_rows, width);
}

void SparseTimesDense::operator()(const Matrix<const double>& dense,
                                  const Matrix<double>& product) const {
  static const std::string label = "talus::logreg::sparse_product";
  KOKKOS_EXPECTS(dense.extent(1) == partial_.extent(1) && product.extent(1) == partial_.extent(1));
  for (const Level& level : levels_) {
    const bool is_first = &level == levels_.data();
    const Pieces pieces{level.starts.data(),
                        level.targets.data(),
                        is_first ? rows_.indices.data() : nullptr,
                        is_first && rows_.values.size() > 0 ? rows_.values.data() : nullptr,
                        is_first ? dense : Matrix<const double>(partial_),
                        product.data(),
                        partial_.data()};
    const std::int64_t count = std::ssize(level.targets);
    const int width = product.extent_int(1);
    const std::int64_t cost = is_first ? rows_.entries_per_row() : longest_piece;
    if constexpr (host_backend)
      if (!traits_of(context_).teams) {
        for_each_span(label, context_.space(), count, {256, cost * width}, SumPieces{pieces});
        continue;
      }
    for_each_span(label, context_.space(), count * width, {1, cost}, SumElements{pieces});
  }
}

} // namespace talus::logreg
