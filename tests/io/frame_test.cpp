#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <fmt/format.h>

#include <random>

namespace talus::test {
namespace {

/// The same rows as a Frame, of which rank 0 has none unless it is alone, and as a CSV file.
class Frames : public Parallel {
public:
  Frames() {
    constexpr std::int64_t rows = 300;
    const Range own = comm.size() == 1 || comm.rank() > 0
                          ? share(rows, std::max(0, comm.rank() - 1), std::max(1, comm.size() - 1))
                          : Range{};
    std::mt19937 random(1);
    std::string text = "user,item,rating\n";
    for (std::int64_t row = 0; row < rows; ++row) {
      const auto user = static_cast<std::int64_t>(random() % 3) - (row % 50 == 7 ? 3 : 0);
      const double item = 100'000.0 * static_cast<double>(1 + random() % 9);
      const double rating = row % 40 == 3 ? NAN : static_cast<double>(random() % 50) / 10;
      text += fmt::format("{},{:.0f},{}\n", user < 0 ? "" : names[user], item, rating);
      if (row < own.begin || row >= own.end)
        continue;
      users.push_back(user);
      items.push_back(item);
      ratings.push_back(rating);
    }
    file = write("table.csv", text);
    frame.columns = {{"user", Frame::Text{users, names}}, {"item", items}, {"rating", ratings}};
  }

  std::vector<std::string> names{"ann", "bo b", "cy"};
  std::vector<std::int64_t> users;
  std::vector<double> items, ratings;
  std::string file;
  Frame frame;
};

TEST_F(Frames, GiveTheRatingsOfTheirCsvFile) {
  EXPECT_EQ(triples_of(ratings_of_frame(context, frame)), triples_of(read_ratings(context, file)));
}

TEST_F(Frames, GiveTheSamplesOfTheirCsvFile) {
  const auto saved = [&](const Dataset& data) {
    write_dataset(context, path("samples"), data);
    return contents_of(path("samples"));
  };
  const DatasetOptions options{.label_column = "user"};
  EXPECT_TRUE(saved(dataset_of_frame(context, frame, options)) ==
              saved(read_dataset(context, file, options)));
  const Samples samples = samples_of_frame(context, frame, {.label_column = "item"});
  EXPECT_EQ(context.sum(samples.rows()), 300);
  EXPECT_EQ(samples.columns(), 5); // three users, their gaps, and the rating
}

TEST_F(Frames, FaultsOnOneRankAreNamedOnAll) {
  const auto error = [&] { return error_of([&] { ratings_of_frame(context, frame); }); };
  const bool is_last = comm.rank() == comm.size() - 1;
  if (is_last)
    ratings.back() = INFINITY;
  EXPECT_THAT(error(), HasSubstr("the table: row 300: the value is not finite"));
  if (is_last)
    users.back() = 3;
  EXPECT_THAT(error(), HasSubstr("a code without a word"));
  frame.columns[0].values = std::span(items).subspan(is_last ? 1 : 0);
  EXPECT_THAT(error(), HasSubstr("rows, and the first has"));
}

} // namespace
} // namespace talus::test
