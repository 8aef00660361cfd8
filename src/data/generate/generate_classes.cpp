#include <talus/io/generate.hpp>

#include "comm/communicator.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/util/random.hpp"
#include "core/util/require.hpp"
#include "io/formats/row_list.hpp"

namespace talus {

using namespace io;

Dataset generate_classes(const Context& context, const SyntheticClasses& spec) {
  const Communicator& comm = communicator_of(context);
  const Range own = comm.share(spec.rows);
  HostMatrix<double> features;
  HostVector<double> labels;
  comm.agree([&] {
    require_between<std::int64_t>("rows", spec.rows, 1, std::int64_t{1} << 50);
    require_between<std::int64_t>("columns", spec.columns, 1, most_features);
    require_room("generated data", own.size(), spec.columns, sizeof(double));
    features = allocate<HostMatrix<double>>("talus::data::features", own.size(), spec.columns);
    labels = allocate<HostVector<double>>("talus::data::labels", own.size());
  });

  const Random streams(spec.seed, Purpose::generated_classes);
  const auto draw_sign = [](Random& random) { return random.below(2) == 0 ? -1.0 : 1.0; };
  std::vector<double> truth(spec.columns);
  std::ranges::generate(truth, [&, random = streams.at(0)]() mutable { return draw_sign(random); });
  const auto columns = static_cast<double>(spec.columns);
  run_on_host("talus::data::generate_classes", host_threads(), [&](int thread) {
    const Range rows = share(own.size(), thread, host_threads());
    for (std::int64_t i = rows.begin; i < rows.end; ++i) {
      Random random = streams.at(1).at(spec.first_row + own.begin + i);
      const double shift = draw_sign(random) * 1.5 / columns;
      double margin = 0;
      for (std::int64_t j = 0; j < spec.columns; ++j) {
        features(i, j) = shift * truth[j] + 10 / std::sqrt(columns) * random.normal();
        margin += features(i, j) * truth[j];
      }
      labels(i) = random.uniform() < 1 / (1 + std::exp(-margin)) ? 1 : -1;
    }
  });
  return {.features = features, .labels = labels, .source = "generated data"};
}

} // namespace talus
