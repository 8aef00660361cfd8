#include "support/fixtures.hpp"

#include <talus/runtime/runtime.hpp>

#include <gtest/gtest.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <iostream>
#include <optional>

namespace {

/// Shows the failures of a rank whose usual output is switched off.
class FailurePrinter : public testing::EmptyTestEventListener {
public:
  explicit FailurePrinter(int rank) : rank_(rank) {}

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.failed())
      std::cout << "[rank " << rank_ << "] " << result << '\n' << std::flush;
  }

private:
  int rank_;
};

} // namespace

#ifdef __SANITIZE_ADDRESS__
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libpmix";
}

// Up to GCC 13 the sanitizer misjudges a block of thread-local storage that happens to start 16
// bytes into a page, and its leak check then crashes. Such blocks are still scanned without this.
extern "C" const char* __asan_default_options() {
  return "intercept_tls_get_addr=0:allocator_may_return_null=1";
}
#endif

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::optional<talus::Runtime> runtime;
  {
#ifdef __SANITIZE_ADDRESS__
    const __lsan::ScopedDisabler mpi_leaks_as_it_starts;
#endif
    runtime.emplace(argc, argv);
  }
  const talus::Context context;
  if (context.rank() != 0) {
    auto& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter(context.rank()));
  }
  const int failed = RUN_ALL_TESTS();
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check(); // before MPI lets go of what it never frees
#endif
  const bool ran_any = testing::UnitTest::GetInstance()->test_to_run_count() > 0;
  return communicator_of(context).sum(failed) == 0 && ran_any ? 0 : 1;
}
