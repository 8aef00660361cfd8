#include "comm/session.hpp"
#include "support/fixtures.hpp"

#include <talus/runtime/runtime.hpp>

namespace talus::test {
namespace {

TEST(Runtime, LeavesRunningWhatItDidNotStart) {
  int argc = 0;
  char** argv = nullptr;
  const int threads = Context().threads();
  {
    const Runtime second(argc, argv, {.threads = 7});
  }
  EXPECT_TRUE(comm::mpi_running());
  EXPECT_TRUE(Kokkos::is_initialized());
  EXPECT_EQ(Context().threads(), threads);
}

} // namespace
} // namespace talus::test
