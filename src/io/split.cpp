#include <talus/io/split.hpp>

#include "core/util/random.hpp"
#include "io/features/dataset_rows.hpp"
#include "io/features/missing_values.hpp"
#include "io/features/offsets.hpp"
#include "io/ratings/ratings_data.hpp"
#include "io/ratings/time_split.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus {

using namespace io;

namespace {

/// Decides about one rank's items.
class Splitter {
public:
  /// Collective.
  Splitter(const Communicator& comm, const Split& split, std::int64_t own_items)
      : comm_(comm), split_(split), first_(comm.sum_before(own_items)),
        total_(comm.sum(own_items)) {
    comm.require_same("the split",
                      fmt::format("{} {} {}", split.fraction, split.seed, split.every));
    if (split.fraction != 0 && split.every != 0)
      throw OptionError("give `.fraction` or `.every`, not both");
    const bool proper = split.fraction > 0 && split.fraction < 1;
    if (split.rule != SplitRule::random &&
        (split.every != 0 || (split.rule == SplitRule::last && split.fraction != 0)))
      throw OptionError(
          "a split by time takes only `.fraction`, and one by the last entries not even that");
    if (split.every == 0 && !proper && split.rule != SplitRule::last)
      throw OptionError(
          fmt::format("the test fraction must be between 0 and 1, but is {}", split.fraction));
  }

  /// A fraction goes by `identity`, or else by the place in the whole set.
  bool holds_out(std::int64_t item, std::optional<std::uint64_t> identity = std::nullopt) const {
    if (split_.every != 0)
      return (first_ + item + 1) % split_.every == 0;
    return Random(split_.seed, Purpose::test_split).at(identity.value_or(first_ + item)).uniform() <
           split_.fraction;
  }

  /// Collective.
  void require_both_parts(std::int64_t own_held_out, const std::string& source) const {
    if (const std::int64_t held_out = comm_.sum(own_held_out); held_out == 0 || held_out == total_)
      throw OptionError(
          split_.rule != SplitRule::random
              ? fmt::format("{}: the times leave nothing to hold out", source)
              : fmt::format("cannot hold out {} of the {} in {}: nothing would be left for {}",
                            split_.every != 0 ? fmt::format("one row in {}", split_.every)
                                              : fmt::format("a fraction {}", split_.fraction),
                            total_, source, held_out == 0 ? "testing" : "training"));
  }

private:
  const Communicator& comm_;
  Split split_;
  std::int64_t first_;
  std::int64_t total_;
};

/// Gives both `parts` their own origin, and fills their gaps from the first alone. Collective.
template <class Data>
void split_origin(const Communicator& comm, const Data& whole,
                  const std::array<std::vector<std::int64_t>, 2>& rows,
                  std::array<Data, 2>& parts) {
  const bool is_current = whole.origin && whole.origin->rows == rows_of(features_of(whole)) &&
                          whole.encoding && whole.encoding->width == columns_of(features_of(whole));
  const Origin none;
  const Origin& origin = comm.sum(is_current ? 0 : 1) == 0 ? *whole.origin : none;
  std::array origins{origin.pick(rows[0]), origin.pick(rows[1])};
  origins[1].is_held_out = true;
  origins[1].has_own_fills = false;
  if (origin.has_own_fills) {
    auto encoding = std::make_shared<Encoding>(*whole.encoding);
    refill(features_of(parts[0]), origins[0].gaps, nullptr);
    encoding->fills = measure_fills(comm, features_of(parts[0]), *encoding);
    if constexpr (std::is_same_v<Data, Samples>)
      measure_exact_fills(comm, parts[0].exact, origins[0].gaps, *encoding);
    for (const int part : {0, 1}) {
      refill(features_of(parts[part]), origins[part].gaps, encoding.get());
      if constexpr (std::is_same_v<Data, Samples>)
        refill_exact(parts[part].exact, origins[part].gaps, encoding.get());
      parts[part].encoding = encoding;
    }
  }
  for (const int part : {0, 1})
    parts[part].origin = std::make_shared<const Origin>(std::move(origins[part]));
}

template <class Data>
Data hold_out_rows(const Communicator& comm, Data& data, const Split& split) {
  const std::int64_t count = data.rows();
  if (split.rule != SplitRule::random)
    throw OptionError("only ratings can be split by time");
  const Splitter splitter(comm, split, count);
  std::array<std::vector<std::int64_t>, 2> rows;
  for (std::int64_t i = 0; i < count; ++i)
    rows[splitter.holds_out(i) ? 1 : 0].push_back(i);
  splitter.require_both_parts(std::ssize(rows[1]), data.source);
  std::array<Data, 2> parts;
  comm.agree([&] { parts = {pick_rows(data, rows[0]), pick_rows(data, rows[1])}; });
  split_origin(comm, data, rows, parts);
  data = parts[0];
  parts[1].notes.clear();
  parts[1].layout.clear();
  parts[1].source = "the rows held out of " + data.source;
  return parts[1];
}

} // namespace

Ratings hold_out(const Context& context, Ratings& ratings, const Split& split) {
  const Communicator& comm = communicator_of(context);
  RatingsData& train = data_of(ratings);
  comm.require_same("the rule of the split", std::to_string(static_cast<int>(split.rule)));
  const Splitter splitter(comm, split, train.entries.size());
  const std::vector<bool> late =
      split.rule == SplitRule::random ? std::vector<bool>() : latest_entries(comm, train, split);
  const auto holds_out = [&](std::int64_t item, const Entry& entry) {
    return split.rule == SplitRule::random ? splitter.holds_out(item, train.pair_of(entry))
                                           : bool{late[item]};
  };
  EntryList held_out;
  std::int64_t item = 0;
  train.entries.for_each([&](const Entry& entry) {
    if (holds_out(item++, entry))
      held_out.push_back(entry);
  });
  splitter.require_both_parts(held_out.size(), train.source);
  std::size_t kept = item = 0;
  train.entries.keep_if([&](Entry& entry) {
    const bool stays = !holds_out(item, entry);
    if (stays && train.times)
      (*train.times)[kept++] = (*train.times)[item];
    ++item;
    return stays;
  });
  if (train.times)
    train.times->resize(kept);
  train.statistics = describe_values(comm, train.entries);

  auto test = std::make_unique<RatingsData>(with_entries(comm, train, std::move(held_out)));
  test->is_held_out = true;
  test->source = "the entries held out of " + train.source;
  return Ratings(std::move(test));
}

Dataset hold_out(const Context& context, Dataset& data, const Split& split) {
  require_consistent(communicator_of(context), data);
  return hold_out_rows(communicator_of(context), data, split);
}

Samples hold_out(const Context& context, Samples& samples, const Split& split) {
  const Communicator& comm = communicator_of(context);
  comm.agree([&] {
    if (samples.labels.extent(1) == 0 ||
        std::cmp_not_equal(samples.labels.extent(0), samples.rows()))
      throw Error(fmt::format("{}: each sample needs one row of labels; see also `.labels_path`",
                              samples.source));
  });
  if (comm.sum(samples.weights || samples.sparse_features || !samples.exact.features.empty()
                   ? 1
                   : 0) > 0)
    require_consistent(comm, samples);
  return hold_out_rows(comm, samples, split);
}

} // namespace talus
