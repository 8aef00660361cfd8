#include "network/onnx/tensor.hpp"

#include <talus/core/error.hpp>

#include <numeric>

namespace talus::network::onnx_import {
namespace {

constexpr const char* mixes_rows = "it would mix rows, or give a row more than one axis";

std::int64_t elements_in(const Extents& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape)
    require(extent == any_rows || (extent >= 0 && !__builtin_mul_overflow(count, extent, &count)),
            "a shape is impossible");
  return count;
}

bool is_vector(const Extents& shape) {
  return std::ranges::count_if(shape, [](std::int64_t n) { return n != 1 && n != any_rows; }) <= 1;
}

/// Whether a row's elements are not side by side.
bool has_rows_last(const Extents& shape) {
  const auto rows = std::ranges::find(shape, any_rows);
  return rows != shape.end() && elements_in({shape.begin(), rows}) > 1;
}

double folded(Operation operation, double a, double b, bool is_whole) {
  switch (operation) {
  case Operation::add:
    return a + b;
  case Operation::subtract:
    return a - b;
  case Operation::multiply:
    return a * b;
  case Operation::divide:
    return is_whole ? std::trunc(a / b) : a / b;
  default:
    return detail::combine(operation, static_cast<float>(a), static_cast<float>(b)).value;
  }
}

} // namespace

void require(bool holds, const char* cause) {
  if (!holds)
    throw Error(cause);
}

Tensor Tensor::of(Extents shape, std::vector<double> numbers, bool is_whole) {
  require(std::ranges::count(shape, any_rows) == 0 && elements_in(shape) == std::ssize(numbers),
          "the numbers of a tensor do not fit its shape");
  return {std::move(shape), std::make_shared<std::vector<double>>(std::move(numbers)), is_whole};
}

Tensor Tensor::of(Extents shape, Value value) {
  require(is_vector(shape) && std::ranges::count(shape, any_rows) <= 1, mixes_rows);
  require(elements_in(shape) == value.width(), "the shapes do not fit");
  return {std::move(shape), nullptr, false, value};
}

std::int64_t Tensor::size() const {
  return elements_in(shape);
}

int Tensor::axis(std::int64_t number) const {
  require(number >= -rank() && number < rank(), "there is no such axis");
  return static_cast<int>(number < 0 ? number + rank() : number);
}

int Tensor::axis_of_units(std::int64_t number) const {
  require(shape[axis(number)] == size(), mixes_rows);
  return axis(number);
}

const std::vector<double>& Tensor::known() const {
  require(is_known(), "an operand must be a constant");
  return *numbers;
}

Extents Tensor::integers() const {
  constexpr double largest = 0x1p61; // which stands for "up to the end"
  Extents result;
  std::ranges::transform(known(), std::back_inserter(result), [&](double x) {
    return std::isnan(x) ? any_rows : static_cast<std::int64_t>(std::clamp(x, -largest, largest));
  });
  return result;
}

Value Tensor::in(Graph& graph, int layer) const {
  if (!is_known())
    return value;
  require(is_vector(shape) && size() > 0 && size() <= most_elements, mixes_rows);
  return Value{&graph}.constant({numbers->begin(), numbers->end()}, layer);
}

Extents broadcast(const Extents& a, const Extents& b) {
  Extents result = a.size() >= b.size() ? a : b;
  const Extents& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t at = result.size() - shorter.size(); const std::int64_t extent : shorter) {
    require(extent == 1 || result[at] == 1 || extent == result[at], mixes_rows);
    result[at] = extent == 1 ? result[at] : extent;
    ++at;
  }
  return result;
}

Tensor reshaped(Tensor tensor, Extents shape) {
  if (!tensor.is_known()) {
    require(has_rows_last(tensor.shape) == has_rows_last(shape), mixes_rows);
    return Tensor::of(std::move(shape), tensor.value);
  }
  require(std::ranges::count(shape, any_rows) == 0 && elements_in(shape) == tensor.size(),
          "the shapes do not fit");
  tensor.shape = std::move(shape);
  return tensor;
}

Tensor reshaped_to(const Tensor& tensor, Extents wanted, std::int64_t batch) {
  for (std::size_t at = 0; at < std::min(wanted.size(), tensor.shape.size()); ++at)
    wanted[at] = wanted[at] == 0 ? tensor.shape[at] : wanted[at];
  const auto has_rows = [](const Extents& shape) {
    return std::ranges::count(shape, any_rows) > 0;
  };
  const auto open = std::ranges::find(wanted, -1);
  if (has_rows(tensor.shape) && !has_rows(wanted) && !wanted.empty()) {
    if (batch > 0 && wanted[0] == batch)
      wanted[0] = any_rows;
    else if (open != wanted.end() && (batch != 1 || wanted.size() > 1 || tensor.size() == 1))
      *open = any_rows;
  }
  require(has_rows(tensor.shape) == has_rows(wanted) || batch == 1, mixes_rows);
  if (open != wanted.end() && *open == -1) {
    *open = 1;
    *open = tensor.size() / std::max<std::int64_t>(1, elements_in(wanted));
  }
  return reshaped(tensor, std::move(wanted));
}

Tensor transposed(Tensor tensor, const Extents& order) {
  Extents axes(tensor.rank());
  std::iota(axes.begin(), axes.end(), 0);
  require(std::ranges::is_permutation(order, axes), "there is no such axis");
  const Extents before = tensor.shape;
  std::ranges::transform(order, tensor.shape.begin(), [&](std::int64_t at) { return before[at]; });
  if (is_vector(before) || order == axes)
    return tensor;
  require(tensor.rank() == 2, mixes_rows);
  std::vector<double> numbers(tensor.size());
  for (std::int64_t at = 0; at < tensor.size(); ++at)
    numbers[at] = tensor.known()[at % before[0] * before[1] + at / before[0]];
  return Tensor::of(tensor.shape, std::move(numbers));
}

Tensor selected(const Tensor& tensor, std::int64_t axis, Extents places) {
  Extents shape = tensor.shape;
  shape[tensor.axis_of_units(axis)] = std::ssize(places);
  require(std::ssize(places) <= most_elements, "it takes too many elements");
  for (std::int64_t& place : places) {
    require(place >= -tensor.size() && place < tensor.size(), "there is no such element");
    place += place < 0 ? tensor.size() : 0;
  }
  if (tensor.is_known()) {
    std::vector<double> numbers(places.size());
    std::ranges::transform(places, numbers.begin(), [&](auto at) { return tensor.known()[at]; });
    return Tensor::of(shape, std::move(numbers), tensor.is_whole);
  }
  std::vector<Tensor> runs;
  for (std::size_t begin = 0, end = 1; begin < places.size(); begin = end++) {
    while (end < places.size() && places[end] == places[end - 1] + 1)
      ++end;
    const auto count = static_cast<int>(end - begin);
    runs.push_back(Tensor::of({count}, tensor.value.slice(static_cast<int>(places[begin]), count)));
  }
  return Tensor::of(shape, joined(*tensor.value.graph, runs, 0).value);
}

Tensor joined(Graph& graph, const std::vector<Tensor>& parts, std::int64_t axis) {
  require(!parts.empty(), "it has no elements");
  Extents shape = parts[0].shape;
  std::int64_t total = 0;
  for (const Tensor& part : parts) {
    require(part.rank() == parts[0].rank(), "the shapes do not fit");
    Extents others = part.shape;
    total += std::exchange(others[part.axis_of_units(axis)], 1);
    shape[part.axis(axis)] = 1;
    shape = broadcast(shape, others);
  }
  require(total <= most_elements, "it has too many elements");
  shape[parts[0].axis(axis)] = total;
  if (std::ranges::all_of(parts, [](const Tensor& part) { return part.is_known(); })) {
    std::vector<double> numbers;
    for (const Tensor& part : parts)
      std::ranges::copy(part.known(), std::back_inserter(numbers));
    return Tensor::of(shape, std::move(numbers), parts[0].is_whole);
  }
  std::vector<Value> values(parts.size());
  std::ranges::transform(parts, values.begin(), [&](const Tensor& part) { return part.in(graph); });
  for (std::size_t step = 1; step < values.size(); step *= 2) // in pairs, which copy least
    for (std::size_t at = 0; at + step < values.size(); at += 2 * step)
      values[at] = concatenate(values[at], values[at + step]);
  return Tensor::of(shape, values[0]);
}

Tensor applied(Graph& graph, Operation operation, const Tensor& a, const Tensor& b) {
  const Extents shape = broadcast(a.shape, b.shape);
  if (!a.is_known() || !b.is_known()) {
    const Value first = a.in(graph);
    return Tensor::of(shape, first.apply(operation, b.in(graph)));
  }
  const std::int64_t size = elements_in(shape);
  require((a.size() == 1 || a.size() == size) && (b.size() == 1 || b.size() == size),
          "the shapes do not fit");
  const bool is_whole = a.is_whole && b.is_whole;
  std::vector<double> numbers(size);
  for (std::int64_t at = 0; at < size; ++at)
    numbers[at] = folded(operation, a.known()[at % a.size()], b.known()[at % b.size()], is_whole);
  return Tensor::of(shape, std::move(numbers), is_whole);
}

} // namespace talus::network::onnx_import
