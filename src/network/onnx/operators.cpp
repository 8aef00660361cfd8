#include "network/onnx/operators.hpp"

#include <numeric>

namespace talus::network::onnx_import {
namespace {

constexpr int trained = 0; // in the place of a layer's number

Extents counting(std::int64_t first, std::int64_t count, std::int64_t step = 1) {
  Extents numbers(std::max<std::int64_t>(count, 0));
  for (std::int64_t n = 0; n < count; ++n)
    numbers[n] = first + n * step;
  return numbers;
}

// Operators that only move elements.

Tensor identity(const Call& call) {
  return call[0];
}

Tensor cast(const Call& call) {
  const Extents floating{1, 10, 11, 16}; // as ONNX numbers its types
  Tensor result = call[0];
  result.is_whole =
      call.has(1) ? call[1].is_whole : std::ranges::count(floating, call.integer("to", 1)) == 0;
  require(!result.is_whole || call[0].is_whole, "it rounds to whole numbers");
  return result;
}

Tensor constant(const Call& call) {
  require(call.attributes.size() == 1, "it has no numbers");
  return call.attributes.begin()->second;
}

Tensor shape_of(const Call& call) {
  const int rank = call[0].rank();
  const auto bound = [&](std::int64_t at) {
    return std::clamp<std::int64_t>(at < 0 ? at + rank : at, 0, rank);
  };
  std::vector<double> extents;
  for (auto at = bound(call.integer("start", 0)); at < bound(call.integer("end", rank)); ++at)
    extents.push_back(call[0].shape[at] == any_rows ? NAN : static_cast<double>(call[0].shape[at]));
  return Tensor::of({std::ssize(extents)}, extents, true);
}

Tensor reshape(const Call& call) {
  return reshaped_to(call[0], call[1].integers(), call.batch);
}

Tensor flatten(const Call& call) {
  require(call[0].rank() > 0 && call.integer("axis", 1) == 1, "it would mix rows");
  const std::int64_t first = call[0].shape[0];
  return reshaped_to(call[0], {first, -1}, call.batch);
}

Tensor squeeze(const Call& call) {
  Extents axes = call.list(1, "axes");
  std::ranges::transform(axes, axes.begin(), [&](std::int64_t at) { return call[0].axis(at); });
  Extents shape;
  for (int at = 0; const std::int64_t extent : call[0].shape) {
    const bool is_one = extent == 1 || (extent == any_rows && call.batch == 1);
    const bool is_named = std::ranges::count(axes, at++) > 0;
    require(is_one || !is_named, "it would mix rows");
    if (!is_named && (!is_one || !axes.empty()))
      shape.push_back(extent);
  }
  return reshaped(call[0], shape);
}

Tensor unsqueeze(const Call& call) {
  const Extents axes = call.list(1, "axes");
  require(axes.size() <= 8, "it has too many axes");
  Tensor result{Extents(call[0].rank() + axes.size(), -1)};
  for (const std::int64_t at : axes)
    result.shape[result.axis(at)] = 1;
  require(std::ranges::count(result.shape, -1) == call[0].rank(), "an axis is given twice");
  for (const std::int64_t extent : call[0].shape)
    *std::ranges::find(result.shape, -1) = extent;
  return reshaped(call[0], result.shape);
}

Tensor transpose(const Call& call) {
  return transposed(call[0],
                    call.list(1, "perm", counting(call[0].rank() - 1, call[0].rank(), -1)));
}

/// The axes of the `indices` take the place of `axis`.
Tensor gathered(const Tensor& from, std::int64_t axis, const Tensor& indices, const Extents& axes) {
  const Tensor result = selected(from, axis, indices.integers());
  Extents shape = result.shape;
  shape.insert(shape.erase(shape.begin() + from.axis(axis)), axes.begin(), axes.end());
  return reshaped(result, shape);
}

Tensor gather(const Call& call) {
  return gathered(call[0], call.integer("axis", 0), call[1], call[1].shape);
}

Tensor gather_nd(const Call& call) {
  const Extents& shape = call[1].shape;
  require(!shape.empty() && shape.back() == 1 && call.integer("batch_dims", 0) == 0,
          "it would mix rows");
  return gathered(call[0], 0, call[1], {shape.begin(), shape.end() - 1});
}

Tensor slice(const Call& call) {
  const Extents starts = call.list(1, "starts");
  const Extents ends = call.list(2, "ends");
  const Extents axes = call.list(3, "axes", counting(0, std::ssize(starts)));
  const Extents steps = call.list(4, "steps", Extents(starts.size(), 1));
  require(ends.size() == starts.size() && axes.size() == starts.size() &&
              steps.size() == starts.size(),
          "its bounds do not fit together");
  Tensor result = call[0];
  for (std::size_t n = 0; n < axes.size(); ++n) {
    const std::int64_t step = steps[n];
    const bool is_whole = starts[n] == 0 && step == 1 &&
                          (ends[n] == any_rows || ends[n] >= std::numeric_limits<int>::max());
    if (is_whole)
      continue;
    require(step != 0 && std::min({step, starts[n], ends[n]}) != any_rows, "it would mix rows");
    const std::int64_t extent = result.shape[result.axis_of_units(axes[n])];
    const std::int64_t back = step < 0 ? 1 : 0;
    const auto bound = [&](std::int64_t at) {
      return std::clamp(at < 0 ? at + extent : at, -back, extent - back);
    };
    const std::int64_t count = (bound(ends[n]) - bound(starts[n]) + step + 2 * back - 1) / step;
    result = selected(result, axes[n], counting(bound(starts[n]), count, step));
  }
  return result;
}

Tensor concat(const Call& call) {
  std::vector<Tensor> parts(call.inputs.size());
  for (std::size_t n = 0; n < parts.size(); ++n)
    parts[n] = call[n];
  return joined(call.graph, parts, call.integer("axis", 0));
}

std::vector<Tensor> split(const Call& call) {
  const std::int64_t axis = call.integer("axis", 0);
  const std::int64_t total = call[0].size();
  const Extents sizes =
      call.list(1, "split", Extents(call.outputs, (total + call.outputs - 1) / call.outputs));
  std::vector<Tensor> parts;
  for (std::int64_t first = 0; const std::int64_t size : sizes) {
    require(size > 0 && first < total, "it has no elements");
    parts.push_back(selected(call[0], axis, counting(first, std::min(size, total - first))));
    first += size;
  }
  return parts;
}

Tensor expanded(const Call& call, const Tensor& tensor, const Extents& wanted) {
  const Tensor result{broadcast(tensor.shape, wanted)};
  require(result.size() > 0 && result.size() <= most_elements, "it has too many elements");
  require(tensor.size() == 1 || tensor.size() == result.size(), "it would mix rows");
  return Tensor::of(result.shape, tensor.in(call.graph).spread(static_cast<int>(result.size())));
}

Tensor expand(const Call& call) {
  Extents wanted = call[1].integers();
  if (wanted.size() > 1 && wanted[0] == call.batch)
    wanted[0] = any_rows;
  return expanded(call, call[0], wanted);
}

Tensor constant_of_shape(const Call& call) {
  return expanded(call, Tensor::of({}, std::vector{call.number("value", 0)}), call[0].integers());
}

// Layers.

/// `weights` are inputs x units.
Tensor product(const Call& call, const Tensor& x, const Tensor& weights, double gain) {
  require(weights.rank() == 1 || weights.rank() == 2, "its weights must be a matrix");
  const std::int64_t inputs = x.shape[x.axis_of_units(-1)];
  require(weights.shape[0] == inputs && weights.size() > 0, "the shapes do not fit");
  const std::int64_t units = weights.size() / inputs;
  std::vector<float> parameters(std::ssize(weights.known()) + units);
  for (std::int64_t at = 0; at < weights.size(); ++at)
    parameters[at % units * inputs + at / units] = static_cast<float>(gain * weights.known()[at]);
  Extents shape = x.shape;
  shape.back() = units;
  shape.resize(shape.size() + weights.rank() - 2);
  return Tensor::of(
      shape, x.in(call.graph).dense(static_cast<int>(units), std::move(parameters), trained));
}

Tensor matmul(const Call& call) {
  return product(call, call[0], call[1], 1);
}

Tensor gemm(const Call& call) {
  const auto factor = [&](std::size_t input, const char* flag) {
    return transposed(call[input], call.integer(flag, 0) != 0 ? Extents{1, 0} : Extents{0, 1});
  };
  Tensor sums = product(call, factor(0, "transA"), factor(1, "transB"), call.number("alpha", 1));
  if (!call.has(2))
    return sums;
  const Tensor beta = Tensor::of({}, std::vector{call.number("beta", 1)});
  return applied(call.graph, Operation::add, sums,
                 applied(call.graph, Operation::multiply, call[2], beta));
}

Tensor layer_normalization(const Call& call) {
  call[0].axis_of_units(call.integer("axis", -1));
  const Value x = call[0].in(call.graph);
  const float share = 1 / static_cast<float>(x.width());
  const Value centred = x - x.sum(share);
  const Value variance = (centred * centred).sum(share) + call.number("epsilon", 1e-5);
  Tensor result = Tensor::of(call[0].shape, centred / variance.apply(Operation::sqrt));
  for (const auto& [input, operation] : {std::pair(1, Operation::multiply), {2, Operation::add}})
    if (call.has(input))
      result = applied(call.graph, operation, result,
                       Tensor::of(call[input].shape, call[input].in(call.graph, trained)));
  return result;
}

Tensor batch_normalization(const Call& call) {
  require(call.integer("training_mode", 0) == 0 && call.outputs == 1,
          "it mixes rows while it trains; call eval() before the export");
  call[0].axis_of_units(1);
  for (std::size_t input = 1; input <= 4; ++input)
    require(call[input].size() == call[0].size(), "the shapes do not fit");
  std::vector<float> gains(call[0].size());
  for (std::size_t unit = 0; unit < gains.size(); ++unit)
    gains[unit] = static_cast<float>(
        call[1].known()[unit] / std::sqrt(call[4].known()[unit] + call.number("epsilon", 1e-5)));
  const Value centred = call[0].in(call.graph) - call[3].in(call.graph);
  return Tensor::of(call[0].shape, centred * centred.constant(gains) + call[2].in(call.graph));
}

Tensor dropout(const Call& call) {
  require(!call.has(2) || call[2].integers() == Extents{0},
          "it is random while it trains; call eval() before the export");
  return call[0];
}

template <bool Mean>
Tensor reduce(const Call& call) {
  const Extents axes = call.list(1, "axes", counting(0, call[0].rank()));
  require(axes.size() == 1, "it would mix rows");
  Extents shape = call[0].shape;
  const int axis = call[0].axis_of_units(axes[0]);
  shape[axis] = 1;
  if (call.integer("keepdims", 1) == 0)
    shape.erase(shape.begin() + axis);
  return Tensor::of(shape,
                    call[0].in(call.graph).sum(Mean ? 1 / static_cast<float>(call[0].size()) : 1));
}

Tensor reduce_l2(const Call& call) {
  Call squares = call;
  squares.inputs.at(0) = applied(call.graph, Operation::multiply, call[0], call[0]);
  const Tensor sum = reduce<false>(squares);
  return Tensor::of(sum.shape, sum.value.apply(Operation::sqrt));
}

/// Less the largest unit, so that no exponential overflows.
Value shifted_down(Value x, const Call& call) {
  call[0].axis_of_units(call.integer("axis", -1));
  Value top = x;
  while (top.width() > 1) {
    const int half = (top.width() + 1) / 2;
    const Value first = top.slice(0, half);
    top = maximum(first, top.slice(top.width() - half, half));
  }
  return x - top;
}

Value softmax(Value x, const Call& call) {
  const Value shares = shifted_down(x, call).apply(Operation::exp);
  return shares / shares.sum();
}

Value log_softmax(Value x, const Call& call) {
  const Value shifted = shifted_down(x, call);
  return shifted - shifted.apply(Operation::exp).sum().apply(Operation::log);
}

// Element by element.

template <Operation Kind>
Tensor arithmetic(const Call& call) {
  Tensor result = call[0];
  for (std::size_t n = 1; n < call.inputs.size(); ++n)
    result = applied(call.graph, Kind, result, call[n]);
  return result;
}

Tensor clip(const Call& call) {
  Tensor result = call[0];
  if (const auto low = call.setting(1, "min"))
    result = applied(call.graph, Operation::maximum, result, *low);
  if (const auto high = call.setting(2, "max"))
    result = applied(call.graph, Operation::minimum, result, *high);
  return result;
}

/// Truth is 1, and falsehood 0.
template <bool Swaps, bool Negates>
Tensor compare(const Call& call) {
  const Tensor gap =
      applied(call.graph, Operation::subtract, call[Swaps ? 1 : 0], call[Swaps ? 0 : 1]);
  const Value is_above = gate(gap.in(call.graph), 1);
  return Tensor::of(gap.shape, Negates ? 1 - is_above : is_above);
}

Tensor where(const Call& call) {
  const auto apply = [&](Operation operation, const Tensor& a, const Tensor& b) {
    return applied(call.graph, operation, a, b);
  };
  const Tensor otherwise = apply(Operation::subtract, Tensor::of({}, std::vector{1.0}), call[0]);
  const Tensor first = apply(Operation::gate, call[0], call[1]);
  return apply(Operation::add, first, apply(Operation::gate, otherwise, call[2]));
}

Tensor prelu(const Call& call) {
  const Value x = call[0].in(call.graph);
  const Tensor below =
      applied(call.graph, Operation::multiply, call[1], Tensor::of(call[0].shape, minimum(x, 0)));
  return Tensor::of(below.shape, x.activate(Activation::relu) + below.value);
}

Tensor power(const Call& call) {
  constexpr double most_factors = 16;
  const Extents shape = broadcast(call[0].shape, call[1].shape);
  const Value base = call[0].in(call.graph);
  const double exponent = call[1].is_known() && call[1].size() == 1 ? call[1].known()[0] : NAN;
  if (exponent == std::floor(exponent) && exponent != 0 && std::abs(exponent) <= most_factors) {
    Value result = base;
    for (int factors = 1; factors < std::abs(exponent); ++factors)
      result = result * base;
    return Tensor::of(shape, exponent < 0 ? 1 / result : result);
  }
  if (exponent == 0.5)
    return Tensor::of(shape, base.apply(Operation::sqrt));
  const Tensor logarithm = applied(call.graph, Operation::multiply, call[1],
                                   Tensor::of(call[0].shape, base.apply(Operation::log)));
  return Tensor::of(shape, logarithm.value.apply(Operation::exp));
}

template <Activation Kind>
Value activated(Value x, const Call& /*call*/) {
  return x.activate(Kind);
}

template <Operation Kind>
Value function_of(Value x, const Call& /*call*/) {
  return x.apply(Kind);
}

Value magnitude(Value x) {
  return maximum(x, 0 - x);
}

Value elu(Value x, double alpha, double inner = 1) {
  return x.activate(Activation::relu) + alpha * ((minimum(x, 0) / inner).apply(Operation::exp) - 1);
}

Value hard_sigmoid(Value x, double alpha, double beta) {
  return minimum(maximum(x * alpha + beta, 0), 1);
}

Value gelu(Value x, const Call& call) {
  if (!call.words.contains("approximate") || call.words.at("approximate") != "tanh")
    return x.activate(Activation::gelu);
  return x * (x * (x * x * 0.0713548163 + 1.59576912)).activate(Activation::sigmoid);
}

/// Those with one operand, whose shape stays.
const std::map<std::string, Value (*)(Value, const Call&)>& functions() {
  using C = const Call&;
  static const std::map<std::string, Value (*)(Value, C)> all{
      {"Abs", [](Value x, C) { return magnitude(x); }},
      {"Celu", [](Value x, C c) { return elu(x, c.number("alpha", 1), c.number("alpha", 1)); }},
      {"Elu", [](Value x, C c) { return elu(x, c.number("alpha", 1)); }},
      {"Erf", function_of<Operation::erf>},
      {"Exp", function_of<Operation::exp>},
      {"Gelu", gelu},
      {"HardSigmoid",
       [](Value x, C c) { return hard_sigmoid(x, c.number("alpha", 0.2), c.number("beta", 0.5)); }},
      {"HardSwish", [](Value x, C) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }},
      {"LeakyRelu",
       [](Value x, C c) {
         return x.activate(Activation::relu) + minimum(x, 0) * c.number("alpha", 0.01);
       }},
      {"Log", function_of<Operation::log>},
      {"LogSoftmax", log_softmax},
      {"Mish",
       [](Value x, C) { return x * x.activate(Activation::softplus).activate(Activation::tanh); }},
      {"Neg", [](Value x, C) { return x * -1; }},
      {"Reciprocal", [](Value x, C) { return 1 / x; }},
      {"Relu", activated<Activation::relu>},
      {"Selu",
       [](Value x, C c) {
         return elu(x, c.number("alpha", 1.67326319)) * c.number("gamma", 1.05070102);
       }},
      {"Sigmoid", activated<Activation::sigmoid>},
      {"Sign", [](Value x, C) { return gate(x, 1) - gate(0 - x, 1); }},
      {"Softmax", softmax},
      {"Softplus", activated<Activation::softplus>},
      {"Softsign", [](Value x, C) { return x / (1 + magnitude(x)); }},
      {"Sqrt", function_of<Operation::sqrt>},
      {"Tanh", activated<Activation::tanh>}};
  return all;
}

/// The others with one output.
const std::map<std::string, Tensor (*)(const Call&)>& operators() {
  static const std::map<std::string, Tensor (*)(const Call&)> all{
      {"Add", arithmetic<Operation::add>},
      {"BatchNormalization", batch_normalization},
      {"Cast", cast},
      {"CastLike", cast},
      {"Clip", clip},
      {"Concat", concat},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Div", arithmetic<Operation::divide>},
      {"Dropout", dropout},
      {"Expand", expand},
      {"Flatten", flatten},
      {"Gather", gather},
      {"GatherND", gather_nd},
      {"Gemm", gemm},
      {"Greater", compare<false, false>},
      {"GreaterOrEqual", compare<true, true>},
      {"Identity", identity},
      {"LayerNormalization", layer_normalization},
      {"Less", compare<true, false>},
      {"LessOrEqual", compare<false, true>},
      {"MatMul", matmul},
      {"Max", arithmetic<Operation::maximum>},
      {"Min", arithmetic<Operation::minimum>},
      {"Mul", arithmetic<Operation::multiply>},
      {"PRelu", prelu},
      {"Pow", power},
      {"ReduceL2", reduce_l2},
      {"ReduceMean", reduce<true>},
      {"ReduceSum", reduce<false>},
      {"Reshape", reshape},
      {"Shape", shape_of},
      {"Slice", slice},
      {"Squeeze", squeeze},
      {"Sub", arithmetic<Operation::subtract>},
      {"Sum", arithmetic<Operation::add>},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
      {"Where", where}};
  return all;
}

} // namespace

const Tensor& Call::operator[](std::size_t input) const {
  require(has(input), "an operand is missing");
  return *inputs[input]; // NOLINT(bugprone-unchecked-optional-access)
}

double Call::number(const std::string& name, double usual) const {
  const auto found = attributes.find(name);
  return found == attributes.end() || found->second.size() != 1 ? usual : found->second.known()[0];
}

std::int64_t Call::integer(const std::string& name, std::int64_t usual) const {
  const Extents numbers = list(inputs.size(), name);
  return numbers.size() == 1 ? numbers[0] : usual;
}

std::optional<Tensor> Call::setting(std::size_t input, const std::string& name) const {
  if (has(input))
    return inputs[input];
  return attributes.contains(name) ? std::optional(attributes.at(name)) : std::nullopt;
}

Extents Call::list(std::size_t input, const std::string& name, Extents usual) const {
  const std::optional<Tensor> given = setting(input, name);
  return given ? given->integers() : std::move(usual);
}

bool knows_operator(const std::string& name) {
  return name == "Split" || functions().contains(name) || operators().contains(name);
}

std::vector<Tensor> apply_operator(const std::string& name, const Call& call) {
  if (name == "Split")
    return split(call);
  if (functions().contains(name))
    return {Tensor::of(call[0].shape, functions().at(name)(call[0].in(call.graph), call))};
  return {operators().at(name)(call)};
}

} // namespace talus::network::onnx_import
