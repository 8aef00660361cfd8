#include "bench/kernel_cases.hpp"
#include "data/generate/generated_ratings.hpp"
#include "shapes/launch.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <fmt/format.h>

#include <map>

// The compiler calls it.
// NOLINTNEXTLINE(*-reserved-identifier, cert-dcl*, readability-identifier-naming)
extern "C" void __sanitizer_cov_trace_pc() {
  ++talus::test::steps_taken;
}

// Whether each kernel could keep an H100 busy. The data is smaller than in the benchmarks, which
// can only have more lanes.
namespace talus::test {
namespace {

constexpr std::int64_t multiprocessors = 132;
constexpr std::int64_t least_lanes = multiprocessors * 128; // a warp for each scheduler
constexpr std::int64_t resident_lanes = multiprocessors * 2048;

/// Makes the data at a scale of the benchmark's, and returns the work.
using Prepare = std::function<std::function<void()>(double scale)>;

struct Kernel {
  Launch heaviest;
  Launch slowest;
  std::int64_t steps = 0;
};

std::map<std::string, Kernel> kernels_of(const Prepare& prepare, double scale) {
  const std::function<void()> work = prepare(scale);
  launches.clear();
  work();
  std::map<std::string, Kernel> kernels;
  for (const Launch& launch : launches) {
    if (!launch.label.starts_with("talus::"))
      continue;
    Kernel& kernel = kernels[launch.label];
    kernel.steps += launch.steps;
    if (launch.steps >= kernel.heaviest.steps)
      kernel.heaviest = launch;
    if (launch.longest_chain >= kernel.slowest.longest_chain)
      kernel.slowest = launch;
  }
  return kernels;
}

/// Prints a line for each kernel, and returns what is wrong.
std::vector<std::string> faults_of(const Prepare& prepare) {
  constexpr double least_share = 0.02;       // of the steps, for a kernel to matter
  constexpr std::int64_t short_chain = 1000; // about what a launch itself costs
  auto smaller = kernels_of(prepare, 1.0 / 64);
  const auto kernels = kernels_of(prepare, 1.0 / 16);
  double total = 0;
  for (const auto& [label, kernel] : kernels)
    total += static_cast<double>(kernel.steps);
  std::vector<std::string> faults;
  if (kernels.empty())
    faults.emplace_back("nothing was launched");
  fmt::print("{:<40}{:>7}{:>11}{:>15}{:>21}\n", "kernel", "share", "lanes", "longest chain",
             "with 1/4 the data");
  for (const auto& [label, kernel] : kernels) {
    const double share = static_cast<double>(kernel.steps) / total;
    const std::int64_t chain = kernel.slowest.longest_chain;
    const std::int64_t before = smaller[label].slowest.longest_chain;
    fmt::print("{:<40}{:>6.1f}%{:>11}{:>15}{:>21}\n", label, 100 * share, kernel.heaviest.lanes,
               chain, before);
    if (chain <= short_chain)
      continue;
    if (share >= least_share && kernel.heaviest.lanes < least_lanes)
      faults.push_back(label + " has too few lanes");
    // Warps that stay for the whole launch all get more to do, and that is no fault.
    const bool is_even = chain <= 8 * kernel.slowest.steps / resident_lanes;
    if (chain > 2 * before && !is_even)
      faults.push_back(label + " has a chain that grows");
  }
  return faults;
}

using testing::ElementsAre;
using testing::IsEmpty;

std::int64_t part(double scale, double whole) {
  return std::llround(scale * whole);
}

class Shapes : public Parallel {
public:
  Ratings ratings(double scale) const {
    return data::generated_ratings(context,
                                   {.rows = part(scale, 4e5),
                                    .columns = part(scale, 5e4),
                                    .entries = part(scale, 1e7),
                                    .test_fraction = 0},
                                   false);
  }
};

TEST_F(Shapes, ThePlantedFaultsAreFound) {
  const auto faults_in = [](void (*launch)(std::int64_t)) {
    return faults_of([=](double scale) { return [=] { launch(part(scale, 1e6)); }; });
  };
  EXPECT_THAT(faults_in(launch_balanced), IsEmpty());
  EXPECT_THAT(faults_in(launch_one_warp_for_all),
              ElementsAre(HasSubstr("few lanes"), HasSubstr("grows")));
  EXPECT_THAT(faults_in(launch_with_one_long_row), ElementsAre(HasSubstr("grows")));
}

TEST_F(Shapes, OfTheBenchmarksKernels) {
  for (const app::KernelCase& one : app::kernel_cases())
    EXPECT_THAT(faults_of([&](double scale) { return one.prepare(context, scale); }), IsEmpty())
        << one.name;
}

TEST_F(Shapes, OfFactorizations) {
  using mf::Algorithm;
  for (mf::Options options : {mf::Options{},
                              {.algorithm = Algorithm::columnwise},
                              {.algorithm = Algorithm::plain_sgd},
                              mf::bpr_options()}) {
    options.rank = 32;
    options.epochs = 1;
    options.history = false;
    EXPECT_THAT(faults_of([&](double scale) {
                  return [=, this] { mf::train(context, ratings(scale), options); };
                }),
                IsEmpty());
  }
}

TEST_F(Shapes, OfAStripedSide) {
  const auto prepare = [&](double scale) {
    return [=, this] {
      const SyntheticRatings spec{
          .rows = part(scale, 1e6), .columns = 64, .entries = part(scale, 1e7), .test_fraction = 0};
      mf::train(context, data::generated_ratings(context, spec, false),
                {.rank = 30, .epochs = 1, .algorithm = mf::Algorithm::als, .history = false});
    };
  };
  EXPECT_THAT(faults_of(prepare), IsEmpty());
}

TEST_F(Shapes, OfNeighbours) {
  const auto prepare = [&](double scale) {
    return [=, this] {
      mf::recommend(mf::train(context, ratings(scale / 4), {.rank = 8, .epochs = 1}), {}, nullptr,
                    [](const auto&) {});
    };
  };
  EXPECT_THAT(faults_of(prepare), IsEmpty());
}

TEST_F(Shapes, OfLogisticRegression) {
  for (const bool sparse : {false, true}) {
    const auto prepare = [&](double scale) {
      const Dataset rows = sparse ? app::skewed_rows(part(scale, 4e6), part(scale, 1e6), 2)
                                  : generate_classes(context, {.rows = part(scale, 2e6)});
      return [=, this] {
        logreg::Trainer trainer(context, rows, {.iterations = 2}, rows);
        logreg::train(trainer);
      };
    };
    EXPECT_THAT(faults_of(prepare), IsEmpty());
  }
}

TEST_F(Shapes, OfNetworks) {
  for (const std::vector<int>& hidden : {std::vector{1024, 1024}, {32, 32}}) {
    const auto prepare = [&](double scale) {
      const Dataset rows = generate_classes(context, {.rows = part(scale, 65'536), .columns = 32});
      const Samples samples = Samples::from_views(std::get<HostMatrix<double>>(rows.features),
                                                  rows.labels.value_or(HostVector<double>()));
      return [=, this] {
        mlp::train(context, samples,
                   {.hidden = hidden, .epochs = 1, .batch = 1024, .dropout = 0.1, .clip_norm = 1});
      };
    };
    EXPECT_THAT(faults_of(prepare), IsEmpty());
  }
}

} // namespace
} // namespace talus::test
