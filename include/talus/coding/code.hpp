#pragma once

#include <talus/core/names.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace talus::coding {

/// How n workers share the data, of which any s may be slow.
enum class Scheme : std::uint8_t {
  naive,      ///< a partition each; needs every reply
  ignore,     ///< a partition each; takes the first n - s replies, rescaled, and is inexact
  cyclic,     ///< s + 1 consecutive partitions each; any n - s replies will do
  fractional, ///< s + 1 classes that each hold all the data; any cover of it will do
  /// Partitions of a worker's own, which are always needed, and then a coded part.
  partial_cyclic,
  partial_fractional,
};
inline constexpr std::array scheme_names{"naive",      "ignore",         "cyclic",
                                         "fractional", "partial-cyclic", "partial-fractional"};

struct CodeOptions {
  /// By default fractional if `stragglers` is above 0, and otherwise naive.
  std::optional<Scheme> scheme = std::nullopt;
  /// s: 1 by default. Naive tolerates none, whatever is given.
  std::optional<int> stragglers = std::nullopt;
  /// P: the partitions of a worker in the partial schemes, which suit stragglers that are up to
  /// P / (P - s - 1) times slower. 0 takes 2 (s + 1).
  int partitions = 0;
  /// Whether the cyclic schemes use the paper's random code, which is far worse conditioned.
  bool random = false;
  std::uint64_t seed = 1; ///< of the random code
  /// If there are more workers than this, they form a tree of groups of at most this size. Each
  /// group has its own code, for s stragglers of its own. 0 is no limit.
  int group_size = 0;
};

/// Says which sums of partial gradients each worker sends, and how to combine those that arrive.
/// Workers and partitions count from 0. Nothing here communicates.
class Code {
public:
  struct Term {
    int partition = 0;
    double weight = 1;
  };

  /// The error of a decoded gradient stays within this share of the partial gradients' summed
  /// norms.
  static constexpr double tolerance = 1e-9;

  /// Throws an OptionError for a code that cannot keep the `tolerance`, naming one that can.
  Code(int workers, const CodeOptions& options);

  Scheme scheme() const;
  int workers() const;
  int stragglers() const;
  /// How many equal parts the data is cut into.
  int partitions() const;
  /// How many messages a worker sends, one after the other: 2 in the partial schemes, else 1.
  int messages() const;

  /// A message is the weighted sum of these partitions' gradients. In a tree, a worker that leads a
  /// group has none, and passes on that group's sum.
  const std::vector<Term>& terms(int worker, int message) const;

  /// `arrived[worker]` counts that worker's messages. Element `message * workers() + worker` of the
  /// result weighs a message, and is 0 if it has not arrived. Nothing if more are needed.
  std::optional<std::vector<double>> decode(const std::vector<int>& arrived) const;

private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

} // namespace talus::coding
