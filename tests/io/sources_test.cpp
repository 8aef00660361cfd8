#include "io/output/table_writer.hpp"
#include "support/fixtures.hpp"

#include <talus/io/split.hpp>

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

namespace talus::test {
namespace {

class Sources : public Parallel {
public:
  /// Random ratings, many of them of one pair, as CSV.
  std::string random_ratings(int count, int ids) {
    std::string text;
    triples.clear();
    for (int n = 0; n < count; ++n) {
      const auto& [row, column, value] = triples.emplace_back(fmt::format("u{}", random() % ids),
                                                              fmt::format("i{}", random() % ids),
                                                              static_cast<int>(random() % 9) - 2);
      text += fmt::format("{},{},{}\n", row, column, value);
    }
    return text;
  }

  std::mt19937 random{7};
  std::vector<Triple> triples;
};

TEST_F(Sources, PartFilesOfManyBlocksGiveTheirLinesInOrder) {
  comm.on_root([&] { std::filesystem::create_directory(path("parts")); });
  std::vector<Triple> expected;
  for (const int part : {1, 2, 10}) {
    write(fmt::format("parts/part-{}", part),
          "user,item,rating\n" + random_ratings(part == 2 ? 0 : 120'000, 1000));
    expected.insert(expected.end(), triples.begin(), triples.end());
  }
  write("parts/_SUCCESS", "done");
  EXPECT_TRUE(triples_of(read_ratings(context, path("parts"))) == expected);
  write("parts/part-11", "a,b,1\na,b,x\n");
  EXPECT_THAT(error_of([&] { read_ratings(context, path("parts")); }), HasSubstr("part-11:2: "));
}

TEST_F(Sources, RepeatsFollowTheirRule) {
  const std::string text = random_ratings(500, 12);
  using Pair = std::pair<std::string, std::string>;
  std::vector<Pair> order;
  std::map<Pair, std::vector<double>> values;
  for (const auto& [row, column, value] : triples) {
    if (!values.contains({row, column}))
      order.emplace_back(row, column);
    values[{row, column}].push_back(value);
  }
  for (const Repeats rule : {Repeats::first, Repeats::last, Repeats::mean, Repeats::sum}) {
    const Ratings ratings = ratings_from(text, {.repeats = rule});
    const std::vector<Triple> found = triples_of(ratings);
    ASSERT_EQ(found.size(), order.size());
    for (std::size_t n = 0; n < order.size(); ++n) {
      const std::vector<double>& all = values[order[n]];
      const double sum = std::reduce(all.begin(), all.end());
      const std::array by_rule{0.0, all.front(), all.back(), sum / static_cast<double>(all.size()),
                               sum};
      EXPECT_EQ(Pair(std::get<0>(found[n]), std::get<1>(found[n])), order[n]);
      EXPECT_NEAR(std::get<2>(found[n]), by_rule.at(static_cast<std::size_t>(rule)), 1e-12);
    }
    EXPECT_THAT(ratings.summary().notes,
                testing::ElementsAre(HasSubstr(fmt::format(" {} entries", 500 - order.size()))));
  }
  EXPECT_EQ(triples_of(ratings_from(text)), triples);
  EXPECT_THAT(error_of([&] { ratings_from("a,b,1\nc,d,1\na,b,2\n", {.repeats = Repeats::error}); }),
              HasSubstr("entry 3 with 'a' and 'b'"));
}

TEST_F(Sources, ASplitLosesNothingKeepsPairsTogetherAndIgnoresTheRanks) {
  Ratings train = ratings_from(random_ratings(4000, 80));
  const std::vector<Triple> test = triples_of(hold_out(context, train, {.fraction = 0.25}));
  EXPECT_NEAR(static_cast<double>(test.size()), 1000, 130);
  std::vector<Triple> all = triples_of(train);
  std::set<std::string> trained;
  for (const auto& [row, column, value] : all)
    trained.insert(row + column);
  for (const auto& [row, column, value] : test)
    EXPECT_FALSE(trained.contains(row + column));
  all.insert(all.end(), test.begin(), test.end());
  EXPECT_TRUE(std::multiset(all.begin(), all.end()) ==
              std::multiset(triples.begin(), triples.end()));

  const Context self(MPI_COMM_SELF);
  const auto held_out_sum = [&](const Context& on, std::uint64_t seed) {
    Ratings ratings = read_ratings(on, path("ratings"));
    return hold_out(on, ratings, {.fraction = 0.25, .seed = seed}).summary().sum;
  };
  EXPECT_EQ(held_out_sum(self, 1), held_out_sum(context, 1));
  EXPECT_NE(held_out_sum(context, 2), held_out_sum(context, 1));
}

TEST_F(Sources, TheBinaryFormGivesTheRatingsBack) {
  for (const std::string& text :
       {random_ratings(3000, 500), std::string("a,b,0.1\n"),
        std::string("%%MatrixMarket matrix coordinate real general\n9 8 1\n7 2 1e-300\n")}) {
    const Ratings ratings = ratings_from(text);
    write_ratings(context, path("binary"), ratings);
    const Ratings again = read_ratings(context, path("binary"));
    EXPECT_EQ(triples_of(again), triples_of(ratings));
    EXPECT_EQ(again.summary().rows, ratings.summary().rows);
  }
}

TEST(CsvText, IsNeverAFormula) {
  EXPECT_EQ(io::csv_text("=1+1"), "\"'=1+1\"");
  EXPECT_EQ(io::csv_text("\t@SUM(A1)"), "\"'\t@SUM(A1)\"");
  EXPECT_EQ(io::csv_text("-2+3"), "\"'-2+3\"");
  EXPECT_EQ(io::csv_text("-2"), "-2");
  EXPECT_EQ(io::csv_text("a\"b"), "\"a\"\"b\"");
}

} // namespace
} // namespace talus::test
