#include "io/output/text_output.hpp"
#include "io/tensors/tensor_file.hpp"
#include "support/fixtures.hpp"

#include <sys/resource.h>

#include <csignal>
#include <numeric>

namespace talus::test {
namespace {

constexpr io::FileFormat format{"test", 2};

class TensorFiles : public Parallel {
public:
  void save(const std::string& name, std::int64_t count, io::FileFormat as = format) {
    const Range own = comm.share(count);
    std::vector<float> values(own.size());
    std::iota(values.begin(), values.end(), static_cast<float>(own.begin));
    io::write_tensor_file(comm, path(name), as,
                          {io::tensor_part<float>("x", {count}, own.begin, values)},
                          {{"note", "kept"}});
  }

  std::string error_opening(const std::string& file) {
    return error_of([&] { const io::TensorFile opened(comm, file, format); });
  }

  std::ptrdiff_t files() const {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  }
};

TEST_F(TensorFiles, PartsComeBackWhole) {
  save("t", 5);
  const io::TensorFile file(comm, path("t"), format);
  std::vector<float> values(4);
  file.read("x", {5}, 1, std::span(values));
  EXPECT_EQ(values, (std::vector<float>{1, 2, 3, 4}));
  EXPECT_EQ(file.metadata().at("note"), "kept");
  EXPECT_THAT(error_of([&] { file.read("x", {4}, 0, std::span(values)); }), HasSubstr("shape"));
}

TEST_F(TensorFiles, EveryChangedByteAndEveryTruncationIsRefused) {
  save("t", 5);
  const std::string good = contents_of(path("t"));
  for (std::size_t at = 0; at < good.size(); at += comm.size()) {
    std::string changed = good;
    changed[at] ^= 1;
    EXPECT_THAT(error_opening(write("bad", changed)), HasSubstr("bad: ")) << at;
    EXPECT_THAT(error_opening(write("bad", good.substr(0, at))), HasSubstr("bad: ")) << at;
  }
}

TEST_F(TensorFiles, OtherFormatsAndNewerVersionsAreRefusedByName) {
  save("t", 1, {"other", 1});
  EXPECT_THAT(error_opening(path("t")), HasSubstr("not a Talus test file"));
  save("t", 1, {"test", 3});
  EXPECT_THAT(error_opening(path("t")), HasSubstr("format version 3"));
}

TEST_F(TensorFiles, AFailedWriteLeavesTheOldFileAndNothingElse) {
  save("t", 5);
  const std::string good = contents_of(path("t"));
  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit tight{35'000, old.rlim_max}; // only the last rank's part passes it
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const std::string tensor_error = error_of([&] { save("t", 10'000); });
  const std::string text_error = error_of([&] {
    io::TextOutput output(comm, path("t"));
    output.append_items(40'000, [](std::int64_t, std::string& text) { text += 'x'; });
    output.commit();
  });
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);
  comm.barrier();
  EXPECT_THAT(tensor_error, HasSubstr("t: cannot write: File too large"));
  EXPECT_THAT(text_error, HasSubstr("t: cannot write: File too large"));
  EXPECT_EQ(contents_of(path("t")), good);
  EXPECT_EQ(files(), 1);
}

TEST_F(TensorFiles, PartsOfManyChunksComeBackWhole) {
  constexpr std::int64_t count = 2'500'001;
  save("t", count);
  std::vector<float> values(count);
  io::TensorFile(comm, path("t"), format).read("x", {count}, 0, std::span(values));
  std::vector<float> expected(count);
  std::iota(expected.begin(), expected.end(), 0.F);
  EXPECT_TRUE(values == expected);
}

TEST_F(TensorFiles, AWriterLeavesTheTemporaryFileOfALiveOneAlone) {
  io::TextOutput slow(comm, path("t"));
  slow.append("slow");
  save("t", 5);
  slow.commit();
  EXPECT_EQ(contents_of(path("t")), "slow");
}

TEST_F(TensorFiles, LinksAndLongNamesWork) {
  const std::string name(250, 'n');
  save(name, 1);
  comm.on_root([&] { std::filesystem::create_symlink(name, path("link")); });
  save("link", 7);
  EXPECT_TRUE(std::filesystem::is_symlink(path("link")));
  EXPECT_EQ(io::TensorFile(comm, path(name), format).info("x").elements(), 7);
}

} // namespace
} // namespace talus::test
