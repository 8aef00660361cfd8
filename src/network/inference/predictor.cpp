#include <talus/network/predictor.hpp>

#include "core/kokkos/allocate.hpp"
#include "network/inference/image.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

namespace talus::detail {

PackedNetwork::PackedNetwork(const network::Network& network, int max_width) {
  const network::Definition& definition = definition_of(network);
  const network::Image layout(definition);
  const std::vector<std::byte> bytes = layout.bytes(definition);
  const ExecutionSpace space;
  image = allocate<Vector<std::byte>>(space, "talus::network::image", bytes.size());
  copy_and_wait(space, image, HostVector<const std::byte>(bytes.data(), bytes.size()));
  evaluator = layout.evaluator_at(image.data());
  graph_hash = layout.graph_hash();

  const int widest = std::ranges::max(definition.graph.layers(), {}, &network::Node::units).units;
  int needed = widest;
  while (stack_floats(needed) < evaluator.cells.input_row ||
         2 * stack_floats(needed) < evaluator.tangents.input_row)
    needed = (needed + line_floats) & -line_floats;
  if (needed > max_width)
    throw Error(fmt::format("the network has a layer of {} units{}, so it needs a Predictor<{}>, "
                            "and not a Predictor<{}>",
                            widest, needed > widest ? " and many branches" : "", needed,
                            max_width));
}

void PackedNetwork::require_shapes(std::size_t x_rows, std::size_t x_columns, std::size_t y_rows,
                                   std::size_t y_columns) const {
  if (x_rows != y_rows || std::cmp_not_equal(x_columns, evaluator.inputs) ||
      std::cmp_not_equal(y_columns, evaluator.outputs))
    throw Error(fmt::format("the network needs Views of cells x {} and of cells x {}, but they are "
                            "{} x {} and {} x {}",
                            evaluator.inputs, evaluator.outputs, x_rows, x_columns, y_rows,
                            y_columns));
}

} // namespace talus::detail
