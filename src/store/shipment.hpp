#pragma once

#include "store/ownership_directory.hpp"
#include "store/table.hpp"

namespace talus::store {

/// Whole rows that go to other ranks during a tick, outside any merge.
class Shipment {
public:
  /// `row` is in the matrix that `deliver` is given.
  void add(Key key, Slot row, int rank) {
    labels_.push_back({key, rank});
    rows_.push_back(row);
  }

  /// Each row ends in the slot `slot_of(key)` of its rank's table. Returns the bytes that this rank
  /// has sent. Collective.
  template <class Scalar, class SlotOf>
  std::int64_t deliver(const Communicator& comm, const Scalar* matrix,
                       const OwnershipDirectory& directory, Table<Scalar>& table,
                       SlotOf slot_of) const {
    const std::size_t width = table.width();
    std::vector<Scalar> outgoing(rows_.size() * width);
    table.mover.copy_to_host({matrix, rows_}, outgoing.data());
    std::vector<Slot> slots;
    std::vector<Scalar> incoming;
    comm::deliver<Scalar>(
        comm, labels_, width, [](const Label& label) { return static_cast<int>(label.rank); },
        [&](std::int64_t i, Scalar* row) { std::copy_n(&outgoing[i * width], width, row); },
        [&](const Label& label, const Scalar* row) {
          slots.push_back(slot_of(label.key));
          incoming.insert(incoming.end(), row, row + width);
        });
    table.reserve(directory.capacity());
    table.write(slots, incoming.data());
    return (std::ssize(labels_) - std::ranges::count(labels_, comm.rank(), &Label::rank)) *
           static_cast<std::int64_t>(sizeof(Label) + width * sizeof(Scalar));
  }

private:
  struct Label {
    Key key;
    std::int64_t rank;
  };

  std::vector<Label> labels_;
  std::vector<Slot> rows_;
};

} // namespace talus::store
