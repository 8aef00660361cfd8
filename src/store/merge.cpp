#include "store/merge.hpp"

#include "core/kokkos/allocate.hpp"

#include <numeric>

namespace talus::store {
namespace {

template <class Scalar>
struct FoldRow {
  Scalar* table;
  const Slot* slots;
  const Slot* fresh; ///< 1 where the slot has held nothing yet
  const Scalar* total;
  Scalar* base;
  std::size_t width;

  template <class Part>
  KOKKOS_FUNCTION void operator()(std::int64_t row, Part part) const {
    Scalar* now = table + slots[row] * width;
    const bool is_fresh = fresh[row] != 0;
    for (std::size_t at = part.first; at < width; at += Part::step) {
      const std::size_t i = row * width + at;
      const Scalar change = is_fresh ? 0 : change_since(now[at], base[i]);
      now[at] = is_fresh ? total[i] : merged(total[i], base[i], now[at]);
      base[i] = change;
    }
  }
};

} // namespace

template <class Scalar>
Merge<Scalar>::Merge(const Communicator& comm, const BackendTraits& traits, Table<Scalar>& table,
                     Statistics& statistics)
    : table_(table), statistics_(statistics), mover_(traits.side, table.width(), traits),
      gathering_(comm), others_(comm), total_{{}, comm::MessageBuffer(traits)},
      given_{{}, comm::MessageBuffer(traits)}, gotten_{{}, comm::MessageBuffer(traits)},
      spread_{{}, comm::MessageBuffer(traits)} {}

template <class Scalar>
void Merge<Scalar>::make_room(Parcel& parcel, const comm::PerRank<Slot>& lists) {
  std::size_t count = 0;
  for (const std::vector<Slot>& rows : lists)
    count += rows.size() * table_.width();
  parcel.message.attach(grown(mover_.space(), parcel.rows, count), count);
}

template <class Scalar>
void Merge<Scalar>::send(const Vector<Scalar>& from, const comm::PerRank<Slot>& lists,
                         Parcel& parcel, comm::Tag tag) {
  std::vector<Slot> rows;
  for (const std::vector<Slot>& list : lists)
    rows.insert(rows.end(), list.begin(), list.end());
  mover_.gather({from.data(), rows}, parcel.rows.data());
  parcel.message.download();
  std::span<std::byte> rest = parcel.message.bytes();
  statistics_.bytes += std::ssize(rest);
  for (int peer = 0; peer < std::ssize(lists); ++peer) {
    const std::size_t bytes = lists[peer].size() * table_.width() * sizeof(Scalar);
    others_.send(rest.first(bytes), peer, tag);
    rest = rest.subspan(bytes);
  }
}

// All memory is taken here, since `advance` may be called inside a parallel region.
template <class Scalar>
void Merge<Scalar>::start(MergePlan plan) {
  plan_ = std::move(plan);
  const std::size_t width = table_.width();
  const std::size_t row_bytes = width * sizeof(Scalar);
  const std::size_t copies = plan_.fresh.size();
  make_room(given_, plan_.gives);
  make_room(gotten_, plan_.gets);
  make_room(spread_, plan_.sends);
  const std::span<std::byte> totals = total_.message.attach(
      grown(mover_.space(), total_.rows, plan_.slots.size() * width), copies * width);
  std::span<std::byte> changes = gotten_.message.bytes();
  for (int peer = 0; peer < std::ssize(plan_.gets); ++peer) {
    gathering_.receive(changes.first(plan_.gets[peer].size() * row_bytes), peer,
                       comm::Tag::store_changes);
    changes = changes.subspan(plan_.gets[peer].size() * row_bytes);
    const Range taken = plan_.takes[peer];
    others_.receive(totals.subspan(taken.begin * row_bytes, taken.size() * row_bytes), peer,
                    comm::Tag::store_totals);
  }
  send(base_, plan_.gives, given_, comm::Tag::store_changes);
  mover_.gather({table_.rows().data(), plan_.slots},
                grown(mover_.space(), base_, plan_.slots.size() * width));
  mover_.gather({table_.rows().data(), std::span(plan_.slots).subspan(copies)},
                total_.rows.data() + copies * width);
  stage_ = Stage::gathering;
}

template <class Scalar>
void Merge<Scalar>::add_changes() {
  gotten_.message.upload();
  const Scalar* changes = gotten_.rows.data();
  for (const std::vector<Slot>& rows : plan_.gets) {
    mover_.add({changes, {}}, {total_.rows.data(), rows});
    changes += rows.size() * table_.width();
  }
}

template <class Scalar>
bool Merge<Scalar>::advance() {
  if (stage_ == Stage::gathering && gathering_.done()) {
    add_changes();
    send(total_.rows, plan_.sends, spread_, comm::Tag::store_totals);
    stage_ = Stage::spreading;
  }
  if (stage_ == Stage::spreading && others_.done()) {
    total_.message.upload();
    stage_ = Stage::complete;
  }
  return stage_ == Stage::complete;
}

template <class Scalar>
void Merge<Scalar>::preview(const std::vector<Slot>& rows, std::vector<Scalar>& values) {
  const std::size_t width = table_.width();
  std::vector<Slot> merging = rows;
  std::erase(merging, no_slot);
  std::vector<Scalar> total(merging.size() * width);
  std::vector<Scalar> base(total.size());
  mover_.copy_to_host({total_.rows.data(), merging}, total.data());
  mover_.copy_to_host({base_.data(), merging}, base.data());
  for (std::size_t i = 0, from = 0; i < rows.size(); ++i)
    for (std::size_t at = i * width; rows[i] != no_slot && at < (i + 1) * width; ++at, ++from)
      values[at] = is_fresh(rows[i]) ? total[from] : merged(total[from], base[from], values[at]);
}

template <class Scalar>
void Merge<Scalar>::fold() {
  std::vector<Slot> fresh(plan_.fresh.begin(), plan_.fresh.end());
  fresh.resize(plan_.staying);
  const auto [slots, flags] = mover_.reachable(staying_slots(), fresh);
  mover_.run("talus::store::fold", plan_.staying,
             FoldRow<Scalar>{table_.rows().data(), slots, flags, total_.rows.data(), base_.data(),
                             table_.width()});
}

template <class Scalar>
void Merge<Scalar>::fold_early() {
  mover_.copy({total_.rows.data(), {}}, {table_.rows().data(), staying_slots()});
  mover_.gather({table_.rows().data(), staying_slots()}, base_.data());
  plan_.fresh.assign(plan_.fresh.size(), false);
}

template <class Scalar>
void Merge<Scalar>::forget_changes() {
  copy_and_wait(mover_.space(), base_, Scalar{0});
}

template class Merge<float>;
template class Merge<double>;

} // namespace talus::store
