#include <talus/io/generate.hpp>

#include "core/files/paths.hpp"
#include "core/kokkos/host_threads.hpp"
#include "core/util/random.hpp"
#include "core/util/require.hpp"
#include "data/generate/generated_ratings.hpp"
#include "data/ratings/ratings_data.hpp"
#include "io/output/text_output.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_set>

namespace talus {
namespace {

using namespace data;
using namespace io;

/// Every cell and value is a function of the seed and the row, so any rank can make any row.
class Generator {
public:
  explicit Generator(const SyntheticRatings& spec)
      : spec_(spec), random_(spec.seed, Purpose::generated_ratings),
        row_order_(spec.rows, random_.at(0).bits()),
        column_order_(spec.columns, random_.at(1).bits()) {}

  /// How many of the first `entries` entries are held out.
  std::int64_t held_out(std::int64_t entries) const {
    return std::llround(static_cast<double>(entries) * spec_.test_fraction);
  }

  /// Calls `emit(row, column, value)` for the test or training entries of the n-th busiest row.
  template <class Emit>
  void make_row(std::int64_t n, bool test, Emit emit) const {
    const auto row = static_cast<std::int64_t>(row_order_(n));
    const std::int64_t first = entries_before(n);
    const std::int64_t count = entries_before(n + 1) - first;
    const Random stream = random_.at(2).at(row);
    const std::vector<std::int64_t> columns = draw_columns(stream.at(0), count);
    const Permutation order(count, stream.at(1).bits());
    for (std::int64_t i = 0; i < count; ++i)
      if ((held_out(first + i + 1) > held_out(first + i)) == test) {
        const std::int64_t column = columns[order(i)];
        const double exact = value(stream.at(2), random_.at(3).at(column), stream.at(3).at(column));
        emit(row, column, std::round(exact * 1e4) / 1e4);
      }
  }

private:
  /// Rows get shares like (n + head)^-1/2, flattened as far as it takes to fit the columns.
  std::int64_t entries_before(std::int64_t n) const {
    const std::int64_t even = spec_.entries / spec_.rows;
    const auto room = static_cast<double>(spec_.columns - even - 2);
    const auto skewed_per_row = static_cast<std::int64_t>(
        std::clamp(room / steepest, 0.0, 0.8 * static_cast<double>(even)));
    const std::int64_t skewed = skewed_per_row * spec_.rows;
    const auto curve = [](double x) { return std::sqrt(x + head) - std::sqrt(head); };
    const double fraction = curve(static_cast<double>(n) / static_cast<double>(spec_.rows));
    return share(spec_.entries - skewed, n, spec_.rows).begin +
           std::llround(static_cast<double>(skewed) * fraction / curve(1));
  }

  /// Distinct columns, the m-th most popular with a chance like 1 / (m + head).
  std::vector<std::int64_t> draw_columns(Random random, std::int64_t count) const {
    const auto total = static_cast<double>(spec_.columns);
    std::unordered_set<std::int64_t> taken;
    std::vector<std::int64_t> columns;
    while (std::ssize(columns) < count) {
      const double popular = head * (std::pow(1 + 1 / head, random.uniform()) - 1);
      auto m = std::min(static_cast<std::int64_t>(total * popular), spec_.columns - 1);
      while (!taken.insert(m).second)
        m = random.below(static_cast<std::uint32_t>(spec_.columns));
      columns.push_back(static_cast<std::int64_t>(column_order_(m)));
    }
    return columns;
  }

  double value(Random row, Random column, Random noise) const {
    const auto unit = [](Random& random) { return std::sqrt(12.0) * (random.uniform() - 0.5); };
    double product = 0;
    for (int k = 0; k < spec_.rank; ++k)
      product += unit(row) * unit(column);
    return 3.5 + 0.35 * unit(row) + 0.4 * unit(column) + 0.65 * product / std::sqrt(spec_.rank) +
           spec_.noise * noise.normal();
  }

  static constexpr double head = 0.01;
  static constexpr double steepest = 5.6; // the curve's slope at 0 over its mean slope, rounded up

  SyntheticRatings spec_;
  Random random_;
  Permutation row_order_;
  Permutation column_order_;
};

void validate(const SyntheticRatings& spec) {
  require_between("rows", spec.rows, std::int64_t{1}, most_indices);
  require_between("columns", spec.columns, std::int64_t{1}, most_indices);
  const double cells = static_cast<double>(spec.rows) * static_cast<double>(spec.columns);
  require_between("entries", spec.entries, std::int64_t{1},
                  static_cast<std::int64_t>(std::min(cells, 0x1p50)));
  require_between("rank", spec.rank, 1, 65'536);
  require_between("noise", spec.noise, 0.0, 1e6);
  require_between("test fraction", spec.test_fraction, 0.0, 1.0);
}

void write_part(const Communicator& comm, TextOutput& output, const std::string& path,
                const SyntheticRatings& spec, bool test) {
  const Generator generator(spec);
  const bool matrix_market = path.ends_with(".mtx") || path.ends_with(".mmc");
  const std::int64_t held_out = generator.held_out(spec.entries);
  const bool bare = matrix_market || path.ends_with(".txt");
  const char table_delimiter = path.ends_with(".tsv") ? '\t' : ',';
  const char delimiter = bare ? ' ' : table_delimiter;
  if (!bare)
    output.append(fmt::format("row{0}column{0}value\n", delimiter));
  if (matrix_market)
    output.append(fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n",
                              spec.rows, spec.columns, test ? held_out : spec.entries - held_out));
  const Range own = comm.share(spec.rows);
  output.append_items(own.size(), [&](std::int64_t n, std::string& text) {
    generator.make_row(own.begin + n, test, [&](std::int64_t i, std::int64_t j, double value) {
      text += fmt::format("{1}{0}{2}{0}{3}\n", delimiter, i + 1, j + 1, value);
    });
  });
}

} // namespace

Ratings data::generated_ratings(const Context& context, const SyntheticRatings& spec, bool test) {
  const Communicator& comm = communicator_of(context);
  auto data = std::make_unique<RatingsData>();
  comm.agree([&] {
    validate(spec);
    const Generator generator(spec);
    std::vector<EntryList> parts(host_threads());
    // Rows come by popularity, so the workers take them in turns.
    run_on_host("talus::data::generate_ratings", host_threads(), [&](int thread) {
      EntryList entries;
      for (std::int64_t n = comm.rank() + std::int64_t{thread} * comm.size(); n < spec.rows;
           n += std::ssize(parts) * comm.size())
        generator.make_row(n, test, [&](std::int64_t i, std::int64_t j, double value) {
          entries.push_back({static_cast<Index>(i), static_cast<Index>(j), value});
        });
      parts[thread] = std::move(entries);
    });
    for (EntryList& part : parts)
      data->entries.splice(std::move(part));
  });
  data->source = "generated ratings";
  number_axes(*data, spec.rows, spec.columns, 1);
  data->statistics = describe_values(comm, data->entries);
  return Ratings(std::move(data));
}

void generate_ratings(const Context& context, const SyntheticRatings& ratings,
                      const std::string& train_path, const std::string& test_path) {
  const Communicator& comm = communicator_of(context);
  comm.agree([&] { validate(ratings); });
  comm.on_root([&] {
    if (same_file(spelled_as_output(train_path), spelled_as_output(test_path)))
      throw OptionError("the training and the test ratings need a file each");
  });
  SyntheticRatings spec = ratings;
  if (test_path.empty())
    spec.test_fraction = 0;
  OutputSet files;
  for (const bool test : {true, false}) {
    const std::string& path = test ? test_path : train_path;
    if (test && path.empty())
      continue;
    TextOutput output(comm, {path, &files});
    write_part(comm, output, path, spec, test);
    output.commit();
  }
  comm.on_root([&] { files.commit(); });
}

} // namespace talus
