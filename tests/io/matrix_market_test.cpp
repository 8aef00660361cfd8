#include "io/formats/dense_matrix.hpp"
#include "support/fixtures.hpp"

#include <talus/io/generate.hpp>

#include <set>

namespace talus::test {
namespace {

class MatrixMarket : public Parallel {
public:
  std::vector<Triple> read(const std::string& text) {
    return triples_of(ratings_from("%%MatrixMarket matrix " + text));
  }
};

TEST_F(MatrixMarket, FormsAndSymmetriesAreExpanded) {
  using List = std::vector<Triple>;
  EXPECT_EQ(read("coordinate REAL general\n% note\n\n 90 2 2\n90 1 .5\n\n1 2 -1e1"),
            (List{{"90", "1", 0.5}, {"1", "2", -10}}));
  EXPECT_EQ(read("coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n"),
            (List{{"2", "1", 1}, {"1", "2", 1}, {"2", "2", 1}}));
  EXPECT_EQ(read("array integer general\n2 2\n1\n2\n3\n4\n"),
            (List{{"1", "1", 1}, {"2", "1", 2}, {"1", "2", 3}, {"2", "2", 4}}));
  EXPECT_EQ(read("array real symmetric\n2 2\n1\n2\n3\n"),
            (List{{"1", "1", 1}, {"2", "1", 2}, {"1", "2", 2}, {"2", "2", 3}}));
  EXPECT_EQ(read("array real skew-symmetric\n3 3\n1\n2\n3\n"), (List{{"2", "1", 1},
                                                                     {"1", "2", -1},
                                                                     {"3", "1", 2},
                                                                     {"1", "3", -2},
                                                                     {"3", "2", 3},
                                                                     {"2", "3", -3}}));
}

TEST_F(MatrixMarket, FaultsAreNamedWithTheirLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"coordinate complex general\n", ":1: the Matrix Market field 'complex'"},
           {"coordinate real general\n% only\n", ":3: the file is truncated"},
           {"coordinate real general\n1000000000000 2 1\n", ":2: the number of rows must"},
           {"coordinate real symmetric\n2 3 0\n", ":2: a symmetric matrix must be square"},
           {"coordinate real general\n2 2 2\n1 1 1\n", ":2: the size line declares 2 entries"},
           {"array real general\n0 2\n1\n", ":2: the size line declares 0 entries"},
           {"coordinate real general\n2 2 2\n1 1 1\n1 0 1\n", ":4: the column index must"},
           {"coordinate real general\n2 2 1\n1 1 inf\n", ":3: the value 'inf' is not finite"},
           {"coordinate real skew-symmetric\n2 2 1\n1 1 1\n", ":3: the diagonal"},
       })
    EXPECT_THAT(error_of([&, &text = text] { read(text); }), HasSubstr(message));
}

TEST_F(MatrixMarket, DenseMatricesAreWrittenColumnByColumnAndComeBackExactly) {
  const Range own = comm.share(3);
  const HostMatrix<double> values("talus::test::values", own.size(), 2);
  for (std::int64_t i = own.begin; i < own.end; ++i) {
    values(i - own.begin, 0) = static_cast<double>(i);
    values(i - own.begin, 1) = 1.0 / static_cast<double>(i + 2);
  }
  for (const auto& [stored, body] :
       {std::pair{io::Stored::as_is, "3 2\n0\n1\n2\n0.5\n0.3333333333333333\n0.25\n"},
        std::pair{io::Stored::transposed, "2 3\n0\n0.5\n1\n0.3333333333333333\n2\n0.25\n"}}) {
    io::write_dense_matrix(context, path("m.mma"), {3, own.begin, values}, stored);
    EXPECT_EQ(contents_of(path("m.mma")),
              std::string("%%MatrixMarket matrix array real general\n") + body);
    const MatrixSlice back = io::read_dense_matrix(context, path("m.mma"), stored);
    EXPECT_EQ(back.first_row, own.begin);
    EXPECT_TRUE(std::ranges::equal(std::span(back.values.data(), back.values.size()),
                                   std::span(values.data(), values.size())));
  }
}

using Generate = Parallel;

TEST_F(Generate, GivesAsManyDistinctCellsAsAskedOnAnyRankCount) {
  for (const std::int64_t entries : {5, 700, 2000, 2990, 3000}) {
    const SyntheticRatings spec{
        .rows = 30, .columns = 100, .entries = entries, .test_fraction = 0.2};
    generate_ratings(context, spec, path("train.mtx"), path("test.csv"));
    const auto train = triples_of(read_ratings(context, path("train.mtx")));
    const auto test = triples_of(read_ratings(context, path("test.csv")));
    EXPECT_EQ(std::ssize(test), entries / 5);
    std::set<std::pair<std::string, std::string>> cells;
    for (const auto& part : {train, test})
      for (const auto& [row, column, value] : part)
        cells.emplace(row, column);
    EXPECT_EQ(std::ssize(cells), entries);

    const std::string alone = path(std::to_string(comm.rank()));
    generate_ratings(Context(MPI_COMM_SELF), spec, alone + ".mtx", alone + ".csv");
    EXPECT_EQ(contents_of(alone + ".mtx"), contents_of(path("train.mtx")));
  }
  EXPECT_THROW(generate_ratings(context, {.rows = 2, .columns = 2, .entries = 5}, path("x")),
               OptionError);
}

} // namespace
} // namespace talus::test
