#include "network/layerwise/elementwise.hpp"

#include "core/kokkos/rows.hpp"

namespace talus::network {
namespace {

struct Combination {
  Operation operation;
  OperandColumns a;
  OperandColumns b;
  Matrix<float> own; ///< the results, or their deltas

  /// A concatenation is a copy of each operand to its own units.
  KOKKOS_FUNCTION bool joins() const { return operation == Operation::concatenate; }

  KOKKOS_FORCEINLINE_FUNCTION detail::Partials at(Operation kind, std::int64_t row,
                                                  int unit) const {
    return detail::combine(kind, a.values[row * a.stride + (a.width == 1 ? 0 : unit)],
                           b.values[row * b.stride + (b.width == 1 ? 0 : unit)]);
  }

  /// The commonest operations get loops of their own, which vectorise.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void with_operation(const Body& body) const {
    if (operation == Operation::add)
      body(Operation::add);
    else if (operation == Operation::multiply)
      body(Operation::multiply);
    else if (operation == Operation::copy)
      body(Operation::copy);
    else
      body(operation);
  }
};

struct CombineRow : Combination {
  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    float* __restrict to = &own(row, 0);
    const int units = own.extent_int(1);
    for (int unit = part.first; unit < units && joins(); unit += Part::step)
      to[unit] = unit < a.width ? a.values[row * a.stride + unit]
                                : b.values[row * b.stride + unit - a.width];
    if (!joins())
      with_operation([&](Operation kind) {
        for (int unit = part.first; unit < units; unit += Part::step)
          to[unit] = at(kind, row, unit).value;
      });
  }
};

/// Each element of an operand has one lane, even if both operands are the same.
struct CombineRowBack : Combination {
  template <bool Second, class Part>
  KOKKOS_FUNCTION void add_to(const OperandColumns& operand, std::int64_t row, Part part) const {
    if (operand.deltas == nullptr)
      return;
    float* __restrict to = operand.deltas + row * operand.stride;
    const float* deltas = &own(row, 0);
    const int units = own.extent_int(1);
    const auto term = [&](Operation kind, int unit) {
      const detail::Partials partials = at(kind, row, unit);
      return deltas[unit] * (Second ? partials.by_b : partials.by_a);
    };
    if (joins())
      for (int j = part.first; j < operand.width; j += Part::step)
        to[j] += deltas[Second ? a.width + j : j];
    else if (operand.width == units)
      with_operation([&](Operation kind) {
        for (int unit = part.first; unit < units; unit += Part::step)
          to[unit] += term(kind, unit);
      });
    else
      for (int unit = 0; unit < units && part.first == 0; ++unit)
        to[0] += term(operation, unit);
  }

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    add_to<false>(a, row, part);
    add_to<true>(b, row, part);
  }
};

} // namespace

void combine_rows(const Backend& backend, Operation operation, OperandColumns a, OperandColumns b,
                  const Matrix<float>& results) {
  static const std::string label = "talus::network::combine";
  for_each_row(label, backend.space, backend.teams, results.extent_int(0),
               {8, results.extent_int(1)}, CombineRow{{operation, a, b, results}});
}

void combine_back(const Backend& backend, Operation operation, OperandColumns a, OperandColumns b,
                  const Matrix<float>& deltas) {
  static const std::string label = "talus::network::combine_back";
  for_each_row(label, backend.space, backend.teams, deltas.extent_int(0), {8, deltas.extent_int(1)},
               CombineRowBack{{operation, a, b, deltas}});
}

} // namespace talus::network
