// Takes settings as one argument in JSON, and prints the simulated seconds of their workload.

#include "cluster.hpp"
#include "workloads.hpp"

#include "core/kokkos/kokkos_compat.hpp"

#include <fmt/format.h>

#include <map>

int main(int argc, char** argv) try {
  using namespace talus::simulation;
  const std::map<std::string, double (*)(const talus::Context&, const Json&)> workloads{
      {"turns", time_turns}, {"allreduce", time_allreduce}, {"mpi_allreduce", time_mpi_allreduce},
      {"mlp", time_mlp},     {"dsgd", time_dsgd},           {"als", time_als},
      {"coded", time_coded}};
  if (argc != 2)
    throw std::invalid_argument("run this program through scripts/simulate");
  const Json settings = Json::parse(argv[1]);
  const auto workload = workloads.at(settings.at("workload"));
  setenv("HWLOC_PLUGINS_PATH", "", 1); // which every rank would load anew
  talus::initialize_kokkos(1, -1);
  run_on({settings.at("nodes"), settings.at("link_seconds"), settings.at("bytes_per_second"),
          settings.at("message_seconds"), settings.at("collectives")},
         [&] {
           const talus::Context context(MPI_COMM_WORLD, 1e9); // timeouts go by the real clock
           const double seconds = workload(context, settings);
           if (context.rank() == 0)
             fmt::print("{}\n", seconds);
         });
  Kokkos::finalize();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
