#include "mf/recommend/pick_best.hpp"

#include "core/kokkos/backend_traits.hpp"
#include "core/kokkos/lanes.hpp"
#include "core/kokkos/sort.hpp"

namespace talus::mf {
namespace {

/// One query's view of a TileOffer. Columns count from the tile's first.
struct Asker {
  const TileOffer& offer;
  std::int64_t query;
  std::int64_t count = offer.tile.rough.extent_int(0);
  std::int64_t width = offer.tile.rough.extent_int(1);
  const double* own = offer.asking.exact.data() + query * width;
  const float* rough = offer.rough_scores + query * count;
  ScoredColumn* heap = offer.heaps + query * offer.top;

  KOKKOS_FUNCTION std::int64_t column_of(std::int64_t link) const {
    return offer.added[link].column - offer.first_column;
  }

  /// The first link of the neighbours to column `j` or beyond.
  KOKKOS_FUNCTION std::int64_t link_from(std::int64_t j) const {
    return partition_point(offer.first_added[query], offer.first_added[query + 1],
                           [&](std::int64_t link) { return column_of(link) < j; });
  }

  KOKKOS_FUNCTION bool is_barred(io::Index column) const {
    if (offer.allowed != nullptr && offer.allowed[column] == 0)
      return true;
    const std::int64_t end = offer.first_excluded[query + 1];
    const std::int64_t at = partition_point(offer.first_excluded[query], end, [&](std::int64_t i) {
      return offer.excluded[i] < column;
    });
    return at < end && offer.excluded[at] == column;
  }

  static KOKKOS_FUNCTION ScoredColumn none() {
    constexpr ScoredColumn copy = vacancy; // which a device can read
    return copy;
  }

  KOKKOS_FUNCTION ScoredColumn score(std::int64_t j, double more) const {
    const auto column = static_cast<io::Index>(offer.first_column + j);
    if (is_barred(column))
      return none();
    return {dot_of(own, offer.tile.exact.data() + j * width, width) + more, column};
  }

  KOKKOS_FUNCTION void keep_if_better(ScoredColumn candidate) const {
    if (ranks_higher(candidate, *heap)) // never for a NaN
      replace_worst(heap, offer.top, candidate);
  }
};

struct PickByThreads {
  TileOffer offer;

  void operator()(std::int64_t query, std::int64_t /*end*/) const {
    const Asker asker{offer, query};
    const double slack =
        rounding_bound(asker.width, norm_of(asker.own, asker.width), offer.tile.longest);
    const std::int64_t end = asker.link_from(asker.count);
    for (std::int64_t j = 0, link = asker.link_from(0); j < asker.count; ++j, ++link) {
      const std::int64_t next = link < end ? asker.column_of(link) : asker.count;
      for (double bar = asker.heap->score - slack; j < next; ++j)
        if (!(asker.rough[j] < bar)) {
          asker.keep_if_better(asker.score(j, 0));
          bar = asker.heap->score - slack;
        }
      if (link == end)
        break;
      if (const double more = offer.added[link].weight;
          !(asker.rough[j] + slack + more < asker.heap->score))
        asker.keep_if_better(asker.score(j, more));
    }
  }
};

/// Lanes score neighbouring columns. The few that beat the worst of the heap go to the leader.
struct PickByWarps {
  static constexpr int scratch_bytes = widest_warp * sizeof(ScoredColumn);

  TileOffer offer;

  KOKKOS_FUNCTION void operator()(const Warp& warp) const {
    const Asker asker{offer, warp.index()};
    auto* found = warp.scratch<ScoredColumn>(widest_warp);
    const auto square = warp.sum<double>([&](int lane) {
      double part = 0;
      for (std::int64_t f = lane; f < asker.width; f += warp.width())
        part += asker.own[f] * asker.own[f];
      return part;
    });
    const double slack = rounding_bound(asker.width, std::sqrt(square), offer.tile.longest);
    ScoredColumn worst = *asker.heap;
    const auto offer_each = [&](std::int64_t begin, std::int64_t end, const auto& candidate_at) {
      for (std::int64_t first = begin; first < end; first += warp.width()) {
        const auto better = warp.sum<int>([&](int lane) {
          found[lane] = first + lane < end ? candidate_at(first + lane) : Asker::none();
          return ranks_higher(found[lane], worst) ? 1 : 0;
        });
        if (better == 0)
          continue;
        warp.join();
        warp.once([&] {
          for (int lane = 0; lane < warp.width(); ++lane)
            asker.keep_if_better(found[lane]);
        });
        warp.join();
        worst = *asker.heap;
      }
    };

    const std::int64_t end = asker.link_from(asker.count);
    offer_each(asker.link_from(0), end, [&](std::int64_t link) {
      const std::int64_t j = asker.column_of(link);
      const double more = offer.added[link].weight;
      return asker.rough[j] + slack + more < worst.score ? Asker::none() : asker.score(j, more);
    });
    offer_each(0, asker.count, [&](std::int64_t j) {
      if (asker.rough[j] + slack < worst.score)
        return Asker::none();
      const std::int64_t link = asker.link_from(j);
      return link < end && asker.column_of(link) == j ? Asker::none() : asker.score(j, 0);
    });
  }
};

} // namespace

void pick_best(const Context& context, const TileOffer& offer) {
  static const std::string label = "talus::mf::pick_best";
  const int queries = offer.asking.rough.extent_int(0);
  if constexpr (host_backend)
    if (!traits_of(context).teams) {
      for_each_span(label, context.space(), queries, {1, offer.tile.rough.extent_int(0)},
                    PickByThreads{offer});
      return;
    }
  if (queries > 0)
    for_each_group<Warp>(label, context.space(), queries, PickByWarps{offer},
                         PickByWarps::scratch_bytes);
}

} // namespace talus::mf
