#pragma once

#include "comm/mailbox.hpp"
#include "store/merge.hpp"

#include <map>

namespace talus::store {

/// A key, and its row in the caller's matrix.
struct Access {
  Key key;
  std::int64_t row;
};

inline std::vector<Slot> rows_of(const std::vector<Access>& accesses) {
  std::vector<Slot> rows(accesses.size());
  std::ranges::transform(accesses, rows.begin(),
                         [](const Access& access) { return static_cast<Slot>(access.row); });
  return rows;
}

/// Pulls and pushes of keys that are not here. They go to the key's home, on to its owner, and
/// back. No key moves during a window, so a rank's accesses to one key take one path, and stay in
/// order.
template <class Scalar>
class Remote {
public:
  /// All five must outlive it.
  Remote(const Communicator& comm, const OwnershipDirectory& directory, Table<Scalar>& table,
         Merge<Scalar>& merge, Statistics& statistics);

  Request pull(const std::vector<Access>& accesses, const Matrix<Scalar>& values);
  /// `updates` are on the host, a row for each access.
  Request push(const std::vector<Access>& accesses, const std::vector<Scalar>& updates);

  bool finished(Request request) const { return !open_.contains(request.number); }
  bool all_finished() const { return open_.empty(); }
  bool flushed() { return mailbox_.flushed(); }

  /// Answers what has come. Only once the merge is complete. It does not write to the table.
  void serve();
  /// Adds the pushes that were served to the table.
  void apply_pushes();

private:
  // NOLINTNEXTLINE(performance-enum-size): leaves no padding to send
  enum class Stop : std::int32_t { home, owner, origin };

  struct Header {
    Stop stop;
    std::int32_t origin;
    std::int64_t request;
    std::int64_t accesses = 0;
  };

  /// It has a row for each access on the way out if it is a push, and on the way back if it is a
  /// pull.
  struct Letter {
    Header header;
    std::vector<Access> accesses = {};
    std::vector<Scalar> rows = {};
  };

  struct Open {
    std::int64_t missing;
    Matrix<Scalar> values;
  };

  Request open(const std::vector<Access>& accesses, const std::vector<Scalar>& updates,
               const Matrix<Scalar>& values);
  /// Sends each access on to the rank `address(key)`.
  template <class Address>
  void route(Header header, const std::vector<Access>& accesses, const std::vector<Scalar>& rows,
             Address address);
  void post(int peer, const Letter& letter);
  Letter unpack(const comm::Mailbox::Bytes& bytes) const;
  void answer(Letter letter);
  void accept(const Letter& letter);
  void hold_push(Key key, const Scalar* update);

  const Communicator& comm_;
  const OwnershipDirectory& directory_;
  Table<Scalar>& table_;
  Merge<Scalar>& merge_;
  Statistics& statistics_;
  comm::Mailbox mailbox_;
  std::int64_t next_request_ = 0;
  std::map<std::int64_t, Open> open_;
  // Pushes wait here for the tick, since a kernel may be writing to the same rows.
  KeyMap held_;
  std::vector<Slot> held_slots_;
  std::vector<Scalar> held_sums_;
};

} // namespace talus::store
