#include "network/fused/pass.hpp"

#include "core/memory/prefetch.hpp"
#include "core/util/range.hpp"
#include "network/simd/simd_tiles.hpp"

namespace talus::network {
namespace {

/// The samples whose gradient is summed in registers.
constexpr int block_size = 2 * pack_size;

/// An odd number of cache lines, so that a column uses all sets of the cache.
std::int64_t sample_stride(int rows) {
  return rows | line_floats;
}

/// One thread's work. Packs go forward and backward with their samples across the lanes. The
/// weights' gradient sums over samples, so it takes a transposed copy of the values.
template <int Lanes>
class SimdPass {
public:
  SimdPass(const Pass& pass, float* workspace)
      : pass_(pass), steps_(pass.steps.data(), pass.steps.size()), values_(workspace),
        deltas_(values_ + pack_floats()),
        by_sample_(deltas_ + std::int64_t{pass.rows} * block_size),
        stride_(sample_stride(pass.rows)) {}

  void run(int part) {
    const std::int64_t begin = pass_.start_of(part, pack_size);
    const std::int64_t end = pass_.start_of(part + 1, pack_size);
    for (std::int64_t first = begin; first < end; first += block_size) {
      const auto count = static_cast<int>(std::min<std::int64_t>(block_size, end - first));
      gather(first, count);
      for (int at = 0; at < count; at += pack_size) {
        forward(at, std::min(pack_size, count - at));
        apply_loss(first, at, std::min(pack_size, count - at));
        for (int n = std::ssize(steps_) - 1; n >= 0 && trains(); --n)
          backward(steps_[n], deltas_of(at));
      }
      for (int n = 0; n < std::ssize(steps_) && trains(); ++n)
        add_gradient(steps_[n], count, first > begin, pass_.gradient_of(part));
    }
  }

private:
  bool trains() const { return pass_.gradient != nullptr; }
  std::int64_t pack_floats() const { return std::int64_t{pass_.rows} * pack_size; }
  /// Of the pack that starts `at` a sample of the block. They start as the slopes.
  float* deltas_of(int at) const { return deltas_ + at / pack_size * pack_floats(); }
  static float* row_in(float* pack, std::ptrdiff_t row) { return pack + row * pack_size; }

  void gather(std::int64_t first, int count) {
    const Batch& batch = pass_.batch;
    const std::size_t stored = batch.features.extent(1);
    for (int s = 0; s < count; ++s) {
      samples_[s] = batch.plan.sample_of(first + s);
      prefetch(batch.features.data() + samples_[s] * stored);
      prefetch(pass_.loss.targets.data() + samples_[s] * pass_.loss.targets.extent(1));
    }
    for (int s = 0; s < round_up(count, pack_size); ++s) {
      // A CPU's own prefetching starts too late for so short a run.
      for (std::size_t f = line_floats; f < stored && s + 2 < count; f += line_floats)
        prefetch(batch.features.data() + samples_[s + 2] * stored + f);
      batch.gather<1>(samples_[std::min(s, count - 1)], 0,
                      by_sample_ + s * stride_ + pass_.input_row);
    }
  }

  template <class Visit>
  void for_each_square(int at, int first_row, int rows, Visit visit) const {
    for (int row = first_row; row < first_row + rows; row += Lanes)
      for (int s = 0; s < pack_size; s += Lanes)
        visit(row_in(values_, row) + s, by_sample_ + (at + s) * stride_ + row);
  }

  void forward(int at, int count) const {
    for_each_square(
        at, pass_.input_row, static_cast<int>(pass_.batch.scaling.mean.size()),
        [&](float* packed, float* own) { transpose<Lanes>(own, stride_, packed, pack_size); });
    float* slopes = deltas_of(at);
    const Dropout& dropout = pass_.batch.dropout;
    for (int n = 0; n < std::ssize(steps_); ++n) {
      const Step& step = steps_[n];
      const bool goes_back = trains() && n + 1 < std::ssize(steps_);
      detail::forward_by_simd(step, pass_.parameters, values_, goes_back ? slopes : nullptr);
      if (!goes_back)
        continue;
      for (int s = 0; s < count && dropout.chance > 0; ++s)
        dropout.apply(n, samples_[at + s], 0, 1, step.units, pack_size,
                      row_in(values_, step.to) + s, row_in(slopes, step.to) + s);
      for_each_square(at, step.to, step.units, [&](float* packed, float* own) {
        transpose<Lanes>(packed, pack_size, own, stride_);
      });
    }
  }

  /// The samples that only fill the pack get no delta.
  void apply_loss(std::int64_t first, int at, int count) const {
    const Step& last = steps_.back();
    const float* outputs = row_in(values_, last.to);
    float* deltas = row_in(deltas_of(at), last.to);
    if (count < pack_size)
      std::fill_n(deltas, last.units * pack_size, 0.0F);
    for (int s = 0; s < count; ++s) {
      pass_.loss(first + at + s, samples_[at + s],
                 {outputs + s, deltas + s, last.units, pack_size});
      for (int k = 0; k < pass_.outputs.extent_int(1); ++k)
        pass_.outputs(first + at + s, k) = outputs[k * pack_size + s];
    }
  }

  /// Turns the slopes of the step's inputs into their deltas.
  void backward(const Step& step, float* deltas) const {
    if (step.from == pass_.input_row)
      return;
    const float* weights = pass_.parameters + step.parameters;
    for_each_tile(step.inputs, [&]<int Rows>(int input) {
      for (int s = 0; s < pack_size; s += 2 * Lanes) {
        Tile<Lanes, Rows, 2> tile;
        tile.add({weights + input, 1, step.inputs}, row_in(deltas, step.to) + s, pack_size,
                 step.units);
        tile.each([to = row_in(deltas, step.from + input) + s](int row, int column, auto sum) {
          float* slope = row_in(to, row) + column;
          store_simd<Lanes>(slope, sum * load_simd<Lanes>(slope));
        });
      }
    });
  }

  void add_gradient(const Step& step, int count, bool adds, float* gradient) const {
    const int whole = step.inputs / Lanes;
    const std::ptrdiff_t inputs = step.inputs;
    for_each_tile(step.units, [&]<int Rows>(int unit) {
      float* rows = gradient + step.parameters + unit * inputs;
      const auto sums_from = [&]<int Vectors>(int input) {
        for (int row = 0; row < Rows; ++row) // a wide layer's gradient has left the cache
          prefetch(rows + row * inputs + input + Vectors * Lanes - 1);
        Tile<Lanes, Rows, Vectors> tile;
        for (int at = 0; at < count; at += pack_size)
          tile.add({row_in(deltas_of(at), step.to + unit), pack_size, 1},
                   by_sample_ + at * stride_ + step.from + input, stride_,
                   std::min(pack_size, count - at));
        return tile;
      };
      for_each_tile<2>(whole, [&]<int Vectors>(int vector) {
        sums_from.template operator()<Vectors>(vector * Lanes)
            .each([&](int row, int column, auto sum) {
              float* to = rows + row * inputs + vector * Lanes + column;
              store_simd<Lanes>(to, adds ? sum + load_simd<Lanes>(to) : sum);
            });
      });
      if (const int first = whole * Lanes; first < inputs)
        sums_from.template operator()<1>(first).each([&](int row, int, auto sum) {
          float* to = rows + row * inputs + first;
          for (int lane = 0; lane < inputs - first; ++lane)
            to[lane] = adds ? to[lane] + sum[lane] : sum[lane];
        });
    });
    for (int unit = 0; unit < step.units; ++unit) {
      Simd<float, Lanes> sums{};
      for (int at = 0; at < count; at += pack_size)
        for (int s = 0; s < pack_size; s += Lanes)
          sums += load_simd<Lanes>(row_in(deltas_of(at), step.to + unit) + s);
      float& bias = gradient[step.biases() + unit];
      bias = sum_lanes<float, Lanes>(sums) + (adds ? bias : 0);
    }
  }

  const Pass& pass_;
  std::span<const Step> steps_;
  float* values_;    // of one pack
  float* deltas_;    // of each pack of the block
  float* by_sample_; // the values of the block, with a row for each sample
  std::ptrdiff_t stride_;
  std::array<std::int64_t, block_size> samples_{};
};

} // namespace

std::int64_t simd_workspace(int rows) {
  return std::int64_t{rows} * (pack_size + block_size) + block_size * sample_stride(rows);
}

void run_by_simd(const ExecutionSpace& space, const Pass& pass, const Matrix<float>& workspaces) {
  static const std::string label = "talus::network::fused_pass";
  const auto run = [&](int part) {
    const FlushSubnormals flush;
    with_lanes<float>([&]<int Lanes>() { SimdPass<Lanes>(pass, &workspaces(part, 0)).run(part); });
  };
  if (pass.parts == 1)
    run(0);
  else
    Kokkos::parallel_for(
        label, Kokkos::RangePolicy<ExecutionSpace>(space, 0, pass.parts).set_chunk_size(1), run);
}

} // namespace talus::network
