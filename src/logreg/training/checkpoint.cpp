// What a checkpoint holds. The coordinator writes and reads it alone.
#include "logreg/training/trainer_impl.hpp"

#include "core/kokkos/allocate.hpp"
#include "data/samples/origin.hpp"
#include "logreg/training/options.hpp"
#include "train/checkpoint_lock.hpp"

#include <fmt/format.h>

namespace talus::logreg {

train::RunIdentity identity_of(const Communicator& comm, const Dataset& train,
                               const Options& options) {
  const auto part = [&](const char* name, const auto& view) {
    return train::concatenated_part(comm, name, view.data(), view.size());
  };
  std::vector parts{part("labels", train.labels.value_or(HostVector<double>()))};
  std::vector<std::int64_t> lengths;
  if (const auto* sparse = std::get_if<SparseRows>(&train.features)) {
    for (std::int64_t i = 0; i < train.rows(); ++i)
      lengths.push_back(sparse->offsets(i + 1) - sparse->offsets(i));
    parts.insert(parts.end(), {part("lengths", lengths), part("indices", sparse->indices),
                               part("values", sparse->values)});
  } else {
    parts.push_back(part("features", std::get<HostMatrix<double>>(train.features)));
  }
  if (train.weights)
    parts.push_back(part("weights", *train.weights));
  train::RunIdentity identity(
      "logreg", fmt::format("{} columns {}", train.columns(), io::checksum_of(comm, parts)),
      options, upgrade);
  io::Metadata& words = identity.options;
  erase_unused(options, words);
  words["gradient"] = options.code.scheme == coding::Scheme::ignore ? "estimated" : "exact";
  if (words.contains("schedule") &&
      options.schedule == optim::Schedule::cosine) // otherwise a run can be extended
    words.insert(identity.settings.extract("iterations"));
  if (train.origin && train.origin->lacks_ids)
    words[train::without_ids_option] = "true";
  return identity;
}

void Trainer::Impl::checkpoint(const train::CheckpointTarget& target) const {
  const optim::DescentState& state = descent().state();
  const auto host = mirrored<Kokkos::HostSpace>(alone.space(), state.vectors);
  const auto whole = [](const char* name, std::span<const double> values) {
    return io::tensor_part(name, {std::ssize(values)}, 0, values);
  };
  train::write_checkpoint(
      communicator_of(alone), target, identity,
      {{"iterations", state.iteration},
       {"objective", state.value},
       {"calm_iterations", state.calm_iterations},
       {"started", state.started ? 1 : 0},
       {"converged", state.converged ? 1 : 0}},
      {whole("vectors", {host.data(), host.size()}), whole("scalars", state.scalars)});
}

bool Trainer::Impl::resume(const std::string& suffix) const {
  const auto file =
      train::CheckpointFile::find(communicator_of(alone), options.checkpoint, suffix, identity);
  if (!file)
    return false;
  const optim::DescentState& state = descent().state(); // for its sizes
  const HostVector<double> host("talus::logreg::state", state.vectors.size());
  std::vector<double> scalars = state.scalars;
  const auto read = [&](const char* name, std::span<double> values) {
    file->tensors().read(name, {std::ssize(values)}, 0, values);
  };
  read("vectors", {host.data(), host.size()});
  read("scalars", scalars);
  // A file without this count may claim to have converged too soon, so L-BFGS judges again.
  const double calm = file->counter("calm_iterations", -1);
  descent().restore({mirrored<MemorySpace>(context.space(), host), std::move(scalars),
                     file->counter("objective"),
                     file->steps_done("iterations", options.iterations.value_or(0)),
                     static_cast<int>(std::clamp(calm, 0.0, 1e6)), file->counter("started") != 0,
                     calm >= 0 && file->counter("converged") != 0});
  return true;
}

std::shared_ptr<const Trainer::State> Trainer::state() const {
  return std::make_shared<State>(impl_->state());
}

void Trainer::restore(const State& state) {
  impl_->restore(state);
}

void Trainer::checkpoint() const {
  impl_->descent(); // throws outside `run`, where ranks would wait for each other's lock
  const train::CheckpointLock lock =
      train::lock_for_writing(communicator_of(impl_->alone), options().checkpoint);
  impl_->checkpoint({options().checkpoint.path});
}

} // namespace talus::logreg
