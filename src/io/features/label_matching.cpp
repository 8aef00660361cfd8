#include "io/features/label_matching.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

namespace talus::io {
namespace {

void match_outputs(const std::vector<std::string>& wanted, Table& table) {
  const std::size_t count = table.outputs.size();
  if (count < 2 || wanted.size() != count || table.labels.extent(1) != count ||
      table.outputs == wanted)
    return;
  std::vector<std::size_t> places;
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(table.outputs, lowercase(name), lowercase);
    if (found == table.outputs.end())
      throw Error(fmt::format("{}: the labels are called {}, but those of training were {}",
                              table.source, fmt::join(table.outputs, ", "),
                              fmt::join(wanted, ", ")));
    places.push_back(found - table.outputs.begin());
  }
  std::vector<double> row(count);
  for (std::size_t i = 0; i < table.labels.extent(0); ++i) {
    std::ranges::transform(places, row.begin(),
                           [&](std::size_t place) { return table.labels(i, place); });
    std::ranges::copy(row, &table.labels(i, 0));
  }
  table.outputs = wanted;
}

void match_classes(const std::vector<std::string>& classes, Table& table) {
  const std::set<std::string> known(classes.begin(), classes.end());
  std::multimap<std::string, std::string> by_folded;
  for (const std::string& name : classes)
    by_folded.emplace(folded(name), name);
  std::vector<std::string> names = table.label_names;
  std::vector<std::string> changes;
  for (std::string& name : names)
    if (!known.contains(name) && by_folded.count(folded(name)) == 1) {
      const std::string& own = by_folded.find(folded(name))->second;
      changes.push_back(fmt::format("{} to {}", shown(name), shown(own)));
      name = own;
    }
  if (changes.empty())
    return;
  const std::set<std::string> sorted(names.begin(), names.end());
  table.label_names.assign(sorted.begin(), sorted.end());
  for (double& label : std::span(table.labels.data(), table.labels.size()))
    label = static_cast<double>(
        std::ranges::lower_bound(table.label_names, names[static_cast<std::size_t>(label)]) -
        table.label_names.begin());
  changes.resize(std::min<std::size_t>(changes.size(), 5));
  table.notes.push_back(fmt::format("{}: labels are matched to those of training, as {}",
                                    table.source, fmt::join(changes, ", ")));
}

} // namespace

void match_labels(const Encoding& training, Table& table) {
  match_outputs(training.outputs, table);
  match_classes(training.classes, table);
}

} // namespace talus::io
