#include <talus/mf/model.hpp>

#include "core/kokkos/allocate.hpp"
#include "io/tensors/id_tensors.hpp"
#include "mf/model/model_data.hpp"
#include "mf/options.hpp"

namespace talus::mf {
namespace {

constexpr io::FileFormat model_format{"mf-model", 1};

std::string name_of(Side side) {
  return side == Side::rows ? "row" : "column";
}

/// Returns `use(parts, metadata)`, with this rank's part of each tensor of the model's file.
template <class Use>
auto with_tensors(const ModelData& model, Use use) {
  const Communicator& comm = communicator_of(model.context);
  std::vector<io::TensorPart> parts;
  io::Metadata metadata = model.metadata;
  const std::size_t scalars = comm.is_root() ? 1 : 0;
  parts.push_back(io::tensor_part<double>("mean", {1}, 0, {&model.mean, scalars}));
  parts.push_back(io::tensor_part<double>("scale", {1}, 0, {&model.scale, scalars}));
  const PerSide<io::IdTensors> ids{{comm, model.ids.rows, name_of(Side::rows)},
                                   {comm, model.ids.columns, name_of(Side::columns)}};
  for (const Side side : both_sides) {
    const std::int64_t count = model.ids[side].count();
    const std::int64_t first = comm.share(count).begin;
    const auto add = [&]<class Scalar>(const PerSide<SideParameters<Scalar>>& sides) {
      const auto& [vectors, biases] = sides[side];
      parts.push_back(io::tensor_part<Scalar>(name_of(side) + "_factors", {count, model.rank},
                                              first * model.rank,
                                              {vectors.data(), vectors.size()}));
      parts.push_back(io::tensor_part<Scalar>(name_of(side) + "_biases", {count}, first,
                                              {biases.data(), biases.size()}));
    };
    std::visit(add, model.parameters);
    ids[side].add_to(parts, metadata);
  }
  return use(parts, metadata);
}

template <class Scalar>
void read_sides(const Communicator& comm, const io::TensorFile& file, ModelData& model) {
  PerSide<SideParameters<Scalar>> sides;
  for (const Side side : both_sides) {
    const std::string name = name_of(side);
    const auto& shape = file.info(name + "_factors").shape;
    if (shape.size() != 2 || shape[0] < 1 || shape[0] > io::most_indices || shape[1] < 1 ||
        shape[1] > largest_rank)
      file.fail_as_damaged("its factors have the wrong shape");
    if (side == Side::rows)
      model.rank = static_cast<int>(shape[1]);
    const std::int64_t count = shape[0];
    const Range own = comm.share(count);
    auto& [vectors, biases] = sides[side];
    vectors = allocate<HostMatrix<Scalar>>("talus::mf::vectors", own.size(), model.rank);
    biases = allocate<HostVector<Scalar>>("talus::mf::biases", own.size());
    file.read(name + "_factors", {count, model.rank}, own.begin * model.rank,
              std::span(vectors.data(), vectors.size()));
    file.read(name + "_biases", {count}, own.begin, std::span(biases.data(), biases.size()));
    model.ids[side] = io::read_ids(comm, file, name, count);
  }
  model.parameters = sides;
}

} // namespace

void Model::save(const std::string& path) const {
  with_tensors(*data_, [&](const auto& parts, const io::Metadata& metadata) {
    io::write_tensor_file(communicator_of(data_->context), path, model_format, parts, metadata);
  });
}

std::string Model::checksum() const {
  return with_tensors(*data_, [&](const auto& parts, const io::Metadata&) {
    return io::checksum_of(communicator_of(data_->context), parts);
  });
}

Model Model::load(const Context& context, const std::string& path) {
  const Communicator& comm = communicator_of(context);
  const io::TensorFile file(comm, path, model_format);
  auto model = std::make_shared<ModelData>(ModelData{context, {}, {}, 0, 0, 1, file.metadata()});
  comm.agree([&] {
    file.read("mean", {1}, 0, std::span(&model->mean, 1));
    file.read("scale", {1}, 0, std::span(&model->scale, 1));
    if (file.info("row_factors").dtype == io::dtype_of<float>())
      read_sides<float>(comm, file, *model);
    else
      read_sides<double>(comm, file, *model);
  });
  return Model(std::move(model));
}

} // namespace talus::mf
