// Embeds the nodes of a graph of cliques: each step turns a node towards one of its neighbours.
#include <talus/talus.hpp>

#include <iomanip>
#include <iostream>
#include <numeric>
#include <random>

namespace {

using talus::store::Key;
constexpr Key nodes = 2000;
constexpr Key clique = 10;
constexpr int width = 16;
constexpr int edges = 500; ///< of a rank in one window
constexpr int windows = 100;

/// The two ends of each edge, one after the other.
std::vector<Key> edges_of(int rank, int window) {
  std::mt19937 random(rank * windows + window);
  std::vector<Key> ends;
  for (int edge = 0; edge < edges; ++edge) {
    ends.push_back(static_cast<Key>(random() % nodes));
    ends.push_back(ends.back() / clique * clique + static_cast<Key>(random() % clique));
  }
  return ends;
}

void attract(const talus::Matrix<float>& rows, const talus::Vector<const std::uint32_t>& slots) {
  Kokkos::parallel_for(
      "attract", width, KOKKOS_LAMBDA(int f) {
        for (int edge = 0; edge < edges; ++edge) {
          const float move = 0.1F * (rows(slots(2 * edge + 1), f) - rows(slots(2 * edge), f));
          rows(slots(2 * edge), f) += move;
          rows(slots(2 * edge + 1), f) -= move;
        }
      });
}

void start_at_random(const talus::Context& context, talus::store::Store<float>& store) {
  std::vector<Key> keys;
  for (Key key = context.rank(); key < nodes; key += context.size())
    keys.push_back(key);
  const talus::HostMatrix<float> start("start", keys.size(), width);
  std::generate_n(start.data(), start.size(), [random = std::mt19937(context.rank())]() mutable {
    return std::normal_distribution<float>()(random);
  });
  store.assign(keys, Kokkos::create_mirror_view_and_copy(talus::MemorySpace(), start));
}

/// The mean cosine between the nodes 0, 10, 20, ... and those `apart` further on.
double similarity(talus::store::Store<float>& store, Key apart) {
  const talus::Matrix<float> pair("pair", 2, width);
  double sum = 0;
  for (Key node = 0; node < nodes; node += clique) {
    store.pull(std::array{node, (node + apart) % nodes}, pair); // no intent, so perhaps remote
    const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), pair);
    const auto dot = [&](int a, int b) {
      return std::inner_product(&host(a, 0), &host(a, 0) + width, &host(b, 0), 0.0);
    };
    sum += dot(0, 1) / std::sqrt(dot(0, 0) * dot(1, 1));
  }
  return sum * clique / nodes;
}

} // namespace

int main(int argc, char** argv) {
  const talus::Runtime runtime(argc, argv);
  const talus::Context context;
  talus::store::Store<float> store(context, nodes, width);
  start_at_random(context, store);

  for (int window = 0; window < windows; ++window) {
    store.intend(edges_of(context.rank(), window + 2), window + 2, window + 3);
    const auto slots = store.slots(edges_of(context.rank(), window));
    attract(slots.rows, slots.indices);
    store.advance();
  }
  store.synchronize();

  if (context.rank() == 0) // the other ranks serve from inside the store's destructor
    std::cout << std::fixed << std::setprecision(3) << "neighbours " << similarity(store, 1)
              << ", strangers " << similarity(store, clique) << '\n';
}
