#include "io/generated_ratings.hpp"
#include "io/ratings_data.hpp"
#include "mf/kernels.hpp"
#include "mf/reference.hpp"
#include "support/fixtures.hpp"

#include <random>

// A CPU cannot run thousands of groups at once, so these tests play them in lockstep: all read,
// and then all write. No schedule of a GPU loses more updates.
namespace talus::test {
namespace {

class Lockstep {
public:
  explicit Lockstep(const SyntheticRatings& spec) : spec_(spec) {
    for (const Entry& entry : entries_of(false)) {
      if (runs_.empty() || runs_.back().row != entry.row || runs_.back().length == Run::longest)
        runs_.push_back({std::ssize(cells_), entry.row, 0});
      cells_.push_back({entry.column, entry.value - mean});
      ++runs_.back().length;
    }
  }

  int safe_groups() const {
    const auto cells = to_device(cells_);
    const auto runs = to_device(runs_);
    return safe_concurrency<double>({},
                                    {.layout = {},
                                     .columns = {},
                                     .cells = cells.data(),
                                     .runs = runs.data(),
                                     .run_count = std::ssize(runs_)},
                                    1000);
  }

  double test_rmse(int groups) {
    start();
    for (int epoch = 0; epoch < 12; ++epoch)
      train(groups);
    double sum = 0;
    const std::vector<Entry> test = entries_of(true);
    for (const Entry& entry : test)
      sum += std::pow(reference_error(rows_[entry.row], columns_[entry.column], entry.value - mean),
                      2);
    return std::sqrt(sum / static_cast<double>(test.size()));
  }

private:
  static constexpr double mean = 3.5;

  struct Group {
    std::size_t run;
    std::uint32_t done = 0;
    ReferenceRow row = {};
    ReferenceRow column = {};
  };

  std::vector<Entry> entries_of(bool test) const {
    const Ratings ratings = generated_ratings(Context(MPI_COMM_SELF), spec_, test);
    const RatingsData& data = data_of(ratings);
    std::vector<Entry> entries;
    data.entries.for_each([&](const Entry& entry) {
      entries.push_back({data.rows.index_of_slot[entry.row],
                         data.columns.index_of_slot[entry.column], entry.value});
    });
    return entries;
  }

  void start() {
    random_.seed(1);
    for (auto [side, count] :
         {std::pair{&rows_, spec_.rows}, std::pair{&columns_, spec_.columns}}) {
      side->assign(count, {std::vector<double>(8)});
      for (ReferenceRow& record : *side)
        std::ranges::generate(record.factors,
                              [&] { return std::normal_distribution<>(0, 0.07)(random_); });
    }
    for (const Run& run : runs_)
      rows_[run.row].entries += run.length;
    for (const Cell<double>& cell : cells_)
      ++columns_[cell.column].entries;
  }

  void train(int count) {
    std::ranges::shuffle(runs_, random_);
    std::vector<Group> groups;
    for (std::size_t run = 0; run < std::min<std::size_t>(count, runs_.size()); ++run)
      groups.push_back({run});
    const auto cell_of = [&](const Group& group) {
      return cells_[runs_[group.run].first_cell + group.done];
    };
    while (!groups.empty()) {
      for (Group& group : groups) {
        if (group.done == 0)
          group.row = rows_[runs_[group.run].row];
        group.column = columns_[cell_of(group).column];
        reference_update(group.row, group.column, cell_of(group).value, {});
      }
      for (Group& group : groups) {
        columns_[cell_of(group).column] = group.column;
        if (++group.done == runs_[group.run].length) {
          rows_[runs_[group.run].row] = group.row;
          group = {group.run + count};
        }
      }
      std::erase_if(groups, [&](const Group& group) { return group.run >= runs_.size(); });
    }
  }

  SyntheticRatings spec_;
  std::mt19937 random_; // NOLINT(cert-*)
  std::vector<Run> runs_;
  std::vector<Cell<double>> cells_;
  std::vector<ReferenceRow> rows_;
  std::vector<ReferenceRow> columns_;
};

TEST(MfConcurrency, TheBoundKeepsTheErrorOfOneGroupOnSmallSkewedData) {
  if (Context().size() > 1)
    return; // nothing here depends on the ranks
  Lockstep few_columns({.rows = 1000, .columns = 100, .entries = 30'000, .rank = 2});
  const double alone = few_columns.test_rmse(1);
  EXPECT_GT(few_columns.safe_groups(), 10);
  EXPECT_NEAR(few_columns.test_rmse(few_columns.safe_groups()) / alone, 1, 0.01);
  EXPECT_GT(few_columns.test_rmse(1000) / alone, 1.01);

  const Lockstep many_columns({.rows = 3000, .columns = 10'000, .entries = 60'000});
  EXPECT_GT(many_columns.safe_groups(), 700);
}

} // namespace
} // namespace talus::test
