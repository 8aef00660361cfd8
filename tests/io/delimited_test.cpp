#include "data/ratings/ratings_data.hpp"
#include "io/output/table_writer.hpp"
#include "io/text/dictionary.hpp"
#include "io/text/fields.hpp"
#include "io/text/plain_line.hpp"
#include "support/fixtures.hpp"

#include <fmt/format.h>

#include <map>
#include <random>
#include <set>

namespace talus::test {
namespace {

using Delimited = Parallel;
using namespace std::string_literals;

TEST_F(Delimited, EveryDialectGivesTheSameEntries) {
  const std::vector<Triple> expected{{"a", "7", 1.5}, {"b", "007", -2}, {"a", "x", 0}};
  for (const char* text : {
           "a,7,1.5\nb,007,-2\na,x,0\n",
           "a 7 1.5\nb 007 -2\na x 0",
           "  a \t 7   15e-1\n\n\nb\t007 -2.\na x +0\n",
           "user\titem\trating\na\t7\t1.5\nb\t007\t-2\na\tx\t0\n",
           "a::7::1.5::99\nb::007::-2::99\na::x::0::99\n",
           "u;i;r\r\na;7;1.5\r\n;;\r\nb;007;-2\r\na;x;0\r\n",
           "a|7|1.5\rb|007|-2\ra|x|0\r",
           "a;7;1,5\r\nb;007;-2\ra;x;0,0\n",
           "u,i,r\na,7,\"1,5\"\nb,007,-2\na,x,0\n",
           "Ratings, as of today\n\nuser,item,rating\na,7,1.5\nb,007,-2\na,x,0\n",
           "user,item,rating,text\na,7,1.5,\"so\n1,2,3,4\ngood\"\nb,007,-2,\na,x,0,bad\n",
           "\xef\xbb\xbf\"a\",\"7\",\"1.5\"\n b , 007 , -2\na,x,0\n",
           "# made today\n%another\n#user,item,rating\na,7,1.5\n# 1,2,3\nb,007,-2\na,x,0\n",
       })
    EXPECT_EQ(triples_of(ratings_from(text)), expected) << text;
}

TEST_F(Delimited, IdsStayAsTheyWereWritten) {
  const std::vector<Triple> expected{{"18446744073709551615", "Toy \"Story\", 2", 1},
                                     {"18446744073709551614", "東京", 2},
                                     {"#tag", "-1", 3}};
  EXPECT_EQ(triples_of(ratings_from("18446744073709551615,\"Toy \"\"Story\"\", 2\",1\n"
                                    "18446744073709551614,東京,2\n#tag,-1,3\n")),
            expected);
}

TEST_F(Delimited, ColumnsAreChosenByNameOrNumber) {
  const std::string text = ",Rating,Item,User\n0,4,film,ann\n";
  const std::vector<Triple> expected{{"ann", "film", 4}};
  EXPECT_EQ(triples_of(ratings_from(text, {.columns = {"user", "ITEM", "rating"}})), expected);
  EXPECT_EQ(triples_of(ratings_from(text, {.columns = {"4", "3", "2"}})), expected);
  EXPECT_EQ(triples_of(ratings_from(text)), expected);
  EXPECT_THAT(error_of([&] { ratings_from(text, {.columns = {"user", "film", "rating"}}); }),
              HasSubstr("no column 'film'"));
}

TEST_F(Delimited, AHeaderInACommentCostsNoEntry) {
  const std::vector<Triple> expected{{"1", "2", 3}, {"2", "3", 4}};
  EXPECT_EQ(triples_of(ratings_from("#u,i,r\n1,2,3\n2,3,4", {.text = {.header = true}})), expected);
  EXPECT_EQ(triples_of(ratings_from("# r u i\n3 1 2\n4 2 3", {.columns = {"u", "i", "r"}})),
            expected);
}

TEST_F(Delimited, TrainingAndPredictingReadAFileAlike) {
  for (const char* text :
       {"u1,movie::a,4\nu2,movie::b,3\n", "alice x,y 4\nbob z 3\n", "#a,b,1\nc,d,2\n"})
    EXPECT_EQ(triples_of(ratings_from(text, {.require_values = false})),
              triples_of(ratings_from(text)));
  EXPECT_EQ(ratings_from("#a,b,1\nc,d,2\n").summary().entries, 2);
}

TEST_F(Delimited, PairsNeedNoValues) {
  const ReadOptions pairs{.require_values = false};
  EXPECT_EQ(ratings_from("who,what\n1,2\n3,4\n", pairs).summary().entries, 2);
  EXPECT_EQ(ratings_from("user,item\nann,Toy Story 2\n", pairs).summary().entries, 1);
  EXPECT_EQ(ratings_from("bob,Up\nann,Toy Story 2\n", pairs).summary().entries, 2);
  EXPECT_FALSE(ratings_from("1 2\n", pairs).summary().has_values);
}

TEST_F(Delimited, FaultsAreNamedWithTheirLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"1,2,abc\n1,3,4\n", "ratings:1: the value 'abc' is not a number"},
           {"a,b,NA\nc,d,4\n", "ratings:1: the value 'NA' is not a number"},
           {"a,b,nan\nc,d,4\n", "ratings:1: the value 'nan' is not finite"},
           {"u,i,r\n1,2,3\n\n1,3,1e999\n", "ratings:4: the value '1e999' is not finite"},
           {"1,2,3\n1,3,4\n1,3\n", "ratings:3: expected 3 fields"},
           {"1,2,3\n1,3,4,5\n", "ratings:2: expected 3 fields"},
           {"1;2;3\n1;3;4,500\n", "`.decimal = comma`"},
           {"1;2;3.5\n1;3;4,500\n", "ratings:2: "},
           {"1,2,3\n,3,4\n", "ratings:2: the row id is missing"},
           {"1,2,3\n1,3,\n", "ratings:2: the value is missing"},
           {"1,2,3\n1,2,3\n\"1,3,4\n", "ratings:3: a quote is not closed"},
           {"1,2\n3,4\n", "ratings:1: expected a row id, a column id and a value"},
           {"1,2,3\n" + std::string(17 << 20, 'x'), "ratings:2: the line is longer"},
           {"a,b,c,rating\n1,2,3,4\n",
            "ratings:1: the columns 'a, b, c, rating' leave it in doubt"},
           {"#ai,x,1\nweb,x,2\n#ml,y,NA\n", "ratings:3: the value 'NA'"},
           {"\n\n", "no entries"},
           {"\x1f\x8b\x08\x08", "truncated"},
           {"1\0 \0"s, "`.encoding = "},
           {"PK\x03\x04", "a zip archive"},
       })
    EXPECT_THAT(error_of([&, &text = text] { ratings_from(text, {.missing = Missing::error}); }),
                HasSubstr(message));
  EXPECT_THAT(error_of([&] { read_ratings(context, path("absent")); }),
              HasSubstr("absent: cannot read: No such file"));
}

TEST_F(Delimited, TheEarliestFaultWinsWhereverItIs) {
  for (const int bad : {2, 499, 500, 501, 999}) {
    std::string text;
    for (int line = 1; line <= 1000; ++line)
      text += line == bad || line == 1000 ? "1 2 x\n" : "1 2 3\n";
    EXPECT_THAT(error_of([&] { ratings_from(text); }), HasSubstr(fmt::format(":{}:", bad)));
  }
}

TEST_F(Delimited, RandomFilesComeBackWholeAndAreNumberedAsOnOneRank) {
  std::mt19937 random(3);
  for (const int lines : {1, 2, 3, 17, 300, 30'000}) {
    std::vector<Triple> expected;
    std::set<std::string> rows;
    std::string text = "user,item,rating\n";
    const auto id = [&] {
      std::string name(1 + random() % 12, ' ');
      std::ranges::generate(name, [&] { return "ab,\" \n"[random() % 6]; });
      return name;
    };
    for (int line = 0; line < lines; ++line) {
      const auto& [row, column, value] = expected.emplace_back(
          id(), id(), std::ldexp(std::normal_distribution()(random), line % 40 - 20));
      rows.insert(row);
      text += io::csv_text(row) + ',' + io::csv_text(column);
      text += fmt::format(",{}{}", value, line % 2 == 0 ? "\n" : "\r\n");
    }
    const Ratings spread = ratings_from(text);
    EXPECT_TRUE(triples_of(spread) == expected);
    EXPECT_EQ(spread.summary().rows, std::ssize(rows));

    const Context self(MPI_COMM_SELF);
    const Ratings alone = read_ratings(self, path("ratings"));
    EXPECT_EQ(spread.summary().sum, alone.summary().sum);
    EXPECT_EQ(spread.summary().deviation, alone.summary().deviation);
    const auto all = data_of(alone).rows.ids.own_names(communicator_of(self));
    const Range own = comm.share(std::ssize(all));
    EXPECT_TRUE(data_of(spread).rows.ids.own_names(comm) ==
                std::vector(all.begin() + own.begin, all.begin() + own.end));
  }
}

TEST_F(Delimited, StatisticsHoldAtAnyScale) {
  for (const double scale : {1e-300, 1.0, 1e300}) {
    std::string text;
    for (const double x : {2, 4, 4, 4, 5, 5, 7, 9})
      text += fmt::format("1 1 {}\n", (x + 1000) * scale);
    const RatingsSummary summary = ratings_from(text).summary();
    EXPECT_NEAR(summary.mean / scale, 1005, 1e-10);
    EXPECT_NEAR(summary.deviation / scale, 2, 1e-10);
    EXPECT_EQ(summary.maximum, 1009 * scale);
  }
}

TEST(PlainLines, AreSplitAsTheFullSplitterSplitsThem) {
  std::mt19937 random(7);
  const std::string odd = ",: \t\"#%\r\n\0\xc3"s;
  for (const std::string delimiter : {",", " ", "\t", "::", ", "}) {
    int taken = 0;
    for (int i = 0; i < 5000; ++i) {
      std::string text;
      for (int field = 0; field < 3; ++field)
        text.append(random() % 20, static_cast<char>('a' + field))
            .append(field < 2 ? delimiter : "\n");
      for (auto faults = random() % 3; faults > 0; --faults)
        text[random() % text.size()] = odd[random() % odd.size()];
      text.append(io::plain_line_padding, '\0');
      std::vector<std::string_view> fields(3);
      const char* after = io::split_plain_line(text.data(), delimiter, fields);
      if (after == nullptr)
        continue;
      ++taken;
      std::string_view line(text.data(), text.find('\n'));
      ASSERT_EQ(after, line.data() + line.size() + 1) << text;
      line.remove_suffix(line.ends_with('\r') ? 1 : 0);
      EXPECT_FALSE(io::starts_with_comment_sign(line)) << text;
      EXPECT_TRUE(std::ranges::equal(io::FieldSplitter({delimiter}).split(line), fields)) << text;
    }
    EXPECT_GT(taken, 1000) << delimiter;
  }
}

TEST(Dictionaries, NumberAndKeepNamesOfEveryLength) {
  std::mt19937 random(9);
  io::Dictionary dictionary;
  std::map<std::string, io::Index> numbers;
  for (int i = 0; i < 20'000; ++i) {
    std::string name(random() % 12, ' ');
    std::ranges::generate(name, [&] { return "\0a\xff"[random() % 3]; });
    ASSERT_EQ(dictionary.add(name), numbers.emplace(name, numbers.size()).first->second);
  }
  const std::vector<std::string> names = std::move(dictionary).take_names();
  for (const auto& [name, number] : numbers)
    EXPECT_EQ(names.at(number), name);
}

TEST(Numbers, ShortDecimalsAreRoundedAsStrtodRoundsThem) {
  std::mt19937 random(5);
  for (int i = 0; i < 20'000; ++i) {
    const std::string text = fmt::format("{}.{}", random() % 1000, random() % 100'000'000);
    EXPECT_EQ(io::to_finite(text), std::strtod(text.c_str(), nullptr)) << text;
  }
  for (const char* text : {"", ".", "1.2.3", "1..2", "+-1", "1e", "0x10", "1 "})
    EXPECT_THROW(io::to_finite(text), io::LineError) << text;
}

} // namespace
} // namespace talus::test
