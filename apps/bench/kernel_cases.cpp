#include "bench/kernel_cases.hpp"

#include "core/kokkos/backend_traits.hpp"
#include "core/util/random.hpp"
#include "data/generate/generated_ratings.hpp"
#include "logreg/kernels/gradient.hpp"
#include "network/layerwise/sparse_gradient.hpp"

#include <talus/mf/recommend.hpp>
#include <talus/mf/trainer.hpp>

#include <numeric>

// scripts/bench/kernels_in_pytorch.py has the same sizes.
namespace talus::app {
namespace {

constexpr int row_length = 16;

std::int64_t scaled(double size, double scale) {
  return std::max<std::int64_t>(64, std::llround(size * scale));
}

template <class T>
HostMatrix<T> normal_matrix(std::int64_t rows, std::int64_t columns) {
  const auto matrix = allocate<HostMatrix<T>>("talus::bench::matrix", rows, columns);
  Random random(rows, Purpose::generated_classes);
  std::ranges::generate(elements_of(matrix), [&] { return static_cast<T>(random.normal()); });
  return matrix;
}

HostVector<double> labels_in_turn(std::int64_t rows, int classes) {
  const HostVector<double> labels("talus::bench::labels", rows);
  for (std::int64_t row = 0; row < rows; ++row)
    labels(row) = static_cast<double>(row % classes);
  return labels;
}

std::function<void()> sparse_layer(const Context& context, double scale) {
  constexpr int batch = 1024;
  constexpr int units = 256;
  const ExecutionSpace& space = context.space();
  const std::int64_t features = scaled(1e5, scale);
  const auto rows = std::get<SparseRows>(skewed_rows(batch, features, 2).features);
  auto input = network::SparseInput::without_samples(space, std::vector<float>(features),
                                                     std::vector<float>(features, 1), units);
  input.features = {
      mirrored<MemorySpace>(space, rows.offsets), mirrored<MemorySpace>(space, rows.indices),
      copy_to_device(space, "talus::bench::values", std::vector<float>(rows.values.size(), 1)),
      row_length};
  std::vector<std::int64_t> samples(batch);
  std::iota(samples.begin(), samples.end(), 0);
  input.samples = copy_to_device(space, "talus::bench::samples", samples);
  const auto deltas = mirrored<MemorySpace>(space, normal_matrix<float>(batch, units));
  const auto gradient = allocate<Matrix<float>>(space, "talus::bench::gradient", units, features);
  return [=, backend = network::Backend{space, traits_of(context).teams},
          launch = network::SparseGradient()]() mutable {
    launch(backend, input, deltas, input.scratch, gradient);
  };
}

std::function<void()> softmax_of(const Context& context, const Dataset& rows, int classes) {
  const auto point =
      zeros<Vector<double>>(context.space(), "talus::bench::point", (rows.columns() + 1) * classes);
  const auto sum =
      allocate<Vector<double>>(context.space(), "talus::bench::gradient", point.size());
  return [=, gradient = logreg::make_gradient(context, rows, classes)] { gradient(point, sum); };
}

std::function<void()> sparse_softmax(const Context& context, double scale) {
  return softmax_of(context, skewed_rows(scaled(1e6, scale), scaled(1e5, scale), 10), 10);
}

std::function<void()> narrow_softmax(const Context& context, double scale) {
  const std::int64_t rows = scaled(4e6, scale);
  return softmax_of(context, {normal_matrix<double>(rows, 8), labels_in_turn(rows, 3)}, 3);
}

std::function<void()> recommend(const Context& context, double scale) {
  const auto factors = [](std::int64_t count) {
    return mf::Factors{{}, MatrixSlice{count, 0, normal_matrix<double>(count, 128)}, {}};
  };
  const mf::Model model =
      mf::Model::from_factors(context, factors(scaled(5e4, scale)), factors(scaled(1e5, scale)));
  return [=] { mf::recommend(model, {}, nullptr, [](const std::vector<mf::Suggestions>&) {}); };
}

std::function<void()> als(const Context& context, double scale) {
  const std::int64_t rows = scaled(2e5, scale);
  const std::int64_t columns = std::max<std::int64_t>(1000, scaled(5e4, scale));
  Ratings ratings = data::generated_ratings(
      context, {.rows = rows, .columns = columns, .entries = 50 * rows, .test_fraction = 0}, false);
  mf::Options options = mf::als_options();
  options.rank = 128;
  options.neighbors = 0;
  options.history = false;
  const auto trainer = std::make_shared<mf::Trainer>(context, std::move(ratings), options);
  return [=] { trainer->step(); };
}

} // namespace

std::vector<KernelCase> kernel_cases() {
  return {{"sparse_layer", sparse_layer},
          {"sparse_softmax", sparse_softmax},
          {"narrow_softmax", narrow_softmax},
          {"recommend", recommend},
          {"als", als}};
}

Dataset skewed_rows(std::int64_t rows, std::int64_t columns, int classes) {
  const SparseRows sparse{columns, HostVector<std::int64_t>("talus::bench::offsets", rows + 1),
                          HostVector<std::int32_t>("talus::bench::indices", rows * row_length),
                          HostVector<double>("talus::bench::values", rows * row_length)};
  Random random(1, Purpose::generated_classes);
  for (std::int64_t row = 0; row < rows; ++row) {
    sparse.offsets(row + 1) = (row + 1) * row_length;
    const std::span indices(&sparse.indices(row * row_length), row_length);
    for (std::int32_t& index : indices.subspan(1))
      index = static_cast<std::int32_t>(std::pow(columns - row_length, random.uniform()));
    std::ranges::sort(indices);
    for (int k = 0; k < row_length; ++k) // which makes them distinct
      indices[k] += k;
  }
  std::ranges::fill(elements_of(sparse.values), 1);
  return {sparse, labels_in_turn(rows, classes)};
}

} // namespace talus::app
