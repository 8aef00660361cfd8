#include <talus/io/split.hpp>

#include "core/util/random.hpp"
#include "data/ratings/ratings_data.hpp"
#include "data/ratings/time_split.hpp"
#include "data/samples/gaps.hpp"
#include "data/samples/sample_table.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus {

using namespace data;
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

/// Returns the part to train on, and then the part that is held out.
std::array<SampleTable, 2> split_rows(const Communicator& comm, SampleTable table,
                                      const Split& split) {
  require_consistent(comm, table);
  if (split.rule != SplitRule::random)
    throw OptionError("only ratings can be split by time");
  const Splitter splitter(comm, split, table.rows());
  std::array<std::vector<std::int64_t>, 2> rows;
  for (std::int64_t i = 0; i < table.rows(); ++i)
    rows[splitter.holds_out(i) ? 1 : 0].push_back(i);
  splitter.require_both_parts(std::ssize(rows[1]), table.source);
  // The user may have changed the table since it was read.
  const bool is_current = table.origin && table.origin->rows == table.rows() && table.encoding &&
                          table.encoding->width == table.columns();
  if (comm.sum(is_current ? 0 : 1) > 0) {
    table.origin = nullptr;
    table.own_origin();
  }
  std::array<SampleTable, 2> parts;
  comm.agree([&] { parts = {pick_rows(table, rows[0]), pick_rows(table, rows[1])}; });
  auto& [train, test] = parts;
  if (table.origin->has_own_fills)
    refill_gaps(comm, train, test);
  Origin& origin = test.own_origin();
  origin.is_held_out = true;
  origin.has_own_fills = false;
  test.notes.clear();
  test.layout.clear();
  test.source = "the rows held out of " + table.source;
  return parts;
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
  const auto [train, test] = split_rows(communicator_of(context), data, split);
  data = train;
  return test;
}

Samples hold_out(const Context& context, Samples& samples, const Split& split) {
  const auto [train, test] = split_rows(communicator_of(context), samples, split);
  samples = train;
  return test;
}

} // namespace talus
