#pragma once

#include "core/kokkos/allocate.hpp"
#include "network/inference/image.hpp"

namespace talus::network {

/// Evaluates a network in the host's memory, on the calling thread, whatever the backend. It needs
/// no Kokkos runtime, and any number of threads may call it at once.
class HostNetwork {
public:
  explicit HostNetwork(const Definition& definition) {
    const Image image(definition);
    block_ = image.bytes(definition);
    evaluator_ = image.evaluator_at(block_.data());
  }
  HostNetwork(const HostNetwork&) = delete;
  HostNetwork& operator=(const HostNetwork&) = delete;

  int inputs() const { return evaluator_.inputs; }
  int outputs() const { return evaluator_.outputs; }

  /// Sets `y(cell, k)` from `x(cell, i)`.
  template <class Inputs, class Outputs>
  void predict(std::int64_t cells, const Inputs& x, const Outputs& y) const {
    constexpr int least_for_pack = pack_size / 2;
    std::int64_t done = 0;
    if constexpr (host_backend)
      for (; cells - done >= least_for_pack; done += pack_size)
        evaluator_.pack(detail::Alone(), done,
                        static_cast<int>(std::min<std::int64_t>(pack_size, cells - done)), x, y,
                        workspace(evaluator_.pack_floats()));
    for (; done < cells; ++done) {
      const Row<Outputs> outputs{y, done};
      evaluator_.cell(detail::Alone(), Row<Inputs>{x, done}, outputs,
                      workspace(evaluator_.cells.input_row));
    }
  }

  /// Calls `visit(k, value, derivative)` for each output of a `cell`, along `direction(i)`.
  template <class Inputs, class Direction, class Visit>
  void differentiate(std::int64_t cell, const Inputs& x, const Direction& direction,
                     const Visit& visit) const {
    evaluator_.differentiate(Row<Inputs>{x, cell}, direction, visit,
                             workspace(evaluator_.tangents.input_row));
  }

  /// Calls `visit(k, i, value, derivative)` for each output and each input.
  template <class Inputs, class Visit>
  void jacobian(std::int64_t cell, const Inputs& x, const Visit& visit) const {
    for (int i = 0; i < inputs(); ++i)
      differentiate(
          cell, x, [&](int j) { return j == i ? 1.0 : 0.0; },
          [&](int k, double value, double derivative) { visit(k, i, value, derivative); });
  }

  template <class Inputs>
  bool covers(std::int64_t cell, const Inputs& x) const {
    return evaluator_.covers(Row<Inputs>{x, cell});
  }

private:
  template <class Table>
  struct Row {
    const Table& table;
    std::int64_t cell;

    constexpr decltype(auto) operator[](int column) const { return table(cell, column); }
  };

  /// This thread's, at the start of a cache line.
  static float* workspace(std::size_t floats) {
    struct alignas(64) Line {
      float values[line_floats];
    };
    thread_local std::vector<Line> lines;
    lines.resize(std::max(lines.size(), floats / line_floats + 1));
    return reinterpret_cast<float*>(lines.data());
  }

  std::vector<std::byte> block_;
  detail::Evaluator evaluator_{};
};

} // namespace talus::network
