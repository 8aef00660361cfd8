#include "comm/deadline.hpp"
#include "support/fixtures.hpp"

#include <thread>

namespace talus::test {
namespace {

using testing::ContainsRegex;
using testing::ThrowsMessage;

class Deadlines : public Parallel {
public:
  static constexpr double timeout = 0.3;

  const Communicator own{MPI_COMM_WORLD, timeout};
};

TEST_F(Deadlines, EveryRankNamesTheOneThatIsAway) {
  const Communicator derived = own.duplicate();
  if (comm.size() > 1 && comm.rank() != 1) {
    EXPECT_THAT([&] { derived.barrier(); },
                ThrowsMessage<PeerTimeout>(ContainsRegex("for ranks? (0, )?1,")));
  }
  comm.barrier(); // where rank 1 hears no call of `own`
  if (comm.rank() == 1)
    derived.barrier();
  comm.barrier();
}

TEST_F(Deadlines, ARankThatShowsProgressIsAwaitedForLonger) {
  const auto work_and_join = [&] {
    for (const Timer timer; comm.is_root() && timer.seconds() < 2.5 * timeout;) {
      comm::show_progress();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    EXPECT_EQ(own.sum(1), comm.size());
  };
  comm.barrier();
  EXPECT_NO_THROW(work_and_join());
}

TEST_F(Deadlines, RanksThatWaitForEachOtherAreTold) {
  const Communicator own(MPI_COMM_WORLD, comm.is_root() ? 2 * timeout : 60); // only one gives up
  const Communicator other = own.duplicate();
  if (comm.size() > 1 && comm.is_root()) {
    EXPECT_THAT([&] { other.barrier(); },
                ThrowsMessage<PeerTimeout>(HasSubstr("every other rank was waiting too")));
  }
  own.barrier();
  if (!comm.is_root())
    other.barrier();
  comm.barrier();
}

TEST_F(Deadlines, TheWatchdogEndsAProcessThatIsStuckInACall) {
  int calls = 0;
  comm::run_under_watchdog("to count", [&] { ++calls; }, 100);
  EXPECT_EQ(calls, 1);
  if (comm.size() == 1) {
    EXPECT_DEATH(comm::run_under_watchdog("to wake", [] { pause(); }, 0.01), "needed to wake");
  }
}

} // namespace
} // namespace talus::test
