#pragma once

#include "store/ledger.hpp"
#include "store/table.hpp"

namespace talus::detail {

/// The exchange that runs beside a window, on snapshots, so that kernels can go on with the table.
///
/// Each copy sends its owner what changed in the window before. The owner adds that to its own row,
/// in rank order, and sends back the total. At the next tick, every holder's row becomes the total
/// plus what changed there meanwhile. A key moves in the same way: its old owner then lets go.
template <class Scalar>
class Merge {
public:
  /// All three must outlive it.
  Merge(const Communicator& comm, Table<Scalar>& table, store::Statistics& statistics);

  /// After `fold`, whose changes it sends.
  void start(MergePlan plan);
  /// Leaves the table alone, and tells whether the merge is complete.
  bool advance();

  // The rest needs a complete merge.

  /// Turns `values`, read from the slot of merge row `row`, into what `fold` would make of them.
  void preview(Slot row, Scalar* values) const;
  /// Brings the totals into the table.
  void fold();
  /// The same, where the window goes on, and nothing has changed since `start`.
  void fold_early();
  /// After `fold`: the copies send zeros.
  void forget_changes() { std::ranges::fill(base_, 0); }

private:
  enum class Stage : std::uint8_t { gathering, spreading, complete };

  bool is_fresh(std::size_t row) const { return row < plan_.fresh.size() && plan_.fresh[row]; }
  std::span<const Slot> staying_slots() const {
    return std::span(plan_.slots).first(plan_.staying);
  }
  void send_rows(const std::vector<Scalar>& from, const std::vector<Slot>& rows,
                 std::vector<Scalar>& buffer, int peer, Tag tag);

  Table<Scalar>& table_;
  store::Statistics& statistics_;
  MergePlan plan_;
  Stage stage_ = Stage::complete;
  Transfers gathering_;
  Transfers others_;
  std::vector<Scalar> base_; ///< the rows at the start; after `fold`, how they had changed
  std::vector<Scalar> total_;
  std::vector<Scalar> folded_;
  PerRank<Scalar> changes_;
  PerRank<Scalar> relayed_; ///< changes as they come, and then totals as they go
};

} // namespace talus::detail
