#include "mlp/checkpoint.hpp"

#include "data/samples/origin.hpp"
#include "mlp/defaults.hpp"
#include "optim/update.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace talus::mlp {
namespace {

std::string parameters_name(std::size_t layer) {
  return fmt::format("layers.{}.parameters", layer);
}

/// Calls `visit(name, length, first, values)` for this rank's part of each tensor of the optimiser.
template <class Visit>
void for_each_optimizer_part(const Chunks& chunks, const Options& options,
                             const TrainingState& state, Visit visit) {
  for (std::size_t layer = 0; layer < state.layers.size(); ++layer) {
    const auto length = static_cast<std::int64_t>(state.layers[layer].size());
    const auto [begin, end] = chunks[layer];
    for (int kind = 0; kind < optim::state_per_parameter(options.optimizer); ++kind)
      visit(fmt::format("layers.{}.optimizer.{}", layer, kind), length, begin,
            std::span(state.optimizer[layer].data() + kind * (end - begin), end - begin));
  }
}

} // namespace

train::RunIdentity identity_of(const Communicator& comm, const Samples& train,
                               const Options& options) {
  const auto part = [&](const char* name, const auto& view) {
    return train::concatenated_part(comm, name, view.data(), view.size());
  };
  std::vector<io::TensorPart> parts;
  std::vector<std::int64_t> lengths;
  if (const auto& sparse = train.sparse_features) {
    lengths.reserve(train.rows());
    for (std::int64_t i = 0; i < train.rows(); ++i)
      lengths.push_back(sparse->offsets(i + 1) - sparse->offsets(i));
    parts = {part("lengths", lengths), part("indices", sparse->indices),
             part("values", sparse->values)};
  } else {
    parts = {part("features", train.features)};
  }
  parts.push_back(part("labels", train.labels));
  if (train.weights)
    parts.push_back(part("weights", *train.weights));
  io::Metadata words = describe(options);
  words["hidden"] = fmt::to_string(fmt::join(options.hidden, ","));
  words["activation"] = name_in(activation_names, options.activation);
  words["loss"] = name_in(loss_names, options.loss.value_or(Loss::squared));
  if (options.optimizer.schedule == optim::Schedule::cosine) // otherwise a run can be extended
    words["epochs"] = fmt::to_string(options.epochs);
  if (train.origin && train.origin->lacks_ids)
    words[train::without_ids_option] = "true";
  if (train.sparse_features)
    words[sparse_input_option] = "true";
  return {
      "mlp",
      io::checksum_of(comm, parts),
      std::move(words),
      options.standardize.value_or(true) && options.loss == Loss::squared ? 2 : 1,
      {{"epochs", fmt::to_string(options.epochs)}, {"patience", fmt::to_string(options.patience)}}};
}

void write_state(const Communicator& comm, const detail::CheckpointTarget& target,
                 const Chunks& chunks, const Options& options, const train::RunIdentity& identity,
                 const Scaling& measured, const TrainingState& state) {
  std::vector<io::TensorPart> parts;
  const auto add = [&](std::string name, std::int64_t length, std::int64_t first,
                       std::span<const float> values) {
    parts.push_back(io::tensor_part(std::move(name), {length}, first, values));
  };
  const auto add_share = [&](std::string name, std::span<const float> values) {
    const Range own = comm.share(std::ssize(values));
    add(std::move(name), std::ssize(values), own.begin, values.subspan(own.begin, own.size()));
  };
  for (std::size_t layer = 0; layer < state.layers.size(); ++layer)
    add_share(parameters_name(layer), {state.layers[layer].data(), state.layers[layer].size()});
  const ColumnScaling& targets = state.scaling.targets;
  if (targets != ColumnScaling::identity(targets.mean.size(), targets.origin)) {
    add_share("target_mean", targets.mean);
    add_share("target_factor", targets.factor);
  }
  if (state.scaling.inputs != measured.inputs) {
    add_share("input_mean", state.scaling.inputs.mean);
    add_share("input_factor", state.scaling.inputs.factor);
  }
  for_each_optimizer_part(chunks, options, state, add);
  const Progress& progress = state.progress;
  train::write_checkpoint(comm, target, identity,
                          {{"epochs", progress.epoch},
                           {"updates", static_cast<double>(progress.updates)},
                           {"loss", progress.loss},
                           {"start_loss", progress.start_loss}},
                          std::move(parts));
}

void read_state(const Communicator& comm, const Chunks& chunks, const Options& options,
                const train::CheckpointFile& file, TrainingState& state) {
  state.progress = {file.steps_done("epochs", options.epochs),
                    static_cast<std::int64_t>(file.counter("updates")), file.counter("loss"),
                    file.counter("start_loss")};
  const auto read = [&](const std::string& name, std::int64_t length, std::int64_t first,
                        std::span<float> values) {
    file.tensors().read(name, {length}, first, values);
  };
  comm.agree([&] {
    for (std::size_t layer = 0; layer < state.layers.size(); ++layer) {
      const std::span values(state.layers[layer].data(), state.layers[layer].size());
      read(parameters_name(layer), std::ssize(values), 0, values);
    }
    ColumnScaling& targets = state.scaling.targets;
    targets = ColumnScaling::identity(targets.mean.size(), targets.origin);
    if (file.tensors().has("target_mean")) {
      read("target_mean", std::ssize(targets.mean), 0, targets.mean);
      read("target_factor", std::ssize(targets.factor), 0, targets.factor);
    }
    if (file.tensors().has("input_mean")) {
      read("input_mean", std::ssize(state.scaling.inputs.mean), 0, state.scaling.inputs.mean);
      read("input_factor", std::ssize(state.scaling.inputs.factor), 0, state.scaling.inputs.factor);
    }
    for_each_optimizer_part(chunks, options, state, read);
  });
}

} // namespace talus::mlp
