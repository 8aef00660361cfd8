#include "mf/training/trainer_impl.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/util/hash.hpp"
#include "mf/options.hpp"
#include "train/checkpoint_lock.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

namespace talus::mf {
namespace {

const char* tensor_of(Side side) {
  return side == Side::rows ? "row_records" : "column_records";
}

/// They point into `records`.
std::vector<io::TensorPart> record_tensors(const PerSide<MatrixSlice>& records) {
  std::vector<io::TensorPart> parts;
  for (const Side side : both_sides) {
    const auto& [total_rows, first_row, values] = records[side];
    const auto width = static_cast<std::int64_t>(values.extent(1));
    parts.push_back(io::tensor_part<double>(tensor_of(side), {total_rows, width}, first_row * width,
                                            {values.data(), values.size()}));
  }
  return parts;
}

/// This rank's even share. Collective.
MatrixSlice read_records(const Communicator& comm, const train::CheckpointFile& file, Side side) {
  MatrixSlice slice;
  comm.agree([&] {
    std::vector<std::int64_t> shape = file.tensors().info(tensor_of(side)).shape;
    shape.resize(2);
    const Range own = comm.share(shape[0]);
    slice = {shape[0], own.begin,
             allocate<HostMatrix<double>>("talus::mf::state", own.size(), shape[1])};
    file.tensors().read(tensor_of(side), shape, own.begin * shape[1],
                        std::span(slice.values.data(), slice.values.size()));
  });
  return slice;
}

} // namespace

train::RunIdentity identity_of(const Communicator& comm, const data::RatingsData& train,
                               const Options& options) {
  std::uint64_t sum = 0;
  train.entries.for_each([&](const io::Entry& entry) {
    sum += mix(mix(train.pair_of(entry) + golden_ratio) +
               std::bit_cast<std::uint64_t>(entry.value + 0.0));
  });
  const auto sums = comm.allgather(sum);
  train::RunIdentity identity("mf",
                              fmt::format("{} x {} {:016x}", train.rows.ids.count(),
                                          train.columns.ids.count(),
                                          std::reduce(sums.begin(), sums.end())),
                              options, upgrade);
  identity.options = describe(options);
  return identity;
}

void Trainer::Impl::resume(const train::CheckpointFile& file) {
  progress = {file.steps_done("epochs", options.epochs), file.counter("step"), std::nullopt,
              file.counter("tolerable_loss")};
  for (const Side side : both_sides)
    solver->assign(side, Solver::Extent::everything,
                   read_records(communicator_of(context), file, side));
  progress.loss = measure(std::nullopt);
}

bool Trainer::Impl::resume(const std::string& suffix) {
  const auto file =
      train::CheckpointFile::find(communicator_of(context), options.checkpoint, suffix, identity);
  if (file)
    resume(*file);
  return file != nullptr;
}

void Trainer::Impl::checkpoint(const train::CheckpointTarget& target) {
  latest_loss();
  const State now = state();
  train::write_checkpoint(communicator_of(context), target, identity,
                          {{"epochs", progress.epoch},
                           {"step", progress.step},
                           {"tolerable_loss", progress.tolerable_loss}},
                          record_tensors(now.records));
}

void Trainer::Impl::restore(const State& state) {
  for (const Side side : both_sides)
    solver->assign(side, Solver::Extent::everything, state.records[side]);
  progress = state.progress;
}

std::function<void()> Trainer::Impl::snapshot() {
  return [this, saved = progress, put_back = solver->snapshot()] {
    put_back();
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
  const train::CheckpointLock lock =
      train::lock_for_writing(communicator_of(impl_->context), options().checkpoint);
  impl_->checkpoint({options().checkpoint.path});
}

} // namespace talus::mf
