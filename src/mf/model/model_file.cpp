#include <talus/mf/model.hpp>

#include "core/kokkos/allocate.hpp"
#include "data/ids/id_tensors.hpp"
#include "io/bytes/shared_file.hpp"
#include "mf/layout/row_layout.hpp"
#include "mf/model/history_file.hpp"
#include "mf/model/sparse_tensors.hpp"

namespace talus::mf {
namespace {

constexpr io::FileFormat model_format{"mf-model", 3};

std::string name_of(Side side) {
  return side == Side::rows ? "row" : "column";
}

/// Returns `use(parts, metadata)`, with this rank's part of the parameters and the ids.
template <class Use>
auto with_tensors(const ModelData& model, Use use) {
  const Communicator& comm = communicator_of(model.context);
  std::vector<io::TensorPart> parts;
  io::Metadata metadata = model.metadata;
  const std::size_t scalars = comm.is_root() ? 1 : 0;
  parts.push_back(io::tensor_part<double>("mean", {1}, 0, {&model.mean, scalars}));
  parts.push_back(io::tensor_part<double>("scale", {1}, 0, {&model.scale, scalars}));
  const PerSide<data::IdTensors> ids{{comm, model.ids.rows, name_of(Side::rows)},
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
  if (!model.neighbors)
    return use(parts, metadata);
  const SparseTensors tensors(comm, model.neighbors->rows, model.neighbors->offsets);
  std::vector<io::Index> columns(model.neighbors->cells.size());
  std::vector<float> weights(columns.size());
  for (std::size_t at = 0; const auto [column, weight] : model.neighbors->cells) {
    columns[at] = column;
    weights[at++] = weight;
  }
  tensors.add_pattern("neighbor_", columns, parts);
  parts.push_back(tensors.values<float>("neighbor_weights", weights));
  return use(parts, metadata);
}

Links read_neighbors(const Communicator& comm, const io::TensorFile& file, std::int64_t items) {
  Links links(comm, items);
  SparsePattern pattern = SparsePattern::read(file, "neighbor_", items, links.own, items);
  const std::vector<float> weights = pattern.read_values<float>(file, "neighbor_weights");
  links.offsets = std::move(pattern.offsets);
  links.cells.reserve(weights.size());
  for (std::size_t at = 0; at < weights.size(); ++at)
    links.cells.push_back({pattern.columns[at], weights[at]});
  return links;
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
    model.ids[side] = data::read_ids(comm, file, name, count);
  }
  model.parameters = sides;
}

std::vector<char> read_marks(const io::TensorFile& file, const std::string& name,
                             std::int64_t count, Range own) {
  std::vector<char> marks(own.size());
  if (file.has(name))
    file.read(name, {count}, own.begin, std::span(marks));
  return marks;
}

/// An ALS model from before the history has no marks, but its unused ids have vectors of zeros.
std::vector<char> read_unused(const io::TensorFile& file, const ModelData& model, Side side,
                              Range own) {
  std::vector<char> marks =
      read_marks(file, name_of(side) + "_unused", model.ids[side].count(), own);
  const auto mark_zeros = [&](const auto& sides) {
    for (std::size_t i = 0; i < marks.size(); ++i)
      marks[i] =
          std::ranges::count(std::span(&sides[side].vectors(i, 0), model.rank), 0) == model.rank;
  };
  if (model.objective().method == Method::als && !model.metadata.contains(history_key) &&
      model.metadata.contains("epochs"))
    std::visit(mark_zeros, model.parameters);
  return marks;
}

/// `with_tensors`, for all that the file has.
template <class Use>
void with_file_contents(const ModelData& model, Use use) {
  with_tensors(model, [&](std::vector<io::TensorPart> parts, const io::Metadata& metadata) {
    const auto add_marks = [&](const std::string& name, Side side, const UnusedIds& marks) {
      if (const std::int64_t count = model.ids[side].count(); marks.count > 0)
        parts.push_back(io::tensor_part<char>(
            name, {count}, communicator_of(model.context).share(count).begin, marks.own));
    };
    for (const Side side : both_sides)
      add_marks(name_of(side) + "_unused", side, model.unused[side]);
    add_marks("column_cold", Side::columns, model.cold_columns);
    use(parts, metadata);
  });
}

/// `open_history` may be empty. It throws an Error if the history is lost.
Model model_in(const Context& context, const io::TensorFile& file,
               const std::function<io::TensorFile()>& open_history) {
  const Communicator& comm = communicator_of(context);
  auto model = std::make_shared<ModelData>(ModelData{context, {}, {}, 0, 0, 1, file.metadata()});
  std::vector<char> cold;
  comm.agree([&] {
    file.read("mean", {1}, 0, std::span(&model->mean, 1));
    file.read("scale", {1}, 0, std::span(&model->scale, 1));
    if (file.info("row_factors").dtype == io::dtype_of<float>())
      read_sides<float>(comm, file, *model);
    else
      read_sides<double>(comm, file, *model);
    const std::int64_t items = model->ids.columns.count();
    if (file.has("neighbor_offsets"))
      model->neighbors = std::make_shared<Links>(read_neighbors(comm, file, items));
    cold = read_marks(file, "column_cold", items, comm.share(items));
  });
  model->cold_columns = UnusedIds::of(comm, std::move(cold));
  for (const Side side : both_sides) {
    std::vector<char> marks;
    comm.agree(
        [&] { marks = read_unused(file, *model, side, comm.share(model->ids[side].count())); });
    model->unused[side] = UnusedIds::of(comm, std::move(marks));
  }
  if (io::Metadata metadata = file.metadata(); open_history && metadata[history_key] == "kept")
    try {
      model->history = std::make_shared<EntriesByRow>(
          read_history(open_history(), *model, metadata["checksum"]));
    } catch (const Error& error) {
      model->history_fault = error.what();
    }
  return Model(std::move(model));
}

} // namespace

void Model::save(const std::string& path) const {
  const Communicator& comm = communicator_of(data_->context);
  if (data_->history)
    check_history_path(data_->context, path);
  with_file_contents(*data_, [&](const auto& parts, const io::Metadata& metadata) {
    io::OutputSet files;
    if (data_->history)
      write_history(comm, io::Destination(history_path(data_->context, path), &files, path),
                    *data_->history, io::checksum_of(comm, parts));
    io::write_tensor_file(comm, io::Destination(path, &files), model_format, parts, metadata);
    comm.on_root([&] { files.commit_keeping_last(); });
  });
}

std::string Model::to_bytes() const {
  std::string bytes;
  with_file_contents(*data_, [&](const auto& parts, const io::Metadata& metadata) {
    io::write_tensor_file(communicator_of(data_->context), &bytes, model_format, parts, metadata);
  });
  return bytes;
}

std::string Model::history_bytes() const {
  const Communicator& comm = communicator_of(data_->context);
  std::string bytes;
  if (data_->history)
    with_file_contents(*data_, [&](const auto& parts, const io::Metadata&) {
      write_history(comm, &bytes, *data_->history, io::checksum_of(comm, parts));
    });
  return bytes;
}

std::string Model::checksum() const {
  return with_tensors(*data_, [&](const auto& parts, const io::Metadata&) {
    return io::checksum_of(communicator_of(data_->context), parts);
  });
}

Model Model::load(const Context& context, const std::string& path, bool with_history) {
  const Communicator& comm = communicator_of(context);
  const auto open_history = [&] {
    const std::string own = history_path(context, path);
    if (!io::root_finds(comm, own))
      throw Error(own + ": this file is missing, and with it the model's history");
    return io::TensorFile(comm, own, history_format);
  };
  return model_in(context, {comm, path, model_format},
                  with_history ? open_history : std::function<io::TensorFile()>());
}

Model Model::from_bytes(const Context& context, std::string_view bytes, std::string_view history) {
  const Communicator& comm = communicator_of(context);
  return model_in(context, io::TensorFile::of_bytes(comm, bytes, model_format), [&] {
    if (history.empty())
      throw Error("the bytes of the model's history were not given");
    return io::TensorFile::of_bytes(comm, history, history_format);
  });
}

} // namespace talus::mf
