#include "io/formats/entry_list.hpp"
#include "support/fixtures.hpp"

#include <random>

namespace talus::test {
namespace {

using EntryBits = std::tuple<io::Index, io::Index, std::uint64_t>;

EntryBits bits_of_entry(const io::Entry& entry) {
  return {entry.row, entry.column, std::bit_cast<std::uint64_t>(entry.value)};
}

std::vector<EntryBits> bits_of_list(const io::EntryList& list) {
  std::vector<EntryBits> all;
  list.for_each([&](const io::Entry& entry) { all.push_back(bits_of_entry(entry)); });
  return all;
}

TEST(EntryList, RatingsAsPeopleWriteThemArePacked) {
  for (const double value : {0.0, -0.0, 3.7, 4.5, -9.99, 3.7606, 200.0})
    EXPECT_TRUE(io::PackedEntry::of({8'388'607, 524'287, value})) << value;
}

TEST(EntryList, EveryBitComesBackWhereverAnEntryDoesNotFit) {
  std::mt19937 random(1);
  const std::vector<io::Entry> odd{{1 << 23, 0, 1}, {0, 1 << 19, 1}, {0, 0, 200.5},
                                   {0, 0, 1.0 / 3}, {0, 0, NAN},     {0, 0, -0.0}};
  for (const io::Entry& outlier : odd) {
    io::EntryList all;
    std::vector<EntryBits> expected;
    for (const io::Index offset : {0, 9'000'000}) {
      io::EntryList part;
      const auto place = random() % 40'000;
      for (unsigned n = 0; n < 40'000; ++n) {
        const io::Entry usual{static_cast<io::Index>(random() % 5000), n % 700,
                              (static_cast<int>(random() % 4001) - 2000) / 100.0};
        const io::Entry entry = n == place ? outlier : usual;
        part.push_back(entry);
        expected.push_back(bits_of_entry({entry.row + offset, entry.column + offset, entry.value}));
      }
      all.splice(std::move(part), offset, offset);
      all.push_back({1, 2, 3});
      expected.push_back(bits_of_entry({1, 2, 3}));
    }
    EXPECT_TRUE(bits_of_list(all) == expected);

    io::EntryList::Scratch scratch;
    for (int piece = 0; piece < all.pieces(); ++piece) {
      const auto cuts = all.group_piece(
          piece, 256, [](const io::Entry& entry) { return entry.row % 256; }, scratch);
      for (int bin = 0; bin < 256; ++bin)
        all.for_each_in(piece, {cuts[bin], cuts[bin + 1]},
                        [&](const io::Entry& entry) { ASSERT_EQ(entry.row % 256, bin); });
    }
    std::vector<EntryBits> grouped = bits_of_list(all);
    std::ranges::sort(grouped);
    std::ranges::sort(expected);
    EXPECT_TRUE(grouped == expected);
  }
}

} // namespace
} // namespace talus::test
