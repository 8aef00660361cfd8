#include "mf/neighbors/cold_start.hpp"

#include "core/kokkos/profiling.hpp"
#include "mf/neighbors/strongest_links.hpp"

namespace talus::mf {
namespace {

constexpr int similar_ids = 50;

/// The distinct features of each of this rank's ids. A stored 0 is none. Collective.
SparseRows<io::Index> features_by_id(const Communicator& comm, const data::Ids& ids,
                                     const data::RatingsData& features) {
  const EntriesByRow given = EntriesByRow::matched(comm, features, ids, features.columns.ids);
  SparseRows<io::Index> rows(comm, ids.count());
  for (std::int64_t id = rows.own.begin; id < rows.own.end; ++id) {
    given.add_columns_in(id, std::numeric_limits<float>::min(), rows.cells);
    rows.end_row();
  }
  return rows;
}

/// For each id that `is_asked`, the warm ids with the highest cosine of TF-IDF. Collective.
template <class IsWarm, class IsAsked>
Links most_similar(const Communicator& comm, const SparseRows<io::Index>& rows,
                   std::int64_t features, IsWarm is_warm, IsAsked is_asked) {
  constexpr std::int64_t sample = 1024;
  std::vector<std::int64_t> counts(features);
  for (const io::Index feature : rows.cells)
    ++counts[feature];
  comm.sum_each(counts);
  std::vector<std::int64_t> warm_counts(features);
  for (std::int64_t id = rows.own.begin; id < rows.own.end; ++id)
    for (const io::Index feature : rows[id])
      warm_counts[feature] += is_warm(id) ? 1 : 0;
  comm.sum_each(warm_counts);

  Links groups(comm, rows.rows);
  std::vector<SparseRows<io::Index>::Placed> bearers;
  std::vector<float> masses(rows.own.size());
  for (std::int64_t id = rows.own.begin; id < rows.own.end; ++id) {
    for (const io::Index feature : rows[id]) {
      const double rarity =
          std::log(static_cast<double>(rows.rows + 1) / static_cast<double>(counts[feature]));
      const auto weight = static_cast<float>(rarity * rarity);
      masses[id - rows.own.begin] += weight;
      if (is_asked(id))
        groups.cells.push_back({feature, weight});
      if (is_warm(id) && is_sampled(id, warm_counts[feature], sample))
        bearers.push_back({feature, static_cast<io::Index>(id)});
    }
    groups.end_row();
  }
  const auto members = SparseRows<io::Index>::collect(comm, features, std::move(bearers));
  return strongest_links(comm, {groups, members, joined(comm, masses), {}}, similar_ids);
}

} // namespace

ColdStart::ColdStart(const Communicator& comm, Side side, const data::Ids& ids,
                     const UnusedIds& unused, const data::RatingsData& features)
    : side_(side), similar_(comm, ids.count()) {
  const ProfilingRegion region("talus::mf::cold_start");
  constexpr std::int64_t probes = 1024;
  const Range own = similar_.own;
  const auto rows = features_by_id(comm, ids, features);
  const auto is_warm = [&](std::int64_t id) {
    return unused.count == 0 || unused.own[id - own.begin] == 0;
  };
  std::int64_t described = 0;
  for (std::int64_t id = own.begin; id < own.end; ++id)
    described += is_warm(id) && !rows[id].empty() ? 1 : 0;
  described = comm.sum(described);
  similar_ = most_similar(comm, rows, features.columns.ids.count(), is_warm, [&](std::int64_t id) {
    return !is_warm(id) || is_sampled(id, described, probes);
  });

  std::vector<char> marks(own.size());
  for (std::int64_t i = 0; i < own.size(); ++i) {
    const std::span links(similar_.cells.data() + similar_.offsets[i],
                          similar_.cells.data() + similar_.offsets[i + 1]);
    if (links.empty())
      continue;
    double total = 0;
    for (const Link link : links)
      total += double{link.weight} * link.weight;
    for (Link& link : links)
      link.weight = static_cast<float>(double{link.weight} * link.weight / total);
    marks[i] = is_warm(own.begin + i) ? 0 : 1;
    (marks[i] != 0 ? own_cold_ : own_probes_).push_back(static_cast<io::Index>(own.begin + i));
  }
  cold_ = UnusedIds::of(comm, std::move(marks));
}

std::vector<double> ColdStart::blend(const ModelData& model,
                                     const std::vector<io::Index>& ids) const {
  const std::size_t width = model.rank + 1;
  std::vector<double> blends(ids.size() * width);
  comm::in_rounds(communicator_of(model.context), std::ssize(ids),
                  similar_ids * width * sizeof(double), [&](Range part) {
                    std::vector<io::Index> wanted;
                    for (std::int64_t i = part.begin; i < part.end; ++i)
                      for (const Link link : similar_[ids[i]])
                        wanted.push_back(link.column);
                    const std::vector<double> records = fetch_records(model, side_, wanted);
                    const double* next = records.data();
                    for (std::int64_t i = part.begin; i < part.end; ++i)
                      for (const Link link : similar_[ids[i]])
                        for (std::size_t f = 0; f < width; ++f)
                          blends[i * width + f] += link.weight * *next++;
                  });
  return blends;
}

// Regresses the probes' records on their blends. So features that tell nothing give every cold id
// the mean record, and weak links.
ColdStart::Calibration ColdStart::calibrate(const ModelData& model) const {
  constexpr double least_slope = 0.01; // which keeps the order among the cold items
  const Communicator& comm = communicator_of(model.context);
  const std::size_t width = model.rank + 1;
  const std::vector<double> truths = joined(comm, fetch_records(model, side_, own_probes_));
  const std::vector<double> blends = joined(comm, blend(model, own_probes_));
  std::vector<double> mean(width);
  const double share = static_cast<double>(width) / static_cast<double>(truths.size() + width);
  for (std::size_t at = 0; at < truths.size(); ++at)
    mean[at % width] += share * truths[at];
  double agreement = 0;
  double spread = 0;
  for (std::size_t at = 0; at < truths.size(); ++at) {
    const double guess = blends[at] - mean[at % width];
    agreement += guess * (truths[at] - mean[at % width]);
    spread += guess * guess;
  }
  return {mean, spread > 0 ? std::clamp(agreement / spread, least_slope, 1.0) : 1};
}

void ColdStart::link_items(ModelData& model, double strength) const {
  const Links& old = *model.neighbors;
  std::vector<Links::Placed> links;
  for (std::int64_t item = old.own.begin; item < old.own.end; ++item)
    for (const Link link : old[item])
      links.push_back({static_cast<io::Index>(item), link});
  for (const io::Index item : own_cold_)
    for (const auto [other, share] : similar_[item]) {
      const auto weight = static_cast<float>(strength * share);
      links.push_back({other, Link{item, weight}});
      links.push_back({item, Link{other, weight}});
    }
  model.neighbors = std::make_shared<Links>(
      Links::collect(communicator_of(model.context), old.rows, std::move(links)));
}

void ColdStart::complete(ModelData& model, double strength_of_neighbors) const {
  constexpr double share_of_strength = 0.3;
  if (cold_.count == 0)
    return;
  const Calibration fit = calibrate(model);
  const std::vector<double> blends = blend(model, own_cold_);
  std::vector<char> unused = model.unused[side_].own;
  const auto fill = [&]<class Scalar>(PerSide<SideParameters<Scalar>>& sides) {
    for (const double* next = blends.data(); const io::Index id : own_cold_) {
      const std::int64_t i = id - similar_.own.begin;
      for (int f = 0; f <= model.rank; ++f)
        (f < model.rank ? sides[side_].vectors(i, f) : sides[side_].biases(i)) =
            static_cast<Scalar>(fit.mean[f] + fit.slope * (*next++ - fit.mean[f]));
      unused[i] = 0;
    }
  };
  std::visit(fill, model.parameters);
  model.unused[side_] = UnusedIds::of(communicator_of(model.context), std::move(unused));
  if (side_ == Side::columns)
    model.cold_columns = cold_;
  if (side_ == Side::columns && model.neighbors)
    link_items(model, share_of_strength * strength_of_neighbors * fit.slope);
}

} // namespace talus::mf
