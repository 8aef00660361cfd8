#include "mlp/training/host_rows.hpp"

#include "comm/slices.hpp"
#include "core/util/random.hpp"

namespace talus::mlp {
namespace {

constexpr std::array matrices{std::pair("rows.features", &HostRows::features),
                              std::pair("rows.targets", &HostRows::targets),
                              std::pair("rows.weights", &HostRows::weights)};

} // namespace

HostRows::HostRows(const ExecutionSpace& space, const DeviceSamples& samples)
    : features(duplicate<Kokkos::HostSpace>(space, "talus::mlp::features", samples.features)),
      targets(duplicate<Kokkos::HostSpace>(space, "talus::mlp::targets", samples.targets)),
      weights(samples.weights.extent(1) == 0
                  ? HostMatrix<float>("talus::mlp::weights", samples.count(), 0)
                  : duplicate<Kokkos::HostSpace>(space, "talus::mlp::weights", samples.weights)) {}

HostRows HostRows::taken(const Communicator& comm, Range wanted) const {
  HostRows result;
  for (const auto& [name, matrix] : matrices)
    result.*matrix = comm::take_rows(comm, this->*matrix, wanted);
  return result;
}

HostRows HostRows::thinned(const Communicator& comm, std::int64_t many, std::uint64_t seed) const {
  const std::int64_t total = comm.sum(count());
  if (many >= total)
    return *this;
  const Permutation order(total, seed);
  const std::int64_t first = comm.sum_before(count());
  std::vector<std::int64_t> kept;
  for (std::int64_t row = 0; row < count(); ++row)
    if (std::cmp_less(order(first + row), many))
      kept.push_back(row);
  HostRows result;
  for (const auto& [name, matrix] : matrices)
    result.*matrix = comm::gather_rows(this->*matrix, kept);
  return result;
}

HostRows HostRows::joined(const Communicator& comm, const HostRows& more, Range wanted) const {
  const std::int64_t own = comm.sum(count());
  const std::array parts{
      taken(comm, {std::min(wanted.begin, own), std::min(wanted.end, own)}),
      more.taken(comm, {std::max(wanted.begin, own) - own, std::max(wanted.end, own) - own})};
  HostRows result;
  for (const auto& [name, matrix] : matrices) {
    const std::size_t width = std::max((this->*matrix).extent(1), (more.*matrix).extent(1));
    const HostMatrix<float>& all = result.*matrix =
                                       HostMatrix<float>("talus::mlp::rows", wanted.size(), width);
    if (matrix == &HostRows::weights) // which only one part may have
      std::ranges::fill(elements_of(all), 1.0F);
    for (float* next = all.data(); const HostRows& part : parts) {
      const HostMatrix<float>& from = part.*matrix;
      for (std::int64_t row = 0; row < part.count(); ++row, next += width)
        std::copy_n(from.data() + row * from.extent(1), from.extent(1), next);
    }
  }
  return result;
}

Samples HostRows::as_samples(const Schema& schema) const {
  const HostMatrix<double> labels("talus::mlp::labels", count(), schema.target_width());
  for (std::int64_t row = 0; row < count(); ++row)
    std::copy_n(&targets(row, 0), labels.extent(1), &labels(row, 0));
  return {features, labels};
}

SampleSet HostRows::on_device(const Context& context, const Schema& schema,
                              std::string source) const {
  SampleSet set{{}, {context.sum(count())}, std::move(source)};
  if (schema.classes.empty())
    measure_quantities(context, schema.scaling.targets, as_samples(schema).labels,
                       elements_of(weights), set);
  context.agree([&] {
    set.samples.features = mirrored<MemorySpace>(context.space(), features);
    set.samples.targets = mirrored<MemorySpace>(context.space(), targets);
    set.samples.weights = mirrored<MemorySpace>(context.space(), weights);
  });
  return set;
}

void HostRows::add_to(const Communicator& comm, std::vector<io::TensorPart>& parts) const {
  const std::int64_t first = comm.sum_before(count());
  const std::int64_t total = comm.sum(count());
  for (const auto& [name, matrix] : matrices) {
    const std::int64_t width = (this->*matrix).extent_int(1);
    parts.push_back(
        io::tensor_part<float>(name, {total, width}, first * width, elements_of(this->*matrix)));
  }
}

std::int64_t HostRows::count_in(const io::TensorFile& file) {
  return file.has(matrices[0].first) ? file.info(matrices[0].first).shape.at(0) : 0;
}

HostRows HostRows::read(const io::TensorFile& file, Range wanted) {
  HostRows result;
  for (const auto& [name, matrix] : matrices) {
    const std::int64_t width = file.info(name).elements() / count_in(file);
    result.*matrix = HostMatrix<float>("talus::mlp::rows", wanted.size(), width);
    file.read(name, {count_in(file), width}, wanted.begin * width, elements_of(result.*matrix));
  }
  return result;
}

} // namespace talus::mlp
