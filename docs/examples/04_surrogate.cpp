// Trains a small network on a costly formula, and then calls it in each cell of a simulation.
#include <talus/talus.hpp>

#include <iostream>

namespace {

using Cells = Kokkos::View<double* [2]>; // the temperature and the density of each

KOKKOS_INLINE_FUNCTION double reaction_rate(double temperature, double density) {
  return 1e3 * density * std::exp(-900 / temperature);
}

/// Each rank fills the square of temperatures and densities with its own points.
Cells make_cells(int count, int first) {
  const Cells cells("cells", count);
  Kokkos::parallel_for(
      "make_cells", count, KOKKOS_LAMBDA(int i) {
        cells(i, 0) = 300 + 900 * std::fmod((first + i) * 0.7548776662, 1.0);
        cells(i, 1) = 0.5 + 1.5 * std::fmod((first + i) * 0.5698402910, 1.0);
      });
  return cells;
}

talus::mlp::Model train_surrogate(const talus::Context& context, const Cells& cells) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), cells);
  const talus::Samples samples{talus::HostMatrix<float>("features", host.extent(0), 2),
                               talus::HostMatrix<double>("labels", host.extent(0), 1)};
  for (std::size_t i = 0; i < host.extent(0); ++i) {
    samples.features(i, 0) = static_cast<float>(host(i, 0));
    samples.features(i, 1) = static_cast<float>(host(i, 1));
    samples.labels(i, 0) = reaction_rate(host(i, 0), host(i, 1));
  }
  return talus::mlp::train(context, samples,
                           {.hidden = {32, 32},
                            .epochs = 20,
                            .activation = talus::mlp::Activation::tanh,
                            .optimizer = {.step = 0.01, .schedule = talus::optim::Schedule::cosine},
                            .standardize = true});
}

/// The simulation's own kernel, in which a team takes a pack of cells. The predictor reads and
/// writes them as they are, through a View or a lambda.
Kokkos::View<double*> predict_rates(const talus::mlp::Model& model, const Cells& cells) {
  using Surrogate = talus::mlp::Predictor<32>;
  const Surrogate surrogate(model);
  const int count = cells.extent_int(0);
  const Kokkos::View<double*> rates("rates", count);
  Kokkos::parallel_for(
      "update_cells", surrogate.policy(count),
      KOKKOS_LAMBDA(const Surrogate::TeamPolicy::member_type& team) {
        const int begin = team.league_rank() * Surrogate::pack_size;
        const int end = begin + Surrogate::pack_size < count ? begin + Surrogate::pack_size : count;
        surrogate.pack(team, begin, end, cells,
                       [&](std::int64_t cell, int /*output*/) -> double& { return rates(cell); });
      });
  return rates;
}

double relative_error(const Cells& cells, const Kokkos::View<double*>& rates) {
  double errors = 0;
  double total = 0;
  Kokkos::parallel_reduce(
      "compare", cells.extent(0),
      KOKKOS_LAMBDA(int i, double& error, double& sum) {
        const double exact = reaction_rate(cells(i, 0), cells(i, 1));
        error += std::fabs(rates(i) - exact);
        sum += exact;
      },
      errors, total);
  return errors / total;
}

} // namespace

int main(int argc, char** argv) {
  const talus::Runtime runtime(argc, argv);
  const talus::Context context(MPI_COMM_WORLD);
  try {
    constexpr int count = 2000;
    const auto model = train_surrogate(context, make_cells(count, context.rank() * count));
    const Cells cells = make_cells(count, (context.size() + context.rank()) * count);
    const double error = relative_error(cells, predict_rates(model, cells));
    if (context.rank() == 0)
      std::cout << "the surrogate is off by " << 100 * error << "% on average\n";
  } catch (const talus::Error& error) { // thrown on all ranks alike
    if (context.rank() == 0)
      std::cerr << error.what() << '\n';
    return 1;
  }
}
