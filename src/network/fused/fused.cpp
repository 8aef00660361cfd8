#include "network/fused/fused.hpp"

#include "core/kokkos/host_threads.hpp"
#include "core/kokkos/lanes.hpp"
#include "core/kokkos/profiling.hpp"

namespace talus::network {
namespace {

constexpr int training_products = 3;

} // namespace

bool Fused::suits(const Backend& backend, const Graph& graph, std::int64_t rows) {
  constexpr std::int64_t small = 1 << 16;
  if (!graph.is_chain())
    return false;
  if (backend.teams)
    return graph.parameters() <= small &&
           std::cmp_less_equal(team_scratch_bytes(lay_out(graph, Keep::all).rows),
                               TeamPolicy::scratch_size_max(0));
  // Each thread reads all weights and writes a whole gradient, which only enough rows pay for.
  const bool has_rows = rows >= std::int64_t{2} * pack_size * host_threads();
  return graph.parameters() <= (has_rows ? 4 * small : small);
}

Fused::Fused(const Backend& backend, const Graph& graph, Vector<const float> parameters,
             Vector<float> gradient, std::int64_t batch_rows)
    : backend_(backend), layout_(lay_out(graph, Keep::all)),
      steps_(copy_to_device(backend.space, "talus::network::steps", layout_.steps)),
      parameters_(std::move(parameters)), gradient_(std::move(gradient)),
      terms_(zeros<Matrix<float>>(backend.space, "talus::network::terms",
                                  parts_for(batch_rows, training_products) - 1,
                                  round_up(layout_.parameters, line_floats))) {
  KOKKOS_EXPECTS(std::cmp_equal(parameters_.size(), layout_.parameters));
  if constexpr (host_backend)
    if (!backend.teams)
      workspaces_ = zeros<Matrix<float>>(backend.space, "talus::network::workspaces",
                                         host_threads(), simd_workspace(layout_.rows));
}

int Fused::parts_for(std::int64_t rows, int products) const {
  constexpr std::int64_t most_teams = 512;
  constexpr std::int64_t least_products = 1 << 17; // which outlast waking a thread
  const std::int64_t parts =
      backend_.teams ? std::min(divide_up(rows, team_pack_size), most_teams)
                     : std::min({divide_up(rows, pack_size), std::int64_t{host_threads()},
                                 rows * products * layout_.parameters / least_products});
  return static_cast<int>(std::max<std::int64_t>(parts, 1));
}

Pass Fused::pass_of(const Batch& batch, const RowLoss& loss, int products) const {
  return {batch,
          loss,
          steps_,
          layout_.input_row,
          layout_.rows,
          parameters_.data(),
          parts_for(batch.rows, products)};
}

void Fused::run(const Pass& pass) const {
  if constexpr (host_backend)
    if (!backend_.teams) {
      run_by_simd(backend_.space, pass, workspaces_);
      return;
    }
  run_by_teams(backend_.space, pass);
}

void Fused::infer(const Batch& batch, const RowLoss& loss, const Matrix<float>& outputs) const {
  Pass pass = pass_of(batch, loss, 1);
  pass.outputs = outputs;
  run(pass);
}

Matrix<const float> Fused::find_gradient(const Batch& batch, const RowLoss& loss) const {
  const ProfilingRegion region("talus::network::gradient");
  if (batch.rows == 0) {
    Kokkos::deep_copy(backend_.space, gradient_, 0.0F);
    return {};
  }
  Pass pass = pass_of(batch, loss, training_products);
  KOKKOS_EXPECTS(pass.parts <= terms_.extent_int(0) + 1);
  pass.gradient = gradient_.data();
  pass.terms = terms_;
  run(pass);
  return Matrix<const float>(terms_.data(), pass.parts - 1,
                             terms_.extent(1)); // NOLINT(*-braced-init-list)
}

} // namespace talus::network
