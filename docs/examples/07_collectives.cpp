// Sums the ranks' gradients, lets each rank update its own chunk, and spreads the result.
#include <talus/talus.hpp>

#include <iostream>

int main(int argc, char** argv) {
  const talus::Runtime runtime(argc, argv);
  const talus::Context context;
  talus::Ring ring(context);
  const auto weights = ring.allocate<float>(100'000);
  const auto gradient = ring.allocate<float>(100'000);
  Kokkos::deep_copy(gradient, 1.0F);

  const auto request = ring.start(talus::Collective::reduce_scatter, gradient);
  // Other work goes here, while the sums travel.
  ring.wait(request);

  const auto [begin, end] = ring.own_chunk(100'000);
  Kokkos::parallel_for(
      "descend", Kokkos::RangePolicy<>(begin, end),
      KOKKOS_LAMBDA(std::int64_t i) { weights(i) -= 0.25F * gradient(i); });
  ring.run(talus::Collective::allgather, weights);

  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), weights);
  if (context.rank() == 0)
    std::cout << "last weight " << host(99'999) << '\n';
}
