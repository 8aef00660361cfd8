#include "data/samples/sample_table.hpp"
#include "io/formats/array_format.hpp"
#include "support/fixtures.hpp"

#include <talus/talus.hpp>

#include <fmt/format.h>

#include <map>
#include <random>

// Every format gives the same samples, to either public type.
namespace talus::test {
namespace {

using Values = std::vector<double>;

class Formats : public Parallel {
public:
  /// Three samples of two features. None of the fractions is a float.
  const Values features{0.1, 0, 0, 1.0 / 3, -2.7, 1e-3};
  const Values labels{1, 0, 1};

  std::string npy(const std::string& name, const Values& values, const char* shape) const {
    return write(name, io::npy_header("<f8", shape) +
                           std::string(reinterpret_cast<const char*>(values.data()),
                                       values.size() * sizeof(double)));
  }

  /// Files of the features, and whether each lacks the labels.
  std::vector<std::pair<std::string, bool>> files() const {
    const double third = features[3];
    const std::string csv =
        write("csv", fmt::format("a,b,label\n0.1,0,1\n0,{},0\n-2.7,1e-3,1\n", third));
    write_dataset(context, path("binary"), read_dataset(context, csv));
    return {{csv, false},
            {path("binary"), false},
            {write("libsvm", fmt::format("1 1:0.1\n0 2:{}\n1 1:-2.7 2:1e-3\n", third)), false},
            {write("bare", fmt::format("0.1,0\n0,{}\n-2.7,1e-3\n", third)), true},
            {npy("npy", features, "(3, 2)"), true},
            {write("matrix", fmt::format("%%MatrixMarket matrix coordinate real general\n3 2 5\n"
                                         "3 2 1e-3\n1 1 0.05\n2 2 {}\n3 1 -2.7\n1 1 0.05\n",
                                         third)),
             true}};
  }

  template <class View>
  Values whole(const View& own) const {
    const View all = comm::take_rows(comm, own, {0, comm.sum(own.extent_int(0))});
    return {all.data(), all.data() + all.size()};
  }

  Values dense(const Dataset& data) const {
    const auto* sparse = std::get_if<SparseRows>(&data.features);
    if (sparse == nullptr)
      return whole(std::get<HostMatrix<double>>(data.features));
    const HostMatrix<double> rows("talus::test::rows", data.rows(), data.columns());
    for (std::int64_t i = 0; i < data.rows(); ++i)
      for (std::int64_t k = sparse->offsets(i); k < sparse->offsets(i + 1); ++k)
        rows(i, sparse->indices(k)) = sparse->values(k);
    return whole(rows);
  }
};

TEST_F(Formats, EachGivesTheSameDatasetAndTheSameSamples) {
  Values singles = features;
  for (double& value : singles)
    value = static_cast<float>(value);
  const std::array label_files{
      write("y.txt", "1\n0\n1\n"), npy("y.npy", labels, "(3,)"),
      write("y.mtx", "%%MatrixMarket matrix array real general\n3 1\n1\n0\n1\n")};
  for (const auto& [file, bare] : files())
    for (const std::string& label_file : label_files) {
      SCOPED_TRACE(fmt::format("{} with {}", file, label_file));
      const std::string labels_path = bare ? label_file : "";
      const Dataset data = read_dataset(context, file, {.labels_path = labels_path});
      EXPECT_EQ(dense(data), features);
      EXPECT_EQ(whole(data.labels.value_or(HostVector<double>())), labels);
      const Samples samples = read_samples(context, file, {.labels_path = labels_path});
      EXPECT_EQ(whole(samples.features), singles);
      EXPECT_EQ(whole(samples.labels), labels);
    }
}

TEST_F(Formats, FeaturesWithoutTheirLabelsSurviveConversion) {
  const std::string bare = write("x", "a,b\n1,2\n3,4\n5,6\n");
  const Dataset data = read_dataset(context, bare, {.labels_path = write("y", "no\nyes\nno\n")});
  write_dataset(context, path("binary"), data);
  const Dataset again = read_dataset(context, path("binary"));
  EXPECT_EQ(again.label_names, (std::vector<std::string>{"no", "yes"}));
  const Dataset later =
      read_dataset(context, write("later", "b,a\n8,7\n"), {.encoding = again.encoding});
  EXPECT_EQ(dense(later), (Values{7, 8}));
  EXPECT_FALSE(later.labels);
}

TEST_F(Formats, AnUnknownFileIsTakenForWhatItsFormatHolds) {
  const auto kind_of = [&](const std::string& file, const AnyOptions& options = {}) {
    return read_any(context, file, options).index() == 0 ? DataKind::ratings : DataKind::samples;
  };
  const std::string narrow = write("narrow", "1,2,3\n1,2,4\n");
  EXPECT_EQ(kind_of(narrow), DataKind::ratings);
  EXPECT_EQ(count_repeats(context, read_ratings(context, narrow)), 1);
  EXPECT_EQ(kind_of(narrow, {.samples = {.label_column = "1"}}), DataKind::samples);
  EXPECT_EQ(kind_of(write("wide", "1,2,3,4,5\n")), DataKind::samples);
  const std::string array = npy("npy", features, "(3, 2)");
  EXPECT_EQ(kind_of(array), DataKind::samples);
  EXPECT_THAT(error_of([&] { read_ratings(context, array); }),
              HasSubstr("holds samples and not ratings"));
}

TEST_F(Formats, AnErrorCarriesItsOptions) {
  try {
    read_dataset(context, write("counted", "0,1,2\n5,6,1\n"));
    FAIL();
  } catch (const Error& error) {
    ASSERT_EQ(error.options().size(), 2U);
    EXPECT_EQ(error.options()[0].name, "header");
    EXPECT_EQ(error.options()[1].value, "0");
    const auto as_keyword = [](const OptionMention& option) {
      return option.name + "=" + option.value;
    };
    EXPECT_THAT(spell_options(error.what(), as_keyword),
                testing::EndsWith("give header=1, and otherwise header=0"));
    EXPECT_EQ(spell_options("'`.a`' and `.open", as_keyword), "'`.a`' and `.open");
  }
}

TEST_F(Formats, LinesEndInAnyWayAndReachEveryRank) {
  std::vector<std::string> lines;
  read_lines(context, write("lines", "a\r\n\r\nb\rc\n\nd"),
             [&](std::string_view line) { lines.emplace_back(line); });
  EXPECT_EQ(lines, (std::vector<std::string>{"a", "", "b", "c", "", "d"}));
}

TEST_F(Formats, RepeatsAreCountedAndSummedInAFileOfManyBins) {
  std::mt19937 random(1);
  std::map<std::pair<int, int>, int> counts;
  std::string text;
  constexpr int entries = 80'000;
  for (int n = 0; n < entries; ++n) {
    const std::pair<int, int> pair(random() % 700, random() % 900);
    ++counts[pair];
    text += fmt::format("u{},i{},1\n", pair.first, pair.second);
  }
  EXPECT_EQ(count_repeats(context, ratings_from(text)), entries - std::ssize(counts));
  const RatingsSummary summed = ratings_from(text, {.repeats = Repeats::sum}).summary();
  EXPECT_EQ(summed.entries, std::ssize(counts));
  EXPECT_EQ(summed.sum, entries);
}

} // namespace
} // namespace talus::test
