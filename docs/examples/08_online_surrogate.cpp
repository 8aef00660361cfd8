// A simulation trains a surrogate for its stiff source term as it runs, and steps implicitly with
// the surrogate's derivative. A second run, with the formula alone, shows the error.
#include <talus/talus.hpp>

#include <iostream>

namespace {

constexpr int cells = 1000; // of each rank
constexpr int steps = 200;
constexpr double time_step = 1;
constexpr double supply = 0.01;

using Surrogate = talus::mlp::Predictor<32>;
using States = Kokkos::View<double* [2]>; // the temperature and the concentration of each cell

struct Source {
  double rate;
  double by_concentration;
};

/// It stands for a costly formula.
KOKKOS_INLINE_FUNCTION Source consumption(double temperature, double concentration) {
  const double constant = 1e8 * std::exp(-8000 / temperature);
  const double saturation = 1 + concentration;
  return {constant * concentration * concentration / saturation,
          constant * concentration * (1 + saturation) / (saturation * saturation)};
}

/// One step of backward Euler in a cell, by Newton's method. It counts the surrogate's answers.
template <bool HasSurrogate>
struct Advance {
  States states;
  Surrogate surrogate;
  Kokkos::View<int> answers;

  KOKKOS_FUNCTION void operator()(int cell) const {
    const double before = states(cell, 1);
    double x[2] = {states(cell, 0) + 0.5, before};
    bool stays_inside = HasSurrogate;
    for (int iteration = 0; iteration < 12; ++iteration) {
      Source source{};
      stays_inside = stays_inside && surrogate.in_range(x);
      if (stays_inside) {
        const double along_concentration[2] = {0, 1};
        surrogate.jacobian_vector(x, along_concentration, &source.rate, &source.by_concentration);
      } else {
        source = consumption(x[0], x[1]);
      }
      const double residual = x[1] - before - time_step * (supply - source.rate);
      const double change = residual / (1 + time_step * source.by_concentration);
      x[1] -= change;
      if (std::fabs(change) < 1e-4 * x[1])
        break;
    }
    states(cell, 0) = x[0];
    states(cell, 1) = x[1];
    Kokkos::atomic_add(&answers(), stays_inside ? 1 : 0);
  }
};

States first_states(const talus::Context& context) {
  const States states("states", cells);
  const int first = context.rank() * cells;
  Kokkos::parallel_for(
      "first_states", cells, KOKKOS_LAMBDA(int cell) {
        states(cell, 0) = 400 + 600 * std::fmod((first + cell) * 0.6180339887, 1.0);
        states(cell, 1) = 0.01;
      });
  return states;
}

/// The formula, at states near the present ones, where Newton's method will look too.
struct Lesson {
  States x{"x", cells};
  Kokkos::View<double*> y{"y", cells};
};

Lesson lesson_near(const States& states, int step) {
  const Lesson lesson;
  Kokkos::parallel_for(
      "lesson", cells, KOKKOS_LAMBDA(int cell) {
        const double jitter = std::fmod((step * cells + cell) * 0.7548776662, 1.0) - 0.5;
        lesson.x(cell, 0) = states(cell, 0);
        lesson.x(cell, 1) = states(cell, 1) * std::exp(2 * jitter);
        lesson.y(cell) = consumption(lesson.x(cell, 0), lesson.x(cell, 1)).rate;
      });
  return lesson;
}

/// Returns the share of the cells' steps that the surrogate has made.
double simulate(const talus::Context& context, const States& states, bool learns) {
  talus::mlp::Options options{.hidden = {32, 32}};
  options.log_scale = {"x2", "y"}; // the first lesson alone might not show that they span decades
  std::optional<talus::mlp::Trainer> trainer;
  Surrogate surrogate;
  const Kokkos::View<int> answers("answers");
  for (int step = 1; step <= steps; ++step) {
    if (trainer)
      Kokkos::parallel_for("advance", cells, Advance<true>{states, surrogate, answers});
    else
      Kokkos::parallel_for("advance", cells, Advance<false>{states, surrogate, answers});
    if (!learns || step % 25 != 20)
      continue;
    const Lesson lesson = lesson_near(states, step);
    if (trainer) {
      trainer->learn(lesson.x, lesson.y);
      trainer->update(surrogate);
    } else {
      trainer.emplace(context, talus::Samples::from_views(lesson.x, lesson.y), options);
      surrogate = Surrogate(talus::mlp::train(*trainer));
    }
  }
  int total = 0;
  Kokkos::deep_copy(total, answers);
  return static_cast<double>(context.sum(total)) / (steps * cells * context.size());
}

double largest_difference(const States& found, const States& exact) {
  double largest = 0;
  Kokkos::parallel_reduce(
      "compare", cells,
      KOKKOS_LAMBDA(int cell, double& most) {
        most = std::fmax(most, std::fabs(found(cell, 1) / exact(cell, 1) - 1));
      },
      Kokkos::Max<double>(largest));
  MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return largest;
}

} // namespace

int main(int argc, char** argv) {
  const talus::Runtime runtime(argc, argv);
  const talus::Context context(MPI_COMM_WORLD);
  try {
    const States exact = first_states(context);
    const States found = first_states(context);
    simulate(context, exact, false);
    const double share = simulate(context, found, true);
    const double difference = largest_difference(found, exact);
    if (context.rank() == 0)
      std::cout << "the surrogate made " << std::lround(100 * share)
                << "% of the steps, and no cell is off by more than " << 100 * difference << "%\n";
  } catch (const talus::Error& error) { // thrown on all ranks alike
    if (context.rank() == 0)
      std::cerr << error.what() << '\n';
    return 1;
  }
}
