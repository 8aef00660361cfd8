#include <talus/mf/model.hpp>

#include "comm/exchange.hpp"
#include "io/output/table_writer.hpp"
#include "io/text/numbers.hpp"
#include "mf/model/model_data.hpp"
#include "mf/objective/objectives.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace talus::mf {

namespace {

constexpr std::array heading_keys{"row_heading", "column_heading", "value_heading"};

} // namespace

void record_headings(const std::vector<std::string>& headings, io::Metadata& metadata) {
  for (std::size_t role = 0; role < headings.size(); ++role) // metadata must be UTF-8
    metadata[heading_keys.at(role)] = nlohmann::json::parse(io::json_text(headings[role]));
}

ReadOptions Model::reading(ReadOptions options) const {
  options.trained_on.clear();
  for (const char* key : heading_keys)
    if (const auto found = data_->metadata.find(key); found != data_->metadata.end())
      options.trained_on.push_back(found->second);
  return options;
}

bool Model::is_implicit() const {
  return data_->objective().implicit;
}

bool Model::has_history() const {
  return data_->history != nullptr;
}

bool Model::has_neighbors() const {
  return data_->neighbors != nullptr;
}

UnusedIds UnusedIds::of(const Communicator& comm, std::vector<char> own) {
  const std::int64_t count = comm.sum(std::ssize(own) - std::ranges::count(own, 0));
  return {count, count > 0 ? std::move(own) : std::vector<char>()};
}

std::vector<io::Index> without_unused(const ModelData& model, Side side,
                                      std::vector<io::Index> indices) {
  const UnusedIds& unused = model.unused[side];
  if (unused.count == 0)
    return indices;
  const Communicator& comm = communicator_of(model.context);
  const std::int64_t total = model.ids[side].count();
  const std::int64_t first = comm.share(total).begin;
  return comm::look_up(
      comm, indices,
      [&](io::Index index) {
        return index == io::no_index ? comm.rank() : comm.owner(total, index);
      },
      [&](io::Index index) {
        return index == io::no_index || unused.own[index - first] != 0 ? io::no_index : index;
      });
}

const Objective& ModelData::objective() const {
  const auto word = metadata.find("method");
  for (std::size_t i = 0; word != metadata.end() && i < method_names.size(); ++i)
    if (word->second == method_names.at(i))
      return objective_of(static_cast<Method>(i));
  return objective_of(Options().method);
}

std::optional<double> ModelData::number(const std::string& name) const {
  const auto word = metadata.find(name);
  return word == metadata.end() ? std::nullopt : io::to_number(word->second);
}

double ModelData::least_like() const {
  constexpr double least_count = std::numeric_limits<float>::min();
  return number("min_value").value_or(objective().method == Method::als ? least_count : -HUGE_VAL);
}

std::vector<double> fetch_records(const ModelData& model, Side side,
                                  const std::vector<io::Index>& indices) {
  const Communicator& comm = communicator_of(model.context);
  const std::size_t rank = model.rank;
  const std::int64_t total = model.ids[side].count();
  const std::int64_t first = comm.share(total).begin;
  std::vector<double> records(indices.size() * (rank + 1));
  const auto fetch_from = [&]<class Scalar>(const PerSide<SideParameters<Scalar>>& sides) {
    comm::fetch<Scalar>(
        comm, indices, rank + 1,
        [&](io::Index index) {
          return index == io::no_index ? comm.rank() : comm.owner(total, index);
        },
        [&](io::Index index, Scalar* record) {
          if (index == io::no_index)
            return;
          std::copy_n(&sides[side].vectors(index - first, 0), rank, record);
          record[rank] = sides[side].biases(index - first);
        },
        [&](std::int64_t i, const Scalar* record) {
          std::copy_n(record, rank + 1, &records[i * (rank + 1)]);
        });
  };
  std::visit(fetch_from, model.parameters);
  return records;
}

Model::Model(std::shared_ptr<const mf::ModelData> data) : data_(std::move(data)) {}

std::int64_t Model::size(Side side) const {
  return data_->ids[side].count();
}

int Model::rank() const {
  return data_->rank;
}

double Model::mean() const {
  return data_->mean;
}

double Model::scale() const {
  return data_->scale;
}

std::vector<std::string> Model::ids(Side side) const {
  return data_->ids[side].own_names(communicator_of(data_->context));
}

std::variant<StoredFactors<float>, StoredFactors<double>> Model::stored_factors(Side side) const {
  using Either = decltype(stored_factors(side));
  const auto share_views = [&]<class Scalar>(const PerSide<SideParameters<Scalar>>& sides) {
    return Either(StoredFactors<Scalar>{sides[side].vectors, sides[side].biases});
  };
  return std::visit(share_views, data_->parameters);
}

Factors Model::factors(Side side) const {
  const Communicator& comm = communicator_of(data_->context);
  const Range own = comm.share(size(side));
  Factors result{data_->ids[side].own_names(comm),
                 MatrixSlice{size(side), own.begin,
                             HostMatrix<double>("talus::mf::vectors", own.size(), rank())},
                 HostVector<double>("talus::mf::biases", own.size())};
  const auto copy = [&](const auto& sides) {
    std::copy_n(sides[side].vectors.data(), own.size() * rank(), result.vectors.values.data());
    std::copy_n(sides[side].biases.data(), own.size(), result.biases.data());
  };
  std::visit(copy, data_->parameters);
  return result;
}

} // namespace talus::mf
