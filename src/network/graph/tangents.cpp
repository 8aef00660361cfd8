#include "network/graph/tangents.hpp"

#include "network/graph/value.hpp"

#include <map>
#include <optional>

namespace talus::network {
namespace {

/// Nothing stands for zeros, which need no nodes.
using Rate = std::optional<Value>;

Rate operator+(Rate a, Rate b) {
  if (a && b)
    return *a + *b;
  return a ? a : b;
}

template <class Function>
Rate mapped(Rate rate, Function function) {
  return rate ? Rate(function(*rate)) : rate;
}

Rate operator-(Rate a, Rate b) {
  return a && b ? Rate(*a - *b) : a + mapped(b, [](Value rate) { return 0 - rate; });
}

Value or_zeros(Rate rate, Value like) {
  return rate ? *rate : like.constant(std::vector<float>(like.width()));
}

/// Of an operation that has given `z` from `a` and `b`.
Rate rate_of(const Node& node, Value a, Value b, Value z, Rate da, Rate db) {
  const auto times = [](Rate rate, Value factor) {
    return mapped(rate, [&](Value own) { return own * factor; });
  };
  const auto over = [](Rate rate, Value divisor) {
    return mapped(rate, [&](Value own) { return own / divisor; });
  };
  const auto where = [](Value condition, Rate rate) {
    return mapped(rate, [&](Value own) { return gate(condition, own); });
  };
  switch (node.operation) {
  case Operation::dense:
  case Operation::copy:
    return mapped(node.is_constant() ? Rate() : da, [&](Value rate) {
      Node linear = node;
      linear.source = linear.other = rate.index;
      linear.has_biases = false;
      linear.constants.resize(node.layer == Node::fixed ? node.weights() : 0);
      return rate.append(linear);
    });
  case Operation::exp:
    return times(da, z);
  case Operation::log:
    return over(da, a);
  case Operation::sqrt:
    return over(da, z + z);
  case Operation::erf:
    return times(da, 1.12837917 * (0 - a * a).apply(Operation::exp));
  case Operation::concatenate:
    return da || db ? Rate(concatenate(or_zeros(da, a), or_zeros(db, b))) : Rate();
  case Operation::add:
    return da + db;
  case Operation::subtract:
    return da - db;
  case Operation::multiply:
    return times(da, b) + times(db, a);
  case Operation::divide:
    return over(da - times(db, z), b);
  case Operation::maximum:
    return da - where(b - a, da - db);
  case Operation::minimum:
    return da - where(a - b, da - db);
  case Operation::gate:
    return where(a, db);
  }
  return std::nullopt;
}

/// Of an activation that has given `y` from `z`.
Value slope_of(Activation kind, Value z, Value y) {
  switch (kind) {
  case Activation::relu:
    return gate(y, 1);
  case Activation::tanh:
    return 1 - y * y;
  case Activation::gelu: {
    const Value below = 0.5 + 0.5 * (z * 0.70710678).apply(Operation::erf);
    return below + z * (z * z * -0.5).apply(Operation::exp) * 0.39894228;
  }
  case Activation::silu: {
    const Value share = z.activate(Activation::sigmoid);
    return share + y * (1 - share);
  }
  case Activation::softplus:
    return z.activate(Activation::sigmoid);
  case Activation::sigmoid:
    return y * (1 - y);
  case Activation::identity:
    break;
  }
  return z.constant({1});
}

/// A value, and its derivative along each direction.
struct Dual {
  Value value;
  std::vector<Rate> rates;
};

/// Adds the nodes of `graph` to that of the `input`, and returns the output.
Dual differentiate(const Graph& graph, const Dual& input) {
  std::vector<Dual> duals{input};
  for (Node node : graph.nodes) {
    const Dual a = duals[node.source];
    const Dual b = duals[node.other];
    const Activation kind = std::exchange(node.activation, Activation::identity);
    node.source = a.value.index;
    node.other = b.value.index;
    const Value z = a.value.append(node);
    Dual result{z, {}};
    for (std::size_t d = 0; d < a.rates.size(); ++d)
      result.rates.push_back(mapped(rate_of(node, a.value, b.value, z, a.rates[d], b.rates[d]),
                                    [&](Value rate) { return rate.spread(node.units); }));
    if (kind != Activation::identity) {
      result.value = z.activate(kind);
      const Value slope = slope_of(kind, z, result.value);
      for (Rate& rate : result.rates)
        rate = mapped(rate, [&](Value own) { return own * slope; });
    }
    duals.push_back(result);
  }
  return duals.back();
}

} // namespace

Graph with_direction(const Graph& graph) {
  Graph result{graph.inputs};
  const Dual input{{&result}, std::vector<Rate>(1, Value{&result, direction_value})};
  const auto [output, rates] = differentiate(graph, input);
  return pruned(result, concatenate(output, or_zeros(rates[0], output)).index);
}

Graph with_derivatives(const Graph& graph, const std::vector<Derivative>& derivatives) {
  if (derivatives.empty())
    return graph;
  Graph result{graph.inputs};
  Dual input{{&result}, {}};
  std::map<int, std::size_t> direction_of; // each input
  for (const Derivative& derivative : derivatives) {
    if (!direction_of.emplace(derivative.input, direction_of.size()).second)
      continue;
    std::vector<float> unit(graph.inputs);
    unit[derivative.input] = 1;
    input.rates.emplace_back(input.value.constant(unit));
  }
  const auto [output, rates] = differentiate(graph, input);
  Value all = output;
  for (const auto& [k, i] : derivatives)
    all = concatenate(all, or_zeros(rates[direction_of[i]], output).slice(k, 1));
  return pruned(result, all.index);
}

} // namespace talus::network
