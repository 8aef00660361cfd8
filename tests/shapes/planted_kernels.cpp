#include "counted_launches.hpp"

#include "core/kokkos/lanes.hpp"
#include "core/kokkos/spans.hpp"

namespace talus::test {
namespace {

volatile std::int64_t sink;

void walk(std::int64_t begin, std::int64_t end, std::int64_t stride) {
  for (std::int64_t at = begin; at < end; at += stride)
    sink = at;
}

} // namespace

void launch_balanced(std::int64_t rows) {
  for_each_span("talus::test::planted", {}, rows, {},
                [](std::int64_t, std::int64_t) { walk(0, 9, 1); });
}

void launch_one_warp_for_all(std::int64_t rows) {
  for_each_group<Warp>("talus::test::planted", {}, 1, [&](const Warp& warp) {
    warp.each([&](int lane) { walk(lane, 9 * rows, warp.width()); });
  });
}

void launch_with_one_long_row(std::int64_t rows) {
  for_each_span("talus::test::planted", {}, rows, {},
                [&](std::int64_t row, std::int64_t) { walk(0, row == 7 ? rows : 9, 1); });
}

} // namespace talus::test
