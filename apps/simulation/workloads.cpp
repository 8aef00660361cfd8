#include "workloads.hpp"

#include "cluster.hpp"

#include "coding/tree.hpp"
#include "core/kokkos/allocate.hpp"
#include "data/generate/generated_ratings.hpp"
#include "mf/solvers/als/striped_entries.hpp"
#include "mf/solvers/dsgd/column_ring.hpp"
#include "mlp/step.hpp"
#include "train/average_timing.hpp"

#include <talus/coding/reducer.hpp>

#include <numeric>

namespace talus::simulation {
namespace {

Vector<float> scratch_floats(std::size_t length) {
  return Vector<float>(reinterpret_cast<float*>(scratch_memory(length * sizeof(float)).data()),
                       length);
}

} // namespace

double time_turns(const Context& context, const Json& settings) {
  const std::span<std::byte> bytes = scratch_memory(settings.at("bytes"));
  return time_together(
      [&] { comm::share_with_all(communicator_of(context), bytes, [&](int) { return bytes; }); });
}

double time_allreduce(const Context& context, const Json& settings) {
  Ring ring(context);
  const Vector<float> values =
      scratch_floats(settings.at("bytes").get<std::size_t>() / sizeof(float));
  return time_together([&] { ring.run(Collective::allreduce, values); });
}

double time_mpi_allreduce(const Context& /*context*/, const Json& settings) {
  const std::size_t length = settings.at("bytes").get<std::size_t>() / sizeof(float);
  float* both = scratch_floats(2 * length).data();
  return time_together([&] {
    MPI_Allreduce(both, both + length, static_cast<int>(length), MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
  });
}

double time_mlp(const Context& context, const Json& settings) {
  const std::vector<std::array<double, 4>> seconds = settings.at("layers");
  Ring ring(context);
  const network::Parameters parameters(
      network::Graph::chain(settings.at("widths"), network::Activation::identity, false),
      scratch_floats);
  const network::Layerwise passes({context.space()}, parameters, 1);
  mlp::RingReduction reduction(
      ring, parameters, [&](const network::Bucket& bucket, Ring::Chunk chunk) {
        for (std::int64_t layer = bucket.layers.begin; layer < bucket.layers.end; ++layer)
          compute(seconds[layer].back() * static_cast<double>(chunk.end - chunk.begin) /
                  static_cast<double>(bucket.parameters.size()));
      });
  const auto timed = [&](int layer, mlp::Phase phase, const auto& work) {
    if (phase == mlp::Phase::reduction)
      work();
    else
      compute(seconds[layer][static_cast<std::size_t>(phase)]);
  };
  // As in the benchmark, a step ends when all new parameters have arrived.
  return time_together([&] {
    mlp::train_step(passes, reduction, {.first_input_gradient = true}, [] {}, timed);
    for (int layer = 0; layer < passes.layers(); ++layer)
      reduction.await(layer);
  });
}

double time_dsgd(const Context& context, const Json& settings) {
  const Communicator& comm = communicator_of(context);
  const std::int64_t columns = settings.at("columns");
  // Only the columns travel, so a thin matrix can stand in for cutting them into blocks.
  Ratings thin = data::generated_ratings(
      context, {.rows = columns, .columns = columns, .entries = 16 * columns}, false);
  const mf::Grid grid(comm, data_of(thin),
                      mf::default_grid(settings.at("rows"), columns, settings.at("entries"),
                                       comm.size(), comm.size()));
  mf::ColumnRing<float> ring(context, grid, settings.at("width"), {});
  const Permutation shuffled(grid.size, 1);
  std::vector<int> order(grid.size);
  for (int place = 0; place < grid.size; ++place)
    order[place] = static_cast<int>(shuffled(place));
  const double block_seconds = settings.at("seconds").get<double>() / grid.size / grid.size;
  return time_together([&] {
    ring.arrange(order);
    ring.sweep([&](int, int, mf::Records<float>, const mf::Poll& poll) {
      compute(block_seconds);
      poll();
    });
    std::vector<double> errors(grid.size);
    comm.sum_each(errors);
    train::average_timing(comm, 0, 0, 0, 1);
  });
}

double time_als(const Context& context, const Json& settings) {
  constexpr int rounds = 3; // of sums, for the items and for the neighbours alike
  const Communicator& comm = communicator_of(context);
  const std::int64_t users = settings.at("rows");
  const std::int64_t items = settings.at("columns");
  const std::int64_t width = settings.at("width");
  const std::int64_t block = mf::als_block_rows(width);
  const mf::BlockShare rows(
      comm, users, std::max(block, mf::stripe_length(items, users, settings.at("entries"), block)));
  const mf::BlockShare columns(comm, items, block);
  const double part = static_cast<double>(rows.own_ids().size()) / static_cast<double>(users);
  const auto sum = [&](std::int64_t count) {
    comm.sum_each(std::span(
        reinterpret_cast<std::int64_t*>(scratch_memory(count * sizeof(std::int64_t)).data()),
        count));
  };
  const auto copy_items = [&](std::int64_t bytes_of_each) {
    columns.complete_copy(scratch_memory(columns.records() * bytes_of_each));
  };
  const auto epoch = [&] {
    const double quarter = settings.at("seconds").get<double>() * part / (rounds + 1);
    for (int side = 0; side < 2; ++side) {
      sum(width * width); // the Gram matrix
      copy_items(width * std::int64_t{sizeof(float)});
    }
    for (int round = 0; round < rounds; ++round) {
      compute(quarter);
      sum(columns.records() * (width + mf::StripedProblem<float>::sums_beside_record));
    }
    compute(quarter);
    comm.sum(comm.max(std::int64_t{0})); // the loss
    train::average_timing(comm, 0, 0, 0, 1);
  };
  const auto fit_neighbors = [&](std::int64_t links) {
    // Each rank fetches the sampled histories of its items' users, evenly from all others.
    const std::int64_t piece =
        settings.at("history_bytes").get<std::int64_t>() / comm.size() / comm.size();
    comm::share_with_all(comm, scratch_memory(piece), [&](int) { return scratch_memory(piece); });
    copy_items(links * std::int64_t{sizeof(io::Index)});
    for (int round = 0; round <= rounds; ++round) {
      compute(settings.at("neighbor_seconds").get<double>() * part / (rounds + 1));
      sum(items * links);
    }
  };
  return time_together([&] {
    if (const std::int64_t links = settings.value("neighbors", 0); links > 0)
      fit_neighbors(links);
    else
      epoch();
  });
}

double time_coded(const Context& context, const Json& settings) {
  constexpr double stragglers_delay = 10;
  constexpr int rounds = 3;
  const std::int64_t length = settings.at("length");
  const coding::CodeOptions code{.stragglers = 1, .group_size = settings.at("group_size")};
  coding::Reducer reducer(context, code, length, {.shutdown_seconds = context.timeout_seconds()});
  const coding::Tree tree(context.size() - 1, code.group_size);
  const bool is_slow =
      context.rank() > 0 && tree.group(tree.parent(context.rank())).begin == context.rank();
  const auto sum = zeros<Vector<double>>(context.space(), "talus::simulation::sum", length);
  double seconds = 0;
  reducer.run(
      [&](const Vector<const double>&, int partition, const Vector<double>& gradient) {
        compute(is_slow ? stragglers_delay
                        : settings.at("seconds").get<double>() / reducer.code().partitions());
        std::iota(gradient.data(), gradient.data() + length, partition);
        return 0.0;
      },
      [&] {
        const double start = now();
        for (int round = 0; round < rounds; ++round)
          reducer.reduce(sum, sum);
        seconds = (now() - start) / rounds;
        const std::int64_t n = reducer.code().partitions();
        for (std::int64_t i = 0; i < length; ++i)
          if (const std::int64_t exact = n * i + n * (n - 1) / 2;
              sum(i) != static_cast<double>(exact))
            throw Error("the coded gradient is wrong");
      });
  return seconds;
}

} // namespace talus::simulation
