#include "mlp/training/trainer_impl.hpp"

#include "core/kokkos/allocate.hpp"
#include "data/samples/origin.hpp"
#include "mlp/scaling.hpp"
#include "mlp/training/defaults.hpp"
#include "optim/update.hpp"
#include "train/checkpoint_lock.hpp"

#include <fmt/format.h>

namespace talus::mlp {
namespace {

std::string parameters_name(std::size_t layer) {
  return fmt::format("layers.{}.parameters", layer);
}

/// Calls `visit(name, length, first, values)` for this rank's part of each tensor of the optimiser.
template <class Visit>
void for_each_optimizer_part(const Trainer::Impl& trainer, const Trainer::State& state,
                             Visit visit) {
  const network::Parameters& parameters = trainer.learner.parameters();
  for (int layer = 0; layer < parameters.layers(); ++layer) {
    const network::Bucket& bucket = parameters.bucket_of(layer);
    const Ring::Chunk own = trainer.reduction.own_chunk(bucket);
    const std::int64_t first = parameters.of(layer).data() - bucket.parameters.data();
    const auto length = static_cast<std::int64_t>(parameters.of(layer).size());
    const std::int64_t begin = std::clamp(first, own.begin, own.end);
    const std::int64_t end = std::clamp(first + length, own.begin, own.end);
    float* values = state.optimizer[bucket.index].data() + (begin - own.begin);
    for (int kind = 0; kind < optim::state_per_parameter(trainer.options.optimizer); ++kind)
      visit(fmt::format("layers.{}.optimizer.{}", layer, kind), length,
            std::clamp<std::int64_t>(own.begin - first, 0, length),
            std::span(values + kind * (own.end - own.begin), end - begin));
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
  if (train.derivatives.extent(1) > 0)
    parts.push_back(part("derivatives", train.derivatives));
  train::RunIdentity identity("mlp", io::checksum_of(comm, parts), options, upgrade);
  io::Metadata& words = identity.options;
  if (options.optimizer.schedule == optim::Schedule::cosine) // otherwise a run can be extended
    words.insert(identity.settings.extract("epochs"));
  if (train.origin && train.origin->lacks_ids)
    words[train::without_ids_option] = "true";
  if (train.sparse_features)
    words[sparse_input_option] = "true";
  return identity;
}

// The file has whole layers, whatever the chunks. It has the features' scaling only if a resumed
// run would measure another, and the labels' only if they are scaled.
void Trainer::Impl::checkpoint(const train::CheckpointTarget& target) const {
  const State state = this->state();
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
  if (targets != targets.unstandardized()) {
    add_share("target_mean", targets.mean);
    add_share("target_factor", targets.factor);
  }
  if (state.scaling.inputs != measured_scaling.inputs) {
    add_share("input_mean", state.scaling.inputs.mean);
    add_share("input_factor", state.scaling.inputs.factor);
  }
  for_each_optimizer_part(*this, state, add);
  train::Counters counters{{"epochs", progress.epoch},
                           {"updates", static_cast<double>(progress.updates)},
                           {"loss", progress.loss},
                           {"start_loss", progress.start_loss},
                           {"lowest_loss", progress.overfitting.lowest_loss},
                           {"lowest_epoch", progress.overfitting.lowest_epoch},
                           {"decay_factor", progress.overfitting.decay_factor}};
  HostRows rows;
  std::vector<double> bounds;
  if (has_added_rows) { // which no later run could find again
    rows = HostRows(context.space(), train_set.samples);
    rows.add_to(comm, parts);
    for (const auto& [low, high] : learner.schema().ranges)
      bounds.insert(bounds.end(), {low, high});
    parts.push_back(
        io::tensor_part<double>("rows.ranges", {std::ssize(bounds)}, 0,
                                std::span(bounds).first(comm.is_root() ? bounds.size() : 0)));
    counters.insert(
        {{"round_start", round.start}, {"round_end", round.end}, {"round_share", round.share}});
  }
  train::write_checkpoint(comm, target, identity, counters, std::move(parts));
}

void Trainer::Impl::resume_round(const train::CheckpointFile& file) {
  HostRows rows;
  network::Ranges ranges = learner.schema().ranges;
  comm.agree([&] {
    rows = HostRows::read(file.tensors(), own_rows(HostRows::count_in(file.tensors())));
    std::vector<double> bounds(2 * ranges.size());
    file.tensors().read("rows.ranges", {std::ssize(bounds)}, 0, std::span(bounds));
    for (std::size_t j = 0; j < ranges.size(); ++j)
      ranges[j] = {bounds[2 * j], bounds[2 * j + 1]};
  });
  learner.set_ranges(ranges);
  train_on(rows.on_device(context, learner.schema(), train_set.source));
  follow({static_cast<int>(file.counter("round_start")),
          static_cast<int>(file.counter("round_end")), file.counter("round_share")});
}

bool Trainer::Impl::resume(const std::string& suffix) {
  const auto file = train::CheckpointFile::find(comm, options.checkpoint, suffix, identity);
  if (!file)
    return false;
  if (HostRows::count_in(file->tensors()) > 0)
    resume_round(*file);
  State state = this->state();
  state.scaling = measured_scaling;
  state.progress = {file->steps_done("epochs", options.epochs),
                    static_cast<std::int64_t>(file->counter("updates")), file->counter("loss"),
                    file->counter("start_loss")};
  state.progress.overfitting = {file->counter("lowest_loss", Overfitting().lowest_loss),
                                static_cast<int>(file->counter("lowest_epoch", 0)),
                                file->counter("decay_factor", 1)};
  const auto read = [&](const std::string& name, std::int64_t length, std::int64_t first,
                        std::span<float> values) {
    file->tensors().read(name, {length}, first, values);
  };
  comm.agree([&] {
    for (std::size_t layer = 0; layer < state.layers.size(); ++layer) {
      const std::span values(state.layers[layer].data(), state.layers[layer].size());
      read(parameters_name(layer), std::ssize(values), 0, values);
    }
    ColumnScaling& targets = state.scaling.targets;
    targets = targets.unstandardized();
    if (file->tensors().has("target_mean")) {
      read("target_mean", std::ssize(targets.mean), 0, targets.mean);
      read("target_factor", std::ssize(targets.factor), 0, targets.factor);
    }
    if (file->tensors().has("input_mean")) {
      read("input_mean", std::ssize(state.scaling.inputs.mean), 0, state.scaling.inputs.mean);
      read("input_factor", std::ssize(state.scaling.inputs.factor), 0, state.scaling.inputs.factor);
    }
    for_each_optimizer_part(*this, state, read);
  });
  restore(state);
  return true;
}

Trainer::State Trainer::Impl::state() const {
  State state{progress, learner.schema().scaling, learner.copy_parameters(), {}};
  for (const Vector<float>& chunk : optimizer)
    copy_and_wait(context.space(), state.optimizer.emplace_back("talus::mlp::state", chunk.size()),
                  chunk);
  return state;
}

void Trainer::Impl::restore(const State& state) {
  comm.agree([&] {
    const auto size = [](const auto& values) { return values.size(); };
    bool fits = std::ssize(state.layers) == learner.parameters().layers() &&
                std::ranges::equal(state.optimizer, optimizer, {}, size, size) &&
                state.scaling.inputs.mean.size() == measured_scaling.inputs.mean.size() &&
                state.scaling.targets.mean.size() == measured_scaling.targets.mean.size();
    for (int layer = 0; fits && layer < std::ssize(state.layers); ++layer)
      fits = state.layers[layer].size() == learner.parameters().of(layer).size();
    if (!fits)
      throw Error("this state is of another network, optimizer or number of ranks");
  });
  const Scaling& own = measured_scaling; // from whose origins the samples are
  learner.set_scaling({with_origin(state.scaling.inputs, own.inputs.origin),
                       with_origin(state.scaling.targets, own.targets.origin)});
  learner.set_parameters(state.layers);
  for (std::size_t bucket = 0; bucket < optimizer.size(); ++bucket)
    copy_and_wait(context.space(), optimizer[bucket], state.optimizer[bucket]);
  progress = state.progress;
}

std::function<void()> Trainer::Impl::snapshot() {
  std::vector<Vector<float>> live = optimizer;
  for (const network::Bucket& bucket : learner.parameters().buckets())
    live.push_back(bucket.parameters);
  std::vector<Vector<float>> kept;
  comm.agree([&] {
    for (const Vector<float>& values : live)
      kept.push_back(duplicate(context.space(), "talus::mlp::snapshot", values));
  });
  return [this, saved = progress, scaling = learner.schema().scaling, live, kept] {
    learner.set_scaling(scaling);
    for (std::size_t i = 0; i < live.size(); ++i)
      copy_and_wait(context.space(), live[i], kept[i]);
    progress = saved;
  };
}

std::shared_ptr<const Trainer::State> Trainer::state() const {
  return std::make_shared<State>(impl_->state());
}

void Trainer::restore(const State& state) {
  impl_->restore(state);
}

void Trainer::checkpoint() const {
  const train::CheckpointLock lock = train::lock_for_writing(impl_->comm, options().checkpoint);
  impl_->checkpoint({options().checkpoint.path});
}

} // namespace talus::mlp
