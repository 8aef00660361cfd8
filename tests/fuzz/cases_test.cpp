#include "readers.hpp"
#include "support/fixtures.hpp"

#include <talus/runtime/runtime.hpp>

#include <set>

namespace talus::test {
namespace {

using FuzzCases = Parallel;

// The seeds are valid files. The others once crashed or hung a reader.
TEST_F(FuzzCases, AreReadOrRefused) {
  namespace fs = std::filesystem;
  if (!fs::exists(TALUS_FUZZ_CASES))
    GTEST_SKIP() << "the source tree is not here";
  const bool has_onnx = version().find("ONNX") != std::string::npos;
  const std::set<fs::path> cases(fs::recursive_directory_iterator(TALUS_FUZZ_CASES), {});
  for (const fs::path& file : cases)
    if (fs::is_regular_file(file) && (has_onnx || file.parent_path().filename() != "onnx")) {
      const bool read = try_reader(context, file.parent_path().filename(), file);
      EXPECT_TRUE(read || !file.filename().string().starts_with("seed")) << file;
    }
  EXPECT_GT(cases.size(), 20);
}

} // namespace
} // namespace talus::test
