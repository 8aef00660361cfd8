#include "store/merge.hpp"

namespace talus::detail {

template <class Scalar>
Merge<Scalar>::Merge(const Communicator& comm, Table<Scalar>& table, store::Statistics& statistics)
    : table_(table), statistics_(statistics), gathering_(comm), others_(comm),
      changes_(comm.size()), relayed_(comm.size()) {}

template <class Scalar>
void Merge<Scalar>::send_rows(const std::vector<Scalar>& from, const std::vector<Slot>& rows,
                              std::vector<Scalar>& buffer, int peer, Tag tag) {
  const std::size_t width = table_.width();
  buffer.resize(rows.size() * width);
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::copy_n(&from[rows[i] * width], width, &buffer[i * width]);
  others_.send(std::as_bytes(std::span(buffer)), peer, tag);
  statistics_.bytes += static_cast<std::int64_t>(buffer.size() * sizeof(Scalar));
}

template <class Scalar>
void Merge<Scalar>::start(MergePlan plan) {
  plan_ = std::move(plan);
  const std::size_t width = table_.width();
  total_.resize(plan_.slots.size() * width);
  for (int peer = 0; peer < std::ssize(changes_); ++peer) {
    relayed_[peer].resize(plan_.gets[peer].size() * width);
    gathering_.receive(std::as_writable_bytes(std::span(relayed_[peer])), peer, Tag::store_changes);
    const Range taken = plan_.takes[peer];
    others_.receive(std::as_writable_bytes(
                        std::span(total_).subspan(taken.begin * width, taken.size() * width)),
                    peer, Tag::store_totals);
    send_rows(base_, plan_.gives[peer], changes_[peer], peer, Tag::store_changes);
  }
  table_.read(plan_.slots, base_);
  const auto first_owned = static_cast<std::int64_t>(plan_.fresh.size() * width);
  std::copy(base_.begin() + first_owned, base_.end(), total_.begin() + first_owned);
  stage_ = Stage::gathering;
}

template <class Scalar>
bool Merge<Scalar>::advance() {
  if (stage_ == Stage::gathering && gathering_.done()) {
    const std::size_t width = table_.width();
    for (std::size_t peer = 0; peer < relayed_.size(); ++peer)
      for (std::size_t i = 0; i < plan_.gets[peer].size(); ++i)
        add_row(&total_[plan_.gets[peer][i] * width], &relayed_[peer][i * width], width);
    for (int peer = 0; peer < std::ssize(relayed_); ++peer)
      send_rows(total_, plan_.sends[peer], relayed_[peer], peer, Tag::store_totals);
    stage_ = Stage::spreading;
  }
  if (stage_ == Stage::spreading && others_.done())
    stage_ = Stage::complete;
  return stage_ == Stage::complete;
}

template <class Scalar>
void Merge<Scalar>::preview(Slot row, Scalar* values) const {
  const std::size_t first = row * table_.width();
  for (std::size_t at = 0; at < table_.width(); ++at)
    values[at] =
        total_[first + at] + (is_fresh(row) ? 0 : change_since(values[at], base_[first + at]));
}

template <class Scalar>
void Merge<Scalar>::fold() {
  const std::size_t width = table_.width();
  table_.read(staying_slots(), folded_);
  for (std::size_t row = 0; row < plan_.fresh.size(); ++row)
    if (plan_.fresh[row]) // whatever the slot held, it has not changed
      for (std::vector<Scalar>* rows : {&folded_, &base_})
        std::fill_n(&(*rows)[row * width], width, 0);
  for (std::size_t at = 0; at < folded_.size(); ++at) {
    base_[at] = change_since(folded_[at], base_[at]);
    folded_[at] = total_[at] + base_[at];
  }
  table_.write(staying_slots(), folded_.data());
}

template <class Scalar>
void Merge<Scalar>::fold_early() {
  table_.write(staying_slots(), total_.data());
  base_ = total_;
  plan_.fresh.assign(plan_.fresh.size(), false);
}

template class Merge<float>;
template class Merge<double>;

} // namespace talus::detail
