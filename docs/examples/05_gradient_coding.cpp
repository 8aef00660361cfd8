// Fits a line by gradient coding, while the last worker sleeps for an hour in every round.
#include <talus/talus.hpp>

#include <iostream>

namespace {

constexpr int points = 12'000;

/// The squared error of a + b x on one partition of the points (x, 2 + 3 x), and its gradient.
double squared_error(const talus::Vector<const double>& line, int partition, int partitions,
                     const talus::Vector<double>& gradient) {
  Kokkos::deep_copy(gradient, 0.0);
  double loss = 0;
  Kokkos::parallel_reduce(
      "squared_error",
      Kokkos::RangePolicy<>(points * partition / partitions, points * (partition + 1) / partitions),
      KOKKOS_LAMBDA(int i, double& sum) {
        const double x = 2.0 * i / points - 1;
        const double error = line(0) + line(1) * x - (2 + 3 * x);
        Kokkos::atomic_add(&gradient(0), 2 * error);
        Kokkos::atomic_add(&gradient(1), 2 * error * x);
        sum += error * error;
      },
      loss);
  return loss;
}

void descend(const talus::Vector<double>& line, const talus::Vector<double>& gradient) {
  Kokkos::parallel_for(
      "descend", 2, KOKKOS_LAMBDA(int i) { line(i) -= 0.5 * gradient(i) / points; });
}

} // namespace

int main(int argc, char** argv) {
  const talus::Runtime runtime(argc, argv);
  const talus::Context context; // three ranks or more
  talus::coding::Reducer reducer(context,
                                 {.scheme = talus::coding::Scheme::cyclic, .stragglers = 1}, 2,
                                 {.simulation = {.delay_seconds = {{context.size() - 1, 3600}}}});
  // A model with real data would now load reducer.own_partitions().

  const auto on_workers = [&](const talus::Vector<const double>& line, int partition,
                              const talus::Vector<double>& gradient) {
    return squared_error(line, partition, reducer.code().partitions(), gradient);
  };
  const auto on_coordinator = [&] {
    const talus::Vector<double> line("line", 2);
    const talus::Vector<double> gradient("gradient", 2);
    while (reducer.reduce(line, gradient).loss > 1e-12)
      descend(line, gradient);
    const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), line);
    std::cout << "y = " << host(0) << " + " << host(1) << " x\n";
  };
  reducer.run(on_workers, on_coordinator);
}
