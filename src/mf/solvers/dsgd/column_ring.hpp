#pragma once

#include "comm/message_buffer.hpp"
#include "comm/transfer.hpp"
#include "mf/layout/grid.hpp"
#include "mf/layout/row_layout.hpp"
#include "mf/solvers/dsgd/wavefront.hpp"

#include <talus/core/views.hpp>
#include <talus/runtime/context.hpp>

#include <functional>
#include <vector>

namespace talus::mf {

/// Lets messages move on. Cheap; a long task should call it every so often.
using Poll = std::function<void()>;

struct SweepOptions {
  int workers = 1;      ///< threads that run tasks; with 1, a task may launch kernels
  bool prefetch = true; ///< ask for a block before a task waits for it
};

/// Seconds, summed over a rank's workers.
struct SweepTime {
  double compute = 0;
  double comm = 0;
};

/// Holds the column blocks, and passes them from row block to row block.
///
/// Row block i starts a sweep with column block `order[i]`, and has `order[(i + s) % grid]` in
/// stratum s. Only one block per rank and stratum therefore crosses to another rank, always the
/// previous one. Between sweeps, all of a rank's blocks may be replaced at once, so it has room for
/// twice as many.
template <class Scalar>
class ColumnRing {
public:
  /// `row_block` counts from this rank's first.
  using Task = std::function<void(int row_block, int column_block, Records<Scalar>, const Poll&)>;

  /// Starts in ascending order, with uninitialised records. `grid` must outlive the ring.
  ColumnRing(const Context& context, const Grid& grid, int width, SweepOptions options);

  /// Runs `task` on each block of this rank's rows. Collective.
  SweepTime sweep(const Task& task);

  /// Moves the blocks so that the next sweep starts in `order`. Collective.
  void arrange(const std::vector<int>& order);

  /// Copies this rank's blocks. When all ranks call the result, the ring is as it is now.
  std::function<void()> snapshot();

  /// The column block that is `offset` places into the ring from this rank's first row block.
  /// Between sweeps, the rank holds one for each of its row blocks.
  int block(int offset) const { return order_[(own_.begin + offset) % grid_.size]; }
  /// Its records, the spare one included.
  Records<Scalar> records(int offset) const { return records_in(slot(offset), block(offset)); }

private:
  /// Blocks of one sweep, counted as they pass each stage.
  struct Traffic {
    int sending = 0;
    int sent = 0;
    int receiving = 0;
    int received = 0;
  };

  class Worker;

  bool travels() const { return own_.size() > 0 && grid_.active_ranks > 1; }
  /// So many of the first slots take turns in a sweep.
  std::int64_t ring_slots() const { return own_.size() + (travels() ? 1 : 0); }
  int slot(int offset) const { return slots_[offset % ring_slots()]; }
  Records<Scalar> records_in(int slot, int block) const;
  std::span<std::byte> message(int slot, int block);
  void send(int slot, int block, int peer, comm::Tag tag);

  void move_blocks(Wavefront& front, Traffic& traffic);
  bool may_be_moving(const Traffic& traffic) const;

  Context context_;
  const Grid& grid_;
  SweepOptions options_;
  Range own_;
  int width_;
  std::vector<int> order_;
  std::vector<int> slots_;
  Matrix<Scalar> storage_; // a row for each slot
  // For each slot, if blocks travel.
  std::vector<comm::MessageBuffer> messages_;
  std::vector<comm::Transfers> transfers_;
};

} // namespace talus::mf
