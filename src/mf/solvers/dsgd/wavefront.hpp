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

  /// Takes a task that is ready and that nobody has taken. It goes round the `preferred` row
  /// blocks, whose factors are likely to be in the caller's cache, from the one after `latest`. If
  /// none of them is ready, it takes the earliest task of all.
  std::optional<Task> claim(Range preferred = {}, int latest = -1) {
    for (;;) {
      auto task = next_ready(preferred, latest);
      if (!task)
        task = earliest_ready();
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

  bool running() const {
    return std::ranges::any_of(rows_, [](const auto& state) { return state % 2 == 1; });
  }

private:
  std::optional<Task> ready_task(int row) const {
    const int state = rows_[row];
    const int stratum = state / 2;
    if (state % 2 == 1 || stratum == strata_)
      return std::nullopt;
    const bool last = row + 1 == std::ssize(rows_);
    const int handed_over = last && !closed_ ? arrivals_.load() : strata_done(last ? 0 : row + 1);
    return handed_over >= stratum ? std::optional(Task{row, stratum}) : std::nullopt;
  }

  std::optional<Task> next_ready(Range among, int row) const {
    for (std::int64_t tried = 0; tried < among.size(); ++tried) {
      row = row >= among.begin && row + 1 < among.end ? row + 1 : static_cast<int>(among.begin);
      if (const auto task = ready_task(row))
        return task;
    }
    return std::nullopt;
  }

  std::optional<Task> earliest_ready() const {
    std::optional<Task> earliest;
    for (int row = 0; row < std::ssize(rows_); ++row)
      if (const auto task = ready_task(row);
          task && (!earliest || task->stratum < earliest->stratum))
        earliest = task;
    return earliest;
  }

  std::vector<std::atomic<int>> rows_; // twice the strata done, plus 1 while a task runs
  std::atomic<int> arrivals_ = 0;
  int strata_;
  bool closed_;
};

} // namespace talus::mf
