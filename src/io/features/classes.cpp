#include "io/features/classes.hpp"

#include "comm/exchange.hpp"
#include "core/kokkos/allocate.hpp"
#include "io/features/origin.hpp"
#include "io/text/fields.hpp"
#include "io/text/numbers.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <map>
#include <set>

namespace talus::io {
namespace {

std::span<const double> labels_in(const Dataset& data) {
  if (!data.labels)
    throw Error(
        fmt::format("{}: there are no labels; give their file, as in `.labels_path`", data.source));
  return elements_of(*data.labels);
}

std::span<const double> labels_in(const Samples& samples) {
  return elements_of(samples.labels);
}

template <class Data>
std::vector<std::string> classes_of(const Communicator& comm, const Data& train,
                                    const std::optional<Data>& test) {
  // Measurements would otherwise all travel to every rank.
  constexpr std::size_t most_classes = 1 << 20;
  std::set<double> labels;
  const auto add = [&](std::span<const double> more) {
    for (std::size_t i = 0; i < more.size() && labels.size() <= most_classes; ++i)
      labels.insert(more[i]);
  };
  add(labels_in(train));
  if (test && test->origin && test->origin->is_held_out && test->label_names == train.label_names)
    add(labels_in(*test));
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

template <class Data>
std::vector<int> numbers_of(const Communicator& comm, const Data& data,
                            const std::vector<std::string>& classes) {
  const std::span<const double> labels = labels_in(data);
  const std::vector<std::string>& words = data.label_names;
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
  const std::int64_t first = comm.sum_before(data.rows());
  std::vector<int> numbers;
  comm.agree([&] {
    numbers.reserve(labels.size());
    for (const double label : labels) {
      const auto found = number_of.find(label);
      if (found == number_of.end())
        throw Error(fmt::format(
            "{}: in sample {}, the label {} does not occur in training{}", data.source,
            first + std::ssize(numbers) / (std::ssize(labels) / data.rows()) + 1,
            shown(label_name(words, label)),
            classes.size() == 2
                ? fmt::format(", which had {} and {}", shown(classes[0]), shown(classes[1]))
                : ""));
      numbers.push_back(found->second);
    }
  });
  return numbers;
}

} // namespace

std::string label_name(const std::vector<std::string>& words, double label) {
  return words.empty() ? fmt::to_string(label + 0.0) // no -0
                       : words.at(static_cast<std::size_t>(label));
}

std::vector<std::string> find_classes(const Communicator& comm, const Dataset& train,
                                      const std::optional<Dataset>& test) {
  return classes_of(comm, train, test);
}

std::vector<std::string> find_classes(const Communicator& comm, const Samples& train,
                                      const std::optional<Samples>& test) {
  return classes_of(comm, train, test);
}

void require_several(const std::vector<std::string>& classes, const std::string& source) {
  if (classes.empty())
    throw Error(fmt::format("{}: there are no samples", source));
  if (classes.size() == 1)
    throw Error(
        fmt::format("{}: every label is {}, but two classes are needed; see also `.label_column`",
                    source, shown(classes[0])));
}

std::vector<int> class_numbers(const Communicator& comm, const Dataset& data,
                               const std::vector<std::string>& classes) {
  return numbers_of(comm, data, classes);
}

std::vector<int> class_numbers(const Communicator& comm, const Samples& samples,
                               const std::vector<std::string>& classes) {
  return numbers_of(comm, samples, classes);
}

Dataset with_coded_labels(const Communicator& comm, Dataset data,
                          const std::vector<std::string>& classes) {
  const std::vector<int> numbers = class_numbers(comm, data, classes);
  comm.agree([&] {
    const auto codes = allocate<HostVector<double>>("talus::io::labels", numbers.size());
    std::ranges::transform(numbers, codes.data(), [&](int number) {
      return classes.size() == 2 ? 2 * number - 1 : number;
    });
    data.labels = codes;
  });
  data.label_names.clear();
  return data;
}

} // namespace talus::io
