// Reads device memory through a raw pointer, as no code may. The guard has to stop it.

#include <talus/core/views.hpp>

#include <iostream>

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const talus::Vector<int> device("talus::test::planted", 3);
  Kokkos::deep_copy(device, 7);
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), device);
  std::cout << "copied " << host(1) << '\n' << std::flush;
  std::cout << "touched " << device.data()[1] << '\n';
}
