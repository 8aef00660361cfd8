#pragma once

#include "comm/message_buffer.hpp"
#include "store/ownership_directory.hpp"
#include "store/table.hpp"

namespace talus::store {

/// The exchange that runs beside a window, on snapshots, so that kernels can go on with the table.
///
/// Each copy sends its owner what changed in the window before. The owner adds that to its own row,
/// in rank order, and sends back the total. At the next tick, every holder's row becomes the total
/// plus what changed there meanwhile. A key moves in the same way: its old owner then lets go.
/// All rows stay in the backend's memory, and its work uses the side queue.
template <class Scalar>
class Merge {
public:
  /// `comm`, `table` and `statistics` must outlive it.
  Merge(const Communicator& comm, const BackendTraits& traits, Table<Scalar>& table,
        Statistics& statistics);

  /// After `fold`, whose changes it sends.
  void start(MergePlan plan);
  /// Leaves the table alone, and tells whether the merge is complete.
  bool advance();

  // The rest needs a complete merge.

  /// Turns `values`, which are on the host and were read from the slots of the merge rows `rows`,
  /// into what `fold` would make of them. A `no_slot` is passed over.
  void preview(const std::vector<Slot>& rows, std::vector<Scalar>& values);
  /// Brings the totals into the table.
  void fold();
  /// The same, where the window goes on, and nothing has changed since `start`.
  void fold_early();
  /// After `fold`: the copies send zeros.
  void forget_changes();

private:
  enum class Stage : std::uint8_t { gathering, spreading, complete };

  /// Rows for, or from, one rank after another.
  struct Parcel {
    Vector<Scalar> rows;
    comm::MessageBuffer message;
  };

  bool is_fresh(std::size_t row) const { return row < plan_.fresh.size() && plan_.fresh[row]; }
  std::span<const Slot> staying_slots() const {
    return std::span(plan_.slots).first(plan_.staying);
  }
  void make_room(Parcel& parcel, const comm::PerRank<Slot>& lists);
  void send(const Vector<Scalar>& from, const comm::PerRank<Slot>& lists, Parcel& parcel,
            comm::Tag tag);
  void add_changes();

  Table<Scalar>& table_;
  Statistics& statistics_;
  RowMover<Scalar> mover_;
  MergePlan plan_;
  Stage stage_ = Stage::complete;
  comm::Transfers gathering_;
  comm::Transfers others_;
  Vector<Scalar> base_; ///< the rows at the start; after `fold`, how they had changed
  Parcel total_;        ///< whose message is the copies' part
  Parcel given_;
  Parcel gotten_;
  Parcel spread_;
};

} // namespace talus::store
