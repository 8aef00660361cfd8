#include "mf/checkpoint.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/util/hash.hpp"
#include "mf/options.hpp"
#include "mf/solvers/solver.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

namespace talus::mf {
namespace {

const char* tensor_of(Side side) {
  return side == Side::rows ? "row_records" : "column_records";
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
  io::Metadata words = describe(options);
  for (const std::string& name : factory_of(options.algorithm).layout_options)
    words.erase(name);
  return {"mf",
          fmt::format("{} x {} {:016x}", train.rows.ids.count(), train.columns.ids.count(),
                      std::reduce(sums.begin(), sums.end())),
          std::move(words)};
}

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

} // namespace talus::mf
