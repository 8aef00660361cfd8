#include "support/fixtures.hpp"

#include "comm/slices.hpp"
#include "data/schema/names.hpp"
#include "io/text/values.hpp"

#include <talus/io/split.hpp>

#include <fmt/format.h>

#include <ctime>
#include <random>

namespace talus::test {
namespace {

using Columns = Parallel;

/// Writes cents as a spreadsheet would.
std::string with_groups(std::int64_t cents, const std::string& group, char decimal) {
  std::string text = std::to_string(cents / 100);
  for (auto at = std::ssize(text) - 3; at > 0; at -= 3)
    text.insert(at, group);
  return fmt::format("{}{}{:02}", text, decimal, cents % 100);
}

TEST(Values, AmountsReadBackInEveryStyle) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto cents = static_cast<std::int64_t>(random() >> (20 + random() % 44));
    const double value = static_cast<double>(cents) / 100;
    for (const auto& [text, decimal, expected] :
         {std::tuple{"$" + with_groups(cents, ",", '.'), Decimal::point, value},
          std::tuple{"(" + with_groups(cents, "'", '.') + ")", Decimal::point, -value},
          std::tuple{"-" + with_groups(cents, ".", ',') + " €", Decimal::comma, -value},
          std::tuple{with_groups(cents, "\u202f", ',') + "%", Decimal::comma, value}})
      ASSERT_EQ(io::to_amount(text, decimal).value_or(io::Amount{NAN}).value, expected) << text;
  }
  for (const char* text : {"1,2,3", "12,34", "0,123", "1,2345", "$", "(1)", "5 kg", "1.2.3", "--5"})
    EXPECT_FALSE(io::to_amount(text, Decimal::point)) << text;
}

TEST(Values, TimesReadBackInEverySpelling) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    const auto seconds = static_cast<std::time_t>(random() % 3'000'000'000);
    std::tm time{};
    gmtime_r(&seconds, &time);
    for (const auto& [format, day_first] :
         {std::pair{"%FT%TZ", true}, std::pair{"%Y/%m/%d %T", false},
          std::pair{"%d.%m.%Y %T", true}, std::pair{"%d/%m/%Y %T", true},
          std::pair{"%m/%d/%Y %I:%M:%S %p", false}, std::pair{"%b %d, %Y %T", true}}) {
      std::string text(64, '\0');
      text.resize(std::strftime(text.data(), text.size(), format, &time));
      const io::Time read = io::to_time(text);
      ASSERT_NEAR((day_first ? read.day_first : read.month_first).value_or(0) * 86'400,
                  static_cast<double>(seconds), 1e-3)
          << text;
    }
  }
  for (const char* text : {"2024-02-30", "1.2.10", "7590-VHVEG", "3:1", "10-20", "May"})
    EXPECT_FALSE(io::to_time(text)) << text;
}

TEST(Roles, TheUsualSpellingsHaveOne) {
  using enum data::Role;
  for (const auto& [role, names] :
       std::initializer_list<std::pair<data::Role, std::vector<std::string>>>{
           {user,
            {"userId", "USER_ID", "User-ID", "userid", "reviewerID", "Customer ID",
             "user_id:token"}},
           {item, {"movieId", "ISBN", "parent_asin_id", "StockCode", "product_name"}},
           {value, {"Book-Rating", "overall", "play_count"}},
           {time, {"InvoiceDate", "unixReviewTime", "created_at", "timestamp:float"}},
           {index, {"", "Unnamed: 0", "Unnamed: 0.1"}},
           {none, {"user1", "customer_age", "avg_rating", "order_id", "David"}}})
    for (const std::string& name : names)
      EXPECT_EQ(data::meaning_of(name).role, role) << name;
}

TEST_F(Columns, AStrayWordIsFoundWhereverItIs) {
  constexpr int rows = 3000;
  for (const int stray : {0, 1500, rows - 1}) {
    std::string text = "x,colour,label\n";
    for (int row = 0; row < rows; ++row)
      text += fmt::format("{},{},{}\n", row == stray ? "l7" : std::to_string(row % 9),
                          row % 2 == 0 ? "red" : "blue", row % 2);
    EXPECT_THAT(error_of([&] { read_dataset(context, write("data.csv", text)); }),
                HasSubstr(fmt::format("data.csv:{}: in column x, the value 'l7'", stray + 2)));
  }
}

TEST_F(Columns, FillsComeFromTheTrainingRowsAloneAndNotFromTheRanks) {
  constexpr int rows = 9000;
  std::mt19937_64 random(3);
  std::string text = "x,label\n";
  long double sum = 0;
  int count = 0;
  for (int row = 0; row < rows; ++row) {
    const bool held_out = row % 3 == 2;
    const double x =
        std::ldexp(static_cast<double>(random() % 1'000'001) - 5e5, held_out ? 0 : -20) / 3;
    text += fmt::format("{},{}\n", row % 5 == 0 ? "NA" : fmt::to_string(x), row % 2);
    sum += row % 5 == 0 || held_out ? 0 : x;
    count += row % 5 == 0 || held_out ? 0 : 1;
  }
  const std::string file = write("data.csv", text);
  const auto first_gaps = [&](const Context& ranks) {
    Dataset train = read_dataset(ranks, file);
    const Dataset test = hold_out(ranks, train, {.every = 3});
    const auto row_of = [&](const Dataset& data, std::int64_t row) {
      return comm::take_rows(communicator_of(ranks), std::get<HostMatrix<double>>(data.features),
                             {row, row + 1})(0, 0);
    };
    return std::pair(row_of(train, 0), row_of(test, 1));
  };
  const auto [in_train, in_test] = first_gaps(context);
  EXPECT_NEAR(in_train, static_cast<double>(sum / count), 1e-11);
  EXPECT_EQ(in_test, in_train);
  EXPECT_EQ(first_gaps(Context(MPI_COMM_SELF)).first, in_train);
}

} // namespace
} // namespace talus::test
