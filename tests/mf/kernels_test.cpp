#include "core/kokkos/allocate.hpp"
#include "mf/kernels/kernels.hpp"
#include "mf/layout/shuffle_buffer.hpp"
#include "mf/reference.hpp"
#include "support/fixtures.hpp"

#include <random>

namespace talus::test {
namespace {

struct Visit {
  io::Index row;
  io::Index column;
  double value;

  auto operator<=>(const Visit&) const = default;
};

/// A random block, both as the kernels hold it and as the reference does.
template <class Scalar>
struct Problem {
  static constexpr io::Index first_column = 1000;

  Problem(const mf::Options& options, int row_count, int column_count)
      : options(options),
        layout(mf::RowLayout::make<Scalar>(options.rank, options.method == mf::Method::adapm)) {
    std::mt19937 random(options.rank);
    std::uniform_real_distribution<float> uniform(-1, 1);
    for (auto [side, count] : {std::pair{&rows, row_count}, std::pair{&columns, column_count}})
      for (int i = 0; i < count; ++i) {
        std::vector<double> factors(options.rank);
        for (double& factor : factors)
          factor = static_cast<Scalar>(uniform(random) / std::sqrt(options.rank));
        side->push_back({factors, 1.0 + i});
      }
    for (io::Index i = 0; i < rows.size(); ++i) {
      runs.push_back({std::ssize(cells), i, 0});
      for (io::Index j = 0; j < columns.size(); ++j)
        if (j == 0 || random() % 2 == 0) {
          cells.push_back({first_column + j, uniform(random)});
          in_order.push_back({i, j, cells.back().value});
          ++runs.back().length;
        }
    }
  }

  std::vector<Scalar> pack(const std::vector<ReferenceRow>& side) const {
    std::vector<Scalar> records(side.size() * layout.width);
    for (std::size_t i = 0; i < side.size(); ++i) {
      Scalar* record = &records[i * layout.width];
      std::ranges::copy(side[i].factors, record);
      if (options.method == mf::Method::adapm)
        std::ranges::copy(side[i].squares, record + layout.padded_rank);
      std::ranges::copy(std::array{side[i].bias, side[i].squared_errors, 1 / side[i].entries},
                        record + layout.bias);
    }
    return records;
  }

  std::vector<std::vector<Visit>> windows(mf::Shuffle shuffle) const {
    const mf::Block<Scalar> block{layout,      nullptr,         {}, first_column, cells.data(),
                                  runs.data(), std::ssize(runs)};
    std::vector<std::vector<Visit>> result;
    for (mf::ShuffleBuffer<Scalar> window(block, shuffle); window.advance();) {
      result.emplace_back();
      for (const auto& item : std::span(window.items(), window.size()))
        result.back().push_back({item.row, item.column, item.value});
    }
    return result;
  }

  /// Trains with `kernels`, and with the reference in `order`, and compares all they hold.
  void expect_agreement(const mf::Kernels<Scalar>& kernels, std::optional<mf::Shuffle> shuffle,
                        const std::vector<Visit>& order) {
    const double tolerance = std::is_same_v<Scalar, float> ? 5e-5 : 1e-10;
    const auto w = to_device(pack(rows));
    const auto h = to_device(pack(columns));
    const auto device_cells = to_device(cells);
    const auto device_runs = to_device(runs);
    const mf::Block<Scalar> block{layout,
                                  w.data(),
                                  {h.data(), std::ssize(columns)},
                                  first_column,
                                  device_cells.data(),
                                  device_runs.data(),
                                  std::ssize(runs)};
    const auto step = static_cast<Scalar>(options.step);
    const auto lambda = static_cast<Scalar>(options.lambda);
    mf::UpdateRule<Scalar> rule = mf::RecommenderRule<Scalar>{step, lambda};
    if (options.method == mf::Method::adapm)
      rule = mf::AdaPmRule<Scalar>{step, lambda};

    double met = 0;
    for (const auto& [i, j, value] : order)
      met += std::pow(reference_update(rows[i], columns[j], value, options), 2);
    EXPECT_NEAR(kernels.train(block, rule, shuffle, [] {}) / met, 1, tolerance);
    for (const auto& [device, side] : {std::pair{w, &rows}, std::pair{h, &columns}}) {
      const auto found = to_host(device);
      const auto expected = pack(*side);
      std::size_t wrong = 0;
      for (std::size_t at = 0; at < found.size(); ++at)
        wrong +=
            std::abs(found[at] - expected[at]) <= tolerance * (1 + std::abs(expected[at])) ? 0 : 1;
      EXPECT_EQ(wrong, 0U);
    }

    double left = 0;
    for (const auto& [i, j, value] : order)
      left += std::pow(reference_error(rows[i], columns[j], value), 2);
    EXPECT_NEAR(kernels.squared_error(block, [] {}) / left, 1, tolerance);
    double penalty = 0;
    for (const ReferenceRow& column : columns)
      penalty += reference_penalty(column, options);
    EXPECT_NEAR(kernels.penalty(block.columns, layout, rule) / penalty, 1, tolerance);
  }

  mf::Options options;
  mf::RowLayout layout;
  std::vector<ReferenceRow> rows;
  std::vector<ReferenceRow> columns;
  std::vector<mf::Cell<Scalar>> cells;
  std::vector<mf::Run> runs;
  std::vector<Visit> in_order;
};

template <class Check>
void for_each_setting(Check check) {
  for (const mf::Method method : {mf::Method::recommender, mf::Method::adapm})
    for (const int rank : {1, 7, 16, 17, 32, 64, 100, 128, 129, 2048}) {
      SCOPED_TRACE(testing::Message()
                   << "method " << static_cast<int>(method) << ", rank " << rank);
      check(mf::Options{.rank = rank,
                        .step = 0.5 / (method == mf::Method::adapm ? rank + 9 : 1),
                        .method = method});
    }
}

template <class Scalar>
class MfKernels : public testing::Test {};
using Scalars = testing::Types<float, double>;
TYPED_TEST_SUITE(MfKernels, Scalars);

TYPED_TEST(MfKernels, TeamsMatchTheReference) {
  for_each_setting([](const mf::Options& options) {
    Problem<TypeParam> problem(options, 9, options.rank == 32 ? 250 : 20);
    problem.expect_agreement(*mf::make_team_kernels<TypeParam>({}, 64), std::nullopt,
                             problem.in_order);
  });
}

TYPED_TEST(MfKernels, ShuffledTeamsMeetEveryEntryOnce) {
  // No two entries share a row or a column, so any order gives the same.
  Problem<TypeParam> problem({.rank = 40}, 300, 300);
  problem.cells.clear();
  problem.in_order.clear();
  for (io::Index i = 0; i < 300; ++i) {
    problem.runs[i] = {i, i, 1};
    problem.cells.push_back({problem.first_column + 299 - i, static_cast<TypeParam>(i % 3)});
    problem.in_order.push_back({i, 299 - i, static_cast<double>(i % 3)});
  }
  problem.expect_agreement(*mf::make_team_kernels<TypeParam>({}, 37, {.passes = 8}),
                           mf::Shuffle{Random(1, Purpose::entry_order)}, problem.in_order);
}

TYPED_TEST(MfKernels, WarpsThatMeetOnARecordLoseNoUpdate) {
  // With zero factors, and a step too small to matter, every error is the entry's value of 1.
  constexpr int run_count = 4000;
  constexpr int length = 3;
  const mf::RowLayout layout = mf::RowLayout::make<TypeParam>(2, false);
  std::vector<mf::Run> runs;
  std::vector<mf::Cell<TypeParam>> cells;
  for (io::Index run = 0; run < run_count; ++run) {
    runs.push_back({std::ssize(cells), run / (run_count / 2), length});
    for (io::Index column = 0; column < length; ++column)
      cells.push_back({column, 1});
  }
  const auto device_runs = to_device(runs);
  const auto device_cells = to_device(cells);
  for (const bool shuffles_runs : {true, false}) {
    const auto records = to_device(std::vector<TypeParam>((2 + length) * layout.width));
    const mf::Block<TypeParam> block{
        layout,   records.data(),      {records.data() + 2 * layout.width, length},
        0,        device_cells.data(), device_runs.data(),
        run_count};
    mf::make_team_kernels<TypeParam>({}, 64)->train(
        block, mf::RecommenderRule<TypeParam>{1e-20F, 0},
        mf::Shuffle{Random(1, Purpose::entry_order), shuffles_runs}, [] {});
    const std::vector<TypeParam> found = to_host(records);
    for (int record = 0; record < 2 + length; ++record) {
      const int updates = record < 2 ? run_count / 2 * length : run_count;
      double bias = 0;
      for (int k = 1; k <= updates; ++k)
        bias += 1e-20 / (4 * std::sqrt(k + 1));
      const mf::RowScalars scalars = mf::scalars_of(&found[record * layout.width], layout);
      EXPECT_EQ(scalars.squared_errors, updates);
      EXPECT_NEAR(scalars.bias / bias, 1, 1e-4);
    }
  }
}

TYPED_TEST(MfKernels, SimdMatchesTheReferenceInOrderAndInterleaved) {
  if constexpr (!host_backend)
    GTEST_SKIP() << "a device build has no SIMD kernels";
  else
    for_each_setting([](const mf::Options& options) {
      const auto kernels = mf::make_simd_kernels<TypeParam>();
      // Few columns make interleaved entries clash; many make several windows.
      for (const int columns : {5, options.rank == 32 ? 250 : 40}) {
        Problem<TypeParam> problem(options, 41, columns);
        problem.expect_agreement(*kernels, std::nullopt, problem.in_order);
        const mf::Shuffle shuffle{Random(1, Purpose::entry_order)};
        std::vector<Visit> order;
        for (const auto& window : problem.windows(shuffle)) {
          const std::size_t stride = window.size() / 8;
          for (std::size_t n = 0; n < window.size(); ++n)
            order.push_back(window[n < 8 * stride ? n % 8 * stride + n / 8 : n]);
        }
        problem.expect_agreement(*kernels, shuffle, order);
      }
    });
}

TEST(MfWindow, ShufflesRowsAndTheirEntriesAndLosesNone) {
  const Problem<float> problem({.rank = 1}, 100, 200);
  std::vector<Visit> all;
  for (const auto& window : problem.windows({Random(1, Purpose::entry_order)}))
    all.insert(all.end(), window.begin(), window.end());
  int row_descents = 0;
  int column_descents = 0;
  for (std::size_t n = 1; n < all.size(); ++n) {
    row_descents += all[n].row < all[n - 1].row ? 1 : 0;
    column_descents += all[n].column < all[n - 1].column ? 1 : 0;
  }
  EXPECT_NEAR(row_descents, 50, 12);
  EXPECT_NEAR(column_descents / static_cast<double>(all.size()), 0.5, 0.02);
  std::ranges::sort(all, std::less());
  EXPECT_TRUE(all == problem.in_order);
}

} // namespace
} // namespace talus::test
