#include "cluster.hpp"

#include "requests.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <simgrid/s4u.hpp>

#include <map>

namespace talus::simulation {
namespace {

namespace s4u = simgrid::s4u;

s4u::BarrierPtr& instant_barrier() {
  static s4u::BarrierPtr barrier;
  return barrier;
}

void configure(const Cluster& cluster) {
  for (const char* setting : {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0",
                              "surf/precision:1e-10", "smpi/simulate-computation:no", "smpi/test:0",
                              "smpi/wtime:0", "smpi/privatization:no",
                              "smpi/shared-malloc-blocksize:67108864", "contexts/stack-size:512"})
    s4u::Engine::set_config(setting);
  for (const char* overhead : {"os", "ois", "or"})
    s4u::Engine::set_config(fmt::format("smpi/{}:0:{}:0", overhead, cluster.message_seconds));
  s4u::Engine::set_config("smpi/coll-selector:ompi");
  s4u::Engine::set_config("smpi/allreduce:" + cluster.collectives);
}

std::vector<s4u::Host*> make_hosts(const Cluster& cluster) {
  s4u::NetZone* zone = s4u::create_star_zone("cluster");
  std::vector<s4u::Host*> hosts(cluster.nodes);
  for (int node = 0; node < cluster.nodes; ++node) {
    hosts[node] = zone->create_host(fmt::format("node{}", node), 1e9)->seal();
    const s4u::Link* link =
        zone->create_split_duplex_link(fmt::format("link{}", node), cluster.bytes_per_second)
            ->set_latency(cluster.link_seconds)
            ->seal();
    zone->add_route(hosts[node]->get_netpoint(), nullptr, nullptr, nullptr,
                    {{link, s4u::LinkInRoute::Direction::UP}});
  }
  zone->seal();
  return hosts;
}

} // namespace

void run_on(const Cluster& cluster, const std::function<void()>& program) {
  xbt_log_control_set("root.threshold:warning");
  const s4u::Engine engine("talus-simulation");
  smpi_init_options();
  configure(cluster);
  SMPI_init();
  SMPI_app_instance_register("talus", nullptr, cluster.nodes);
  instant_barrier() = s4u::Barrier::create(cluster.nodes);
  int rank = 0;
  for (s4u::Host* host : make_hosts(cluster)) {
    const s4u::ActorPtr actor = s4u::Actor::init("rank", host);
    actor->set_property("instance_id", "talus");
    actor->set_property("rank", std::to_string(rank++));
    actor->start([&] {
      MPI_Init(nullptr, nullptr);
      program();
      MPI_Finalize();
    });
  }
  engine.run();
  instant_barrier().reset();
  SMPI_finalize();
}

double now() {
  return s4u::Engine::get_clock();
}

void compute(double seconds) {
  s4u::this_actor::sleep_for(seconds);
  notice_finished_requests();
}

double time_together(const std::function<void()>& work) {
  instant_barrier()->wait();
  const double start = now();
  work();
  instant_barrier()->wait();
  return now() - start;
}

// All ranks get the same addresses, because the system limits the number of mappings.
std::span<std::byte> scratch_memory(std::size_t bytes) {
  static std::map<std::size_t, std::byte*> by_size;
  std::byte*& memory = by_size[bytes];
  if (memory == nullptr)
    memory = static_cast<std::byte*>(smpi_shared_malloc(bytes, __FILE__, __LINE__));
  return {memory, bytes};
}

} // namespace talus::simulation
