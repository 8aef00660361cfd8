#include <talus/mf/model.hpp>

#include "mf/model_data.hpp"

#include <algorithm>

namespace talus::mf {

Model::Model(std::shared_ptr<const detail::ModelData> data) : data_(std::move(data)) {}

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

Factors Model::factors(Side side) const {
  const detail::Communicator& comm = communicator_of(data_->context);
  const detail::Range own = comm.share(size(side));
  Factors result{
      data_->ids[side].own_names(comm),
      {size(side), own.begin, HostMatrix<double>("talus::mf::vectors", own.size(), rank())},
      HostVector<double>("talus::mf::biases", own.size())};
  const auto copy = [&](const auto& sides) {
    std::copy_n(sides[side].vectors.data(), own.size() * rank(), result.vectors.values.data());
    std::copy_n(sides[side].biases.data(), own.size(), result.biases.data());
  };
  std::visit(copy, data_->parameters);
  return result;
}

} // namespace talus::mf
