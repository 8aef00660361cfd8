#include "data/samples/categories.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/profiling.hpp"
#include "data/ids/ids.hpp"
#include "io/text/dictionary.hpp"
#include "io/text/words.hpp"

#include <bit>

namespace talus::data {

using namespace io;

namespace {

/// Changes the category in the `name` of a feature.
std::string respelled(std::string_view name, std::string (*respell)(std::string_view)) {
  const std::size_t start = std::min(name.find('='), name.size() - 1) + 1;
  return std::string(name.substr(0, start)) + respell(name.substr(start));
}

bool is_pair(std::string_view name) {
  return name.find('\n') != std::string_view::npos;
}

class KnownFeatures {
public:
  explicit KnownFeatures(const Encoding& encoding) : encoding_(encoding) {
    for (const std::string& name : encoding.features) {
      const Index feature = exact_.add(name);
      if (is_pair(name) || name.empty())
        continue;
      const Index at = folded_.add(respelled(name, fold_spelling));
      feature_of_folded_.resize(folded_.size(), feature);
      if (feature_of_folded_[at] != feature)
        feature_of_folded_[at] = no_index;
    }
  }

  Index find(const std::string& name) const {
    if (const Index feature = exact_.find(name); feature != no_index || is_pair(name))
      return feature;
    const std::size_t equals = name.find('=');
    if (equals != std::string::npos && is_missing(std::string_view(name).substr(equals + 1))) {
      const Index gaps = exact_.find(name.substr(0, equals + 1));
      return gaps != no_index || encoding_.fills.empty()
                 ? gaps
                 : static_cast<Index>(encoding_.fills[std::stoul(name) - 1]);
    }
    if (const Index feature = exact_.find(respelled(name, composed)); feature != no_index)
      return feature;
    const Index at = folded_.find(respelled(name, fold_spelling));
    return at == no_index ? no_index : feature_of_folded_[at];
  }

private:
  const Encoding& encoding_;
  Dictionary exact_;
  Dictionary folded_;
  std::vector<Index> feature_of_folded_; ///< `no_index` where several fold alike
};

/// Some of the rows. A feature is known by two numbers, of which the second may be `no_index`.
void add_pairs(const SparseRows& rows, Range own, const std::vector<bool>& is_category,
               RowList& list, Dictionary& met) {
  using Pair = std::array<Index, 2>;
  std::vector<Index> categories;
  std::vector<Dictionary::Key> keys;
  const auto add_key = [&](Pair pair) { // it loads while the row's other keys are made
    const auto bytes = std::bit_cast<std::array<char, sizeof pair>>(pair);
    met.prefetch(keys.emplace_back(std::string_view(bytes.data(), bytes.size())));
  };
  for (std::int64_t row = own.begin; row < own.end; ++row) {
    categories.clear();
    keys.clear();
    const Range entries{rows.offsets(row), rows.offsets(row + 1)};
    for (std::int64_t k = entries.begin; k < entries.end; ++k) {
      add_key({static_cast<Index>(rows.indices(k)), no_index});
      if (is_category[rows.indices(k)])
        categories.push_back(rows.indices(k));
    }
    for (std::size_t second = 1; second < categories.size(); ++second)
      for (std::size_t first = 0; first < second; ++first)
        add_key({categories[first], categories[second]});
    for (std::int64_t k = 0; k < std::ssize(keys); ++k)
      list.add_entry(met.add(keys[k], {}), k < entries.size() ? rows.values(entries.begin + k) : 1);
    list.end_sparse_row();
  }
}

} // namespace

SparseRows number_features(const Communicator& comm, const std::string& source, NamedRows rows,
                           Encoding& encoding) {
  const ProfilingRegion region("talus::data::number_features");
  Fields names;
  for (Fields& own : rows.names)
    for (std::string& name : own)
      names.push_back(is_pair(name) ? std::move(name) : respelled(name, composed));
  const Numbering numbering = number_names(comm, names);
  Fields().swap(names);
  encoding.width = numbering.ids.count();
  require_few_features(source, encoding.width);
  encoding.features = numbering.ids.names_of(comm, indices_in({0, encoding.width}));
  std::vector<std::vector<Index>> numbers;
  for (auto first = numbering.indices.begin(); const Fields& own : rows.names)
    first += std::ssize(numbers.emplace_back(first, first + std::ssize(own)));
  SparseRows joined;
  comm.agree([&] { joined = join_sparse(rows.lists, encoding.width, numbers); });
  return joined;
}

SparseRows match_features(const Communicator& comm, NamedRows rows, const Encoding& training) {
  SparseRows joined;
  comm.agree([&] {
    const KnownFeatures known(training);
    std::vector<std::vector<Index>> numbers(rows.names.size());
    run_on_host("talus::data::match_features", static_cast<int>(numbers.size()), [&](int list) {
      for (const std::string& name : rows.names[list])
        numbers[list].push_back(known.find(name));
    });
    joined = join_sparse(rows.lists, training.width, numbers);
  });
  return joined;
}

NamedRows with_pairs(const Communicator& comm, const std::string& source, const SparseRows& rows,
                     const Encoding& encoding) {
  const ProfilingRegion region("talus::data::pair_categories");
  const int threads = host_threads();
  NamedRows paired{std::vector<RowList>(threads), std::vector<Fields>(threads)};
  comm.agree([&] {
    // Pairs grow with the square of the columns, so a small file can ask for any amount of memory.
    const std::int64_t columns = std::ranges::count(encoding.roles, kind_category);
    require_room(source, rows_of(rows), columns * (columns - 1) / 2,
                 sizeof(double) + sizeof(std::int32_t), "pairs of `.interactions`");
    std::vector<bool> is_category;
    for (const std::int64_t column : encoding.columns_of_features())
      is_category.push_back(column >= 0 && encoding.roles[column] == kind_category);
    run_on_host("talus::data::pair_categories", threads, [&](int thread) {
      RowList list;
      Dictionary met;
      add_pairs(rows, share(rows_of(rows), thread, threads), is_category, list, met);
      paired.lists[thread] = std::move(list);
      for (std::string& name : paired.names[thread] = std::move(met).take_names()) {
        std::array<Index, 2> pair{};
        std::memcpy(pair.data(), name.data(), sizeof pair);
        name = encoding.features[pair[0]];
        if (pair[1] != no_index)
          name.append(1, '\n').append(encoding.features[pair[1]]);
      }
    });
  });
  return paired;
}

} // namespace talus::data
