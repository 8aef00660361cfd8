#include "mf/kernels/start_point.hpp"

#include "core/kokkos/allocate.hpp"
#include "core/util/random.hpp"
#include "mf/objective/objectives.hpp"

#include <cmath>

namespace talus::mf {
template <class Scalar>
void set_start_point(const ExecutionSpace& space, Records<Scalar> records, RowLayout layout,
                     const std::vector<io::Index>& indices,
                     const std::vector<std::int64_t>& entries, Side side, const Options& options) {
  KOKKOS_EXPECTS(std::ssize(indices) == records.count - 1 && entries.size() == indices.size());
  const Vector<const io::Index> index = copy_to_device(space, "talus::mf::start_point", indices);
  const Vector<const std::int64_t> count = copy_to_device(space, "talus::mf::start_point", entries);
  const Random stream(options.seed,
                      side == Side::rows ? Purpose::row_factors : Purpose::column_factors);
  const bool zeros = options.start == Start::zeros;
  const bool nonnegative = options.nonnegative;
  const bool normal = objective_of(options.method).normal_start;
  // Uniform vectors start at length 0.2.
  const double spread = normal ? std::pow(layout.rank, -0.25) : 0.2 * std::sqrt(12.0 / layout.rank);

  using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>;
  Kokkos::parallel_for(
      "talus::mf::start_point", Policy(space, 0, records.count), KOKKOS_LAMBDA(std::int64_t i) {
        Scalar* record = records.data + i * layout.width;
        for (int at = 0; at < layout.width; ++at)
          record[at] = 0;
        if (i == records.count - 1)
          return;
        if (count(i) > 0)
          record[layout.bias + RowScalars<Scalar>::trained] =
              static_cast<Scalar>(1 / static_cast<double>(count(i)));
        if (zeros || (count(i) == 0 && !normal))
          return;
        Random random = stream.at(index(i));
        if (normal)
          for (int f = 0; f < layout.rank; ++f)
            record[f] = static_cast<Scalar>(spread * random.normal());
        else
          for (int f = 0; f < layout.rank; ++f)
            record[f] = static_cast<Scalar>(spread * (random.uniform() - 0.5));
        for (int f = 0; nonnegative && f < layout.rank; ++f)
          record[f] = std::fabs(record[f]);
      });
  fence(space);
}

template void set_start_point(const ExecutionSpace&, Records<float>, RowLayout,
                              const std::vector<io::Index>&, const std::vector<std::int64_t>&, Side,
                              const Options&);
template void set_start_point(const ExecutionSpace&, Records<double>, RowLayout,
                              const std::vector<io::Index>&, const std::vector<std::int64_t>&, Side,
                              const Options&);

} // namespace talus::mf
