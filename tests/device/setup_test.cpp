#include "comm/message_buffer.hpp"
#include "runtime/rank_layout.hpp"
#include "support/fixtures.hpp"

#include <talus/core/error.hpp>

namespace talus::test {
namespace {

using testing::ElementsAre;

/// Two sockets, and then a third domain beside the first. GPUs a and b hang on the second.
machine::Topology node_with_gpus() {
  machine::Topology topology;
  topology.domains = {{.id = 0, .cpus = {}}, {.id = 4, .cpus = {}}, {.id = 5, .cpus = {}}};
  topology.distances = {{10, 20, 12}, {20, 10, 20}, {12, 20, 10}};
  topology.gpus = {{"", "a", 4}, {"", "b", 4}, {"", "c", 0}, {"", "d", 5}};
  return topology;
}

std::vector<machine::VisibleGpu> visible(std::string_view letters) {
  std::vector<machine::VisibleGpu> gpus;
  for (const char letter : letters)
    gpus.push_back({"GPU", std::string(1, letter)});
  return gpus;
}

TEST(Gpus, EachRankGetsTheNearestThatIsFree) {
  const auto assigned = [](std::string_view gpus, const std::vector<int>& domains) {
    return machine::assign_gpus(node_with_gpus(), visible(gpus), domains);
  };
  EXPECT_THAT(assigned("abcd", {0, 1, 1, 2}), ElementsAre(2, 0, 1, 3));
  EXPECT_THAT(assigned("abcd", {0, 0, 0}), ElementsAre(2, 3, 0));
  EXPECT_THAT(assigned("ac", {2, 0}), ElementsAre(0, 1));
  EXPECT_THAT(assigned("ac", {0, 0, 1, 1}), ElementsAre(1, 1, 0, 0));
  EXPECT_THAT(assigned("xy", {0, 0, 0}), ElementsAre(0, 1, 0));
}

TEST(Gpus, ABuildForAnotherArchitectureNamesTheRemedy) {
  EXPECT_EQ(machine::check_capability({"H100", "", 90}, 90), "");
  EXPECT_THAT(machine::check_capability({"A40", "", 86}, 80), HasSubstr("cuda_arch=86"));
  EXPECT_THAT(error_of([] { machine::check_capability({"A100", "", 80}, 90); }),
              HasSubstr("built for compute capability 9.0, but the A100 has 8.0; rebuild"));
}

TEST(Gpus, AChoiceOfOneThatIsNotThereIsRefused) {
  EXPECT_NO_THROW(machine::check_device_choice(4, "3,1", "1"));
  EXPECT_NO_THROW(machine::check_device_choice(4, nullptr, "3"));
  for (const char* visible : {"4", "0,4", "-1", "", "all"})
    EXPECT_THAT(error_of([&] { machine::check_device_choice(4, visible, nullptr); }),
                HasSubstr("KOKKOS_VISIBLE_DEVICES is '" + std::string(visible)));
  EXPECT_THAT(error_of([] { machine::check_device_choice(4, "3,1", "2"); }),
              HasSubstr("KOKKOS_DEVICE_ID is '2', but this rank has 2 GPUs"));
}

TEST(Gpus, TheSettingOverridesWhatMpiReports) {
  EXPECT_EQ(comm::device_message_path(nullptr, true), MessagePath::direct);
  EXPECT_EQ(comm::device_message_path("", false), MessagePath::staged);
  EXPECT_EQ(comm::device_message_path("0", true), MessagePath::staged);
  EXPECT_EQ(comm::device_message_path("1", false), MessagePath::direct);
  EXPECT_THROW(comm::device_message_path("yes", true), OptionError);
}

using DeviceSetup = Parallel;

TEST_F(DeviceSetup, RanksShareOutTheGpusThatTheySee) {
  EXPECT_EQ(runtime::choose_gpu(comm, node_with_gpus(), 1, visible("cab")), (comm.rank() + 1) % 3);
  EXPECT_EQ(runtime::choose_gpu(comm, node_with_gpus(), 1, visible(comm.is_root() ? "ca" : "cb")),
            comm.rank() < 2 ? 1 : 0);
}

TEST_F(DeviceSetup, TooLittleMemoryNamesTheRemedyOnAllRanks) {
  EXPECT_THAT(error_of([&] {
                comm.agree([&] {
                  allocate<Vector<char>>(context.space(), "talus::test::huge",
                                         comm.is_root() ? 1LL << 50 : 1);
                });
              }),
              HasSubstr(host_backend ? "out of memory; use more nodes" : "use more GPUs"));
  EXPECT_THAT(explain(std::runtime_error("Kokkos ERROR: Cuda memory space failed to allocate 9 GiB "
                                         "(label=\"talus::mf::rows\").")),
              HasSubstr("use more GPUs"));
  EXPECT_THAT(
      explain(std::runtime_error("Kokkos ERROR: SYCLDeviceUSM memory space failed to allocate")),
      HasSubstr("use more GPUs"));
  EXPECT_EQ(explain(Error("Kokkos.csv: no such file")), "Kokkos.csv: no such file");
}

} // namespace
} // namespace talus::test
