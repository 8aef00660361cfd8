#include "blas/back_end.hpp"

#include "core/kokkos/spans.hpp"

#include <dnnl.hpp>
#include <omp.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <map>
#include <string_view>

namespace talus::blas {
namespace {

using Description = dnnl::memory::desc;
using Type = dnnl::memory::data_type;

/// Rounds to the nearest bf16, and of two to the even one. A quiet NaN stays a NaN.
struct RoundRows {
  const float* from;
  std::int64_t stride;
  std::int64_t width;
  std::uint16_t* to;

  void operator()(std::int64_t begin, std::int64_t end) const {
    const RoundRows own = *this; // a local copy cannot alias the arrays
    for (std::int64_t row = begin; row < end; ++row)
      for (std::int64_t j = 0; j < own.width; ++j) {
        const auto bits = std::bit_cast<std::uint32_t>(own.from[row * own.stride + j]);
        own.to[row * own.width + j] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
      }
  }
};

/// A matrix as oneDNN is told of it.
struct Operand {
  void* data;
  std::array<std::int64_t, 4> shape; ///< rows and columns, and then their strides

  Description describe(Type type) const {
    return {{shape[0], shape[1]}, type, dnnl::memory::dims{shape[2], shape[3]}};
  }
};

Operand operand_of(const Factor& factor, void* data, std::size_t stride) {
  const std::int64_t rows = factor.stored.extent_int(0);
  const std::int64_t columns = factor.stored.extent_int(1);
  const auto step = static_cast<std::int64_t>(stride);
  return {data, factor.transposed ? std::array<std::int64_t, 4>{columns, rows, 1, step}
                                  : std::array<std::int64_t, 4>{rows, columns, step, 1}};
}

Operand as_stored(const Factor& factor) {
  return operand_of(factor, factor.stored.data(), factor.stored.stride(0));
}

Operand rounded(const ExecutionSpace& space, const Factor& factor,
                std::vector<std::uint16_t>& buffer) {
  static const std::string label = "talus::blas::round";
  const Part<float>& stored = factor.stored;
  buffer.resize(std::max(buffer.size(), stored.size()));
  const RoundRows body{stored.data(), static_cast<std::int64_t>(stored.stride(0)),
                       stored.extent_int(1), buffer.data()};
  if (omp_in_parallel() != 0)
    with_widest_registers([&](auto) { body(0, stored.extent_int(0)); });
  else
    for_each_span(label, space, stored.extent_int(0), {8, body.width}, body);
  return operand_of(factor, buffer.data(), stored.extent(1));
}

/// One thread's primitives, which take far longer to make than a small product does.
class Multiplier {
public:
  void multiply(const ExecutionSpace& space, const Factor& a, const Factor& b, const Part<float>& c,
                Rounding rounding) {
    const bool rounds = rounding == Rounding::bf16;
    const std::array operands{rounds ? rounded(space, a, buffers_[0]) : as_stored(a),
                              rounds ? rounded(space, b, buffers_[1]) : as_stored(b),
                              as_stored({c, false})};
    Plan& plan = plan_for(operands, rounds ? Type::bf16 : Type::f32);
    plan.arguments[DNNL_ARG_SRC].set_data_handle(operands[0].data);
    plan.arguments[DNNL_ARG_WEIGHTS].set_data_handle(operands[1].data);
    plan.arguments[DNNL_ARG_DST].set_data_handle(operands[2].data);
    plan.matmul.execute(stream_, plan.arguments);
    stream_.wait();
  }

private:
  using Shape = decltype(Operand::shape);
  using Key = std::tuple<Shape, Shape, Shape, Type, int>;
  struct Plan {
    dnnl::matmul matmul;
    std::unordered_map<int, dnnl::memory> arguments;
  };

  Plan& plan_for(const std::array<Operand, 3>& operands, Type type) {
    constexpr std::size_t most_plans = 256;
    const auto& [a, b, c] = operands;
    const Key key{a.shape, b.shape, c.shape, type, omp_in_parallel()};
    if (const auto found = plans_.find(key); found != plans_.end())
      return found->second;
    if (plans_.size() == most_plans)
      plans_.clear();
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user); // or threads might share one
    const Description source = a.describe(type);
    const Description weights = b.describe(type);
    const Description result = c.describe(Type::f32);
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::matmul::primitive_desc chosen(engine_, source, weights, result, attributes);
#else
    const dnnl::matmul::primitive_desc chosen({source, weights, result}, attributes, engine_);
#endif
    return plans_[key] = {dnnl::matmul(chosen),
                          {{DNNL_ARG_SRC, {source, engine_, a.data}},
                           {DNNL_ARG_WEIGHTS, {weights, engine_, b.data}},
                           {DNNL_ARG_DST, {result, engine_, c.data}},
                           {DNNL_ARG_SCRATCHPAD, {chosen.scratchpad_desc(), engine_}}}};
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::map<Key, Plan> plans_;
  std::array<std::vector<std::uint16_t>, 2> buffers_;
};

} // namespace

bool can_round(Rounding rounding) {
#ifdef __x86_64__
  constexpr auto needed = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  if (rounding == Rounding::bf16) // an instruction set has the bits of those that it includes
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & needed) == needed;
#endif
  return rounding == Rounding::none;
}

bool back_end_takes(Rounding rounding) {
  static const char* const choice = std::getenv("TALUS_GEMM");
  static const bool takes_all = choice != nullptr && std::string_view(choice) == "onednn";
  return rounding != Rounding::none || takes_all;
}

void multiply_by_back_end(const ExecutionSpace& space, const Factor& a, const Factor& b,
                          const Part<float>& c, Rounding rounding) {
  thread_local Multiplier multiplier;
  multiplier.multiply(space, a, b, c, rounding);
}

} // namespace talus::blas
