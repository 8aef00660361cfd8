#include "logreg/checkpoint.hpp"

#include "core/kokkos/allocate.hpp"
#include "data/samples/origin.hpp"
#include "logreg/defaults.hpp"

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
  io::Metadata words = describe(options);
  words["gradient"] = options.code.scheme == coding::Scheme::ignore ? "estimated" : "exact";
  if (options.schedule == optim::Schedule::cosine) // otherwise a run can be extended
    words["iterations"] = std::to_string(options.iterations.value_or(0));
  if (train.origin && train.origin->lacks_ids)
    words[train::without_ids_option] = "true";
  return {"logreg",
          fmt::format("{} columns {}", train.columns(), io::checksum_of(comm, parts)),
          std::move(words),
          1,
          {{"iterations", fmt::to_string(options.iterations.value_or(0))},
           {"patience", fmt::to_string(options.patience)}}};
}

void write_descent(const Context& alone, const detail::CheckpointTarget& target,
                   const train::RunIdentity& identity, const optim::DescentState& state) {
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

optim::DescentState read_descent(const ExecutionSpace& space, const train::CheckpointFile& file,
                                 int planned_iterations, const optim::DescentState& state) {
  const HostVector<double> host("talus::logreg::state", state.vectors.size());
  std::vector<double> scalars = state.scalars;
  const auto read = [&](const char* name, std::span<double> values) {
    file.tensors().read(name, {std::ssize(values)}, 0, values);
  };
  read("vectors", {host.data(), host.size()});
  read("scalars", scalars);
  // A file without this count may claim to have converged too soon, so L-BFGS judges again.
  const double calm = file.counter("calm_iterations", -1);
  return {mirrored<MemorySpace>(space, host),
          std::move(scalars),
          file.counter("objective"),
          file.steps_done("iterations", planned_iterations),
          static_cast<int>(std::clamp(calm, 0.0, 1e6)),
          file.counter("started") != 0,
          calm >= 0 && file.counter("converged") != 0};
}

} // namespace talus::logreg
