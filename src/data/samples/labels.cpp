#include "data/samples/labels.hpp"

#include "comm/slices.hpp"
#include "io/text/fields.hpp"

#include <fmt/ranges.h>

#include <map>
#include <set>

namespace talus::data {

using namespace io;

namespace {

/// Label i is to mean `names[i]`, which may repeat.
void rename_labels(const Fields& names, SampleTable& table) {
  const std::set sorted(names.begin(), names.end());
  table.label_names.assign(sorted.begin(), sorted.end());
  std::vector<double> places(names.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    places[i] = static_cast<double>(std::ranges::lower_bound(table.label_names, names[i]) -
                                    table.label_names.begin());
  for (double& label : elements_of(table.labels))
    label = std::isnan(label) ? label : places[static_cast<std::size_t>(label)];
}

void match_outputs(const std::vector<std::string>& wanted, SampleTable& table) {
  const Fields& own = table.origin->outputs;
  const std::size_t count = own.size();
  if (count < 2 || wanted.size() != count || table.labels.extent(1) != count || own == wanted)
    return;
  std::vector<std::size_t> places;
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(own, fold_case(name), fold_case);
    if (found == own.end())
      throw Error(fmt::format("{}: the labels are called {}, but those of training were {}",
                              table.source, fmt::join(own, ", "), fmt::join(wanted, ", ")));
    places.push_back(found - own.begin());
  }
  std::vector<double> row(count);
  for (std::size_t i = 0; i < table.labels.extent(0); ++i) {
    std::ranges::transform(places, row.begin(),
                           [&](std::size_t place) { return table.labels(i, place); });
    std::ranges::copy(row, &table.labels(i, 0));
  }
}

void match_classes(const std::vector<std::string>& classes, SampleTable& table) {
  const std::set<std::string> known(classes.begin(), classes.end());
  std::multimap<std::string, std::string> by_folded;
  for (const std::string& name : classes)
    by_folded.emplace(fold_spelling(name), name);
  std::vector<std::string> names = table.label_names;
  std::vector<std::string> changes;
  for (std::string& name : names)
    if (!known.contains(name) && by_folded.count(fold_spelling(name)) == 1) {
      const std::string& own = by_folded.find(fold_spelling(name))->second;
      changes.push_back(fmt::format("{} to {}", shown(name), shown(own)));
      name = own;
    }
  if (changes.empty())
    return;
  rename_labels(names, table);
  changes.resize(std::min<std::size_t>(changes.size(), 5));
  table.notes.push_back(fmt::format("{}: labels are matched to those of training, as {}",
                                    table.source, fmt::join(changes, ", ")));
}

} // namespace

void join_labels(const Communicator& comm, std::vector<LabelList> lists, std::size_t columns,
                 SampleTable& table) {
  comm.agree(
      [&] { table.labels = HostMatrix<double>("talus::data::labels", table.rows(), columns); });
  Fields words;
  for (double* out = table.labels.data(); LabelList & list : lists) {
    const auto first = static_cast<double>(list.words.size() > 0 ? words.size() : 0);
    out = std::ranges::transform(list.values, out, [&](double value) {
            return first > 0 ? first + value : value;
          }).out;
    std::ranges::transform(list.words.names(), std::back_inserter(words), composed);
  }
  const std::set own(words.begin(), words.end());
  for (const auto& others :
       comm::exchange(comm, comm::PerRank<std::string>(comm.size(), {own.begin(), own.end()})))
    words.insert(words.end(), others.begin(), others.end());
  if (comm.sum(std::ranges::count(lists, true, &LabelList::has_numbers)) > 0 && !words.empty())
    throw Error(fmt::format("{}: some labels are numbers, but {} is not; write them alike",
                            table.source, shown(std::ranges::min(words))));
  if (!words.empty())
    rename_labels(words, table);
}

void attach_labels(const Communicator& comm, const SampleTable& labels, SampleTable& table) {
  const std::int64_t rows = comm.sum(table.rows());
  if (const std::int64_t count = comm.sum(labels.rows()); count != rows)
    throw Error(fmt::format("{}: there are {} labels for the {} samples of {}; see also `.header`",
                            labels.source, count, rows, table.source));
  const std::int64_t first = comm.sum_before(table.rows());
  table.labels = comm::take_rows(comm, labels.labels, {first, first + table.rows()});
  table.label_names = labels.label_names;
  table.own_origin().outputs = labels.origin ? labels.origin->outputs : Fields();
  table.notes.insert(table.notes.end(), labels.notes.begin(), labels.notes.end());
}

void match_labels(const Encoding& training, SampleTable& table) {
  match_outputs(training.outputs, table);
  match_classes(training.classes, table);
}

std::string label_name(const std::vector<std::string>& words, double label) {
  return words.empty() ? fmt::to_string(label + 0.0) // no -0
                       : words.at(static_cast<std::size_t>(label));
}

std::vector<std::string> find_classes(const Communicator& comm, const SampleTable& train,
                                      const std::optional<SampleTable>& test) {
  // Measurements would otherwise all travel to every rank.
  constexpr std::size_t most_classes = 1 << 20;
  std::set<double> labels;
  const auto add = [&](std::span<const double> more) {
    for (std::size_t i = 0; i < more.size() && labels.size() <= most_classes; ++i)
      labels.insert(more[i]);
  };
  require_labels(train);
  add(elements_of(train.labels));
  if (test && test->origin && test->origin->is_held_out && test->label_names == train.label_names)
    add(elements_of(test->labels));
  const auto require_few = [&] {
    if (comm.max(std::ssize(labels)) > std::int64_t{most_classes})
      throw Error(fmt::format("{}: there are more than {} different labels, which are too many for "
                              "classes; see also `.label_column`",
                              train.source, most_classes));
  };
  require_few();
  for (const auto& others :
       comm::exchange(comm, comm::PerRank<double>(comm.size(), {labels.begin(), labels.end()})))
    add(others);
  require_few();
  std::vector<std::string> classes;
  classes.reserve(labels.size());
  for (const double label : labels)
    classes.push_back(label_name(train.label_names, label));
  return classes;
}

void require_labels(const SampleTable& table) {
  if (!table.has_labels())
    throw Error(table.source + ": there are no labels; give their file, as in `.labels_path`");
}

void require_several(const std::vector<std::string>& classes, const std::string& source) {
  if (classes.empty())
    throw Error(fmt::format("{}: there are no samples", source));
  if (classes.size() == 1)
    throw Error(
        fmt::format("{}: every label is {}, but two classes are needed; see also `.label_column`",
                    source, shown(classes[0])));
}

std::vector<int> class_numbers(const Communicator& comm, const SampleTable& table,
                               const std::vector<std::string>& classes) {
  require_labels(table);
  const std::span<const double> labels = elements_of(table.labels);
  const std::vector<std::string>& words = table.label_names;
  std::map<std::string, double> label_of_word;
  for (std::size_t word = 0; word < words.size(); ++word)
    label_of_word.emplace(words[word], static_cast<double>(word));
  std::map<double, int> number_of;
  for (int number = 0; number < std::ssize(classes); ++number) {
    if (const auto word = label_of_word.find(classes[number]); word != label_of_word.end())
      number_of.emplace(word->second, number);
    else if (const double value = to_number(classes[number]).value_or(NAN);
             words.empty() && !std::isnan(value))
      number_of.emplace(value, number);
  }
  const std::int64_t first = comm.sum_before(table.rows());
  std::vector<int> numbers;
  comm.agree([&] {
    numbers.reserve(labels.size());
    for (const double label : labels) {
      const auto found = number_of.find(label);
      if (found == number_of.end())
        throw Error(fmt::format(
            "{}: in sample {}, the label {} does not occur in training{}", table.source,
            first + std::ssize(numbers) / (std::ssize(labels) / table.rows()) + 1,
            shown(label_name(words, label)),
            classes.size() == 2
                ? fmt::format(", which had {} and {}", shown(classes[0]), shown(classes[1]))
                : ""));
      numbers.push_back(found->second);
    }
  });
  return numbers;
}

Dataset with_coded_labels(const Communicator& comm, Dataset data,
                          const std::vector<std::string>& classes) {
  const std::vector<int> numbers = class_numbers(comm, data, classes);
  comm.agree([&] {
    const auto codes = allocate<HostVector<double>>("talus::data::labels", numbers.size());
    std::ranges::transform(numbers, codes.data(), [&](int number) {
      return classes.size() == 2 ? 2 * number - 1 : number;
    });
    data.labels = codes;
  });
  data.label_names.clear();
  return data;
}

} // namespace talus::data
