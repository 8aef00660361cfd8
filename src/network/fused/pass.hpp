#pragma once

#include "network/parts/loss.hpp"
#include "network/parts/parameters.hpp"

namespace talus::network {

/// One launch, in which each of `parts` threads or teams takes its own rows through all layers.
struct Pass {
  Batch batch;
  RowLoss loss;
  Vector<const Step> steps; ///< which keep all values
  int input_row;
  int rows;
  const float* parameters;
  int parts = 1;
  /// Each part writes the sum over its rows: the first here, and the others to their rows of
  /// `terms`. Null if there is no backward pass.
  float* gradient = nullptr;
  Matrix<float> terms = {};
  Matrix<float> outputs = {}; ///< for each row, unless it is empty

  KOKKOS_FUNCTION float* gradient_of(int part) const {
    return part == 0 ? gradient : &terms(part - 1, 0);
  }
  /// The first row of a `part`, which takes whole packs of `pack` rows.
  KOKKOS_FUNCTION std::int64_t start_of(int part, int pack) const {
    const std::int64_t start = (batch.rows + pack - 1) / pack * part / parts * pack;
    return start < batch.rows ? start : batch.rows;
  }
};

/// The floats that each thread needs.
std::int64_t simd_workspace(int rows);
/// `workspaces` has a row for each part.
void run_by_simd(const ExecutionSpace& space, const Pass& pass, const Matrix<float>& workspaces);

/// A team's packs are small, so that a usual batch occupies many multiprocessors.
inline constexpr int team_pack_size = 8;
std::size_t team_scratch_bytes(int rows);
void run_by_teams(const ExecutionSpace& space, const Pass& pass);

} // namespace talus::network
