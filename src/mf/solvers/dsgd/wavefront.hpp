#pragma once

#include "core/util/range.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

namespace talus::mf {

/// Decides which of a rank's blocks may run, with no barrier between strata. Thread-safe.
///
/// In each stratum, a row block takes over the column block that the next row block had in the
/// stratum before. So a task waits for just two others, whoever runs them. The last row block gets
/// its columns from the next rank or, if the ring is `closed` on this rank, from the first.
class Wavefront {
public:
  struct Task {
    int row_block;
    int stratum;
  };

  Wavefront(int row_blocks, int strata, bool closed)
      : rows_(row_blocks), strata_(strata), closed_(closed) {}

  /// Takes the earliest task that is ready and that nobody has taken; among the `preferred` row
  /// blocks if it can, whose factors are likely to be in the caller's cache.
  std::optional<Task> claim(Range preferred = {}) {
    for (;;) {
      auto task = earliest_ready(preferred);
      if (!task)
        task = earliest_ready({0, std::ssize(rows_)});
      if (!task)
        return std::nullopt;
      int idle = 2 * task->stratum;
      if (rows_[task->row_block].compare_exchange_strong(idle, idle + 1))
        return task;
    }
  }

  void finish(Task task) { ++rows_[task.row_block]; }

  /// Records that the next column block has come from the next rank.
  void arrive() { ++arrivals_; }

  int strata_done(int row_block) const { return rows_[row_block] / 2; }

  bool finished() const {
    return std::ranges::all_of(rows_, [&](const auto& state) { return state == 2 * strata_; });
  }

private:
  std::optional<Task> earliest_ready(Range among) const {
    std::optional<Task> earliest;
    const auto count = static_cast<int>(rows_.size());
    for (auto row = static_cast<int>(among.begin); row < among.end; ++row) {
      const int state = rows_[row];
      const int stratum = state / 2;
      if (state % 2 == 1 || stratum >= (earliest ? earliest->stratum : strata_))
        continue;
      const int handed_over =
          row + 1 < count || closed_ ? strata_done((row + 1) % count) : arrivals_.load();
      if (handed_over >= stratum)
        earliest = Task{row, stratum};
    }
    return earliest;
  }

  std::vector<std::atomic<int>> rows_; // twice the strata done, plus 1 while a task runs
  std::atomic<int> arrivals_ = 0;
  int strata_;
  bool closed_;
};

} // namespace talus::mf
