#include "store/remote.hpp"

namespace talus::store {

template <class Scalar>
Remote<Scalar>::Remote(const Communicator& comm, const OwnershipDirectory& directory,
                       Table<Scalar>& table, Merge<Scalar>& merge, Statistics& statistics)
    : comm_(comm), directory_(directory), table_(table), merge_(merge), statistics_(statistics),
      mailbox_(comm) {}

template <class Scalar>
Request Remote<Scalar>::pull(const std::vector<Access>& accesses, const Matrix<Scalar>& values) {
  return open(accesses, {}, values);
}

template <class Scalar>
Request Remote<Scalar>::push(const std::vector<Access>& accesses,
                             const std::vector<Scalar>& updates) {
  // A copy that is on its way here left its owner without these.
  for (std::size_t i = 0; i < accesses.size(); ++i)
    if (const Slot slot = directory_.find(accesses[i].key);
        slot != no_slot && !directory_.owns(slot))
      hold_push(accesses[i].key, &updates[i * table_.width()]);
  return open(accesses, updates, {});
}

template <class Scalar>
Request Remote<Scalar>::open(const std::vector<Access>& accesses,
                             const std::vector<Scalar>& updates, const Matrix<Scalar>& values) {
  if (accesses.empty())
    return {};
  open_.emplace(next_request_, Open{std::ssize(accesses), values});
  route({Stop::home, comm_.rank(), next_request_}, accesses, updates,
        [&](Key key) { return directory_.home_of(key); });
  return {next_request_++};
}

template <class Scalar>
template <class Address>
void Remote<Scalar>::route(Header header, const std::vector<Access>& accesses,
                           const std::vector<Scalar>& rows, Address address) {
  constexpr std::size_t letter_bytes = std::size_t{1} << 20;
  const std::size_t width = table_.width();
  std::map<int, Letter> letters;
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    const auto place = letters.try_emplace(address(accesses[i].key), Letter{header}).first;
    auto& [peer, letter] = *place;
    letter.accesses.push_back(accesses[i]);
    if (!rows.empty())
      letter.rows.insert(letter.rows.end(), rows.data() + i * width, rows.data() + (i + 1) * width);
    if (letter.accesses.size() * (width * sizeof(Scalar) + sizeof(Access)) >= letter_bytes) {
      post(peer, letter);
      letters.erase(place);
    }
  }
  for (const auto& [peer, letter] : letters)
    post(peer, letter);
}

template <class Scalar>
void Remote<Scalar>::post(int peer, const Letter& letter) {
  Header header = letter.header;
  header.accesses = std::ssize(letter.accesses);
  comm::Mailbox::Bytes bytes;
  for (const auto part :
       {std::as_bytes(std::span<const Header>(&header, 1)),
        std::as_bytes(std::span(letter.accesses)), std::as_bytes(std::span(letter.rows))})
    bytes.insert(bytes.end(), part.begin(), part.end());
  statistics_.bytes += peer == comm_.rank() ? 0 : std::ssize(bytes);
  mailbox_.send(peer, std::move(bytes));
}

template <class Scalar>
auto Remote<Scalar>::unpack(const comm::Mailbox::Bytes& bytes) const -> Letter {
  std::span<const std::byte> rest = bytes;
  const auto take = [&](std::span<std::byte> part) {
    std::ranges::copy(rest.first(part.size()), part.begin());
    rest = rest.subspan(part.size());
  };
  Letter letter{};
  take(std::as_writable_bytes(std::span(&letter.header, 1)));
  letter.accesses.resize(letter.header.accesses);
  take(std::as_writable_bytes(std::span(letter.accesses)));
  letter.rows.resize(rest.size() / sizeof(Scalar));
  take(std::as_writable_bytes(std::span(letter.rows)));
  return letter;
}

template <class Scalar>
void Remote<Scalar>::serve() {
  mailbox_.flushed();
  while (const auto bytes = mailbox_.receive()) {
    Letter letter = unpack(*bytes);
    if (letter.header.stop == Stop::home)
      route({Stop::owner, letter.header.origin, letter.header.request}, letter.accesses,
            letter.rows, [&](Key key) { return directory_.owner_of(key); });
    else if (letter.header.stop == Stop::owner)
      answer(std::move(letter));
    else
      accept(letter);
  }
}

template <class Scalar>
void Remote<Scalar>::answer(Letter letter) {
  const std::size_t width = table_.width();
  if (letter.rows.empty()) {
    std::vector<Slot> slots(letter.accesses.size());
    std::ranges::transform(letter.accesses, slots.begin(),
                           [&](const Access& access) { return directory_.find(access.key); });
    table_.read(slots, letter.rows);
    std::ranges::transform(slots, slots.begin(),
                           [&](Slot slot) { return directory_.at(slot).merge_row; });
    merge_.preview(slots, letter.rows);
    for (std::size_t i = 0; i < slots.size(); ++i)
      if (const Slot held = held_.find(letter.accesses[i].key); held != no_slot)
        add_row(&letter.rows[i * width], &held_sums_[held * width], width);
  } else {
    for (std::size_t i = 0; i < letter.accesses.size(); ++i)
      hold_push(letter.accesses[i].key, &letter.rows[i * width]);
    letter.rows.clear();
  }
  letter.header.stop = Stop::origin;
  post(letter.header.origin, letter);
}

template <class Scalar>
void Remote<Scalar>::accept(const Letter& letter) {
  Open& request = open_.at(letter.header.request);
  if (!letter.rows.empty())
    table_.mover.copy_from_host(letter.rows.data(),
                                {request.values.data(), rows_of(letter.accesses)});
  request.missing -= std::ssize(letter.accesses);
  if (request.missing == 0)
    open_.erase(letter.header.request);
}

template <class Scalar>
void Remote<Scalar>::hold_push(Key key, const Scalar* update) {
  const std::size_t width = table_.width();
  if (const Slot held = held_.find(key); held != no_slot) {
    add_row(&held_sums_[held * width], update, width);
    return;
  }
  held_.insert(key, static_cast<Slot>(held_slots_.size()));
  held_slots_.push_back(directory_.find(key));
  held_sums_.insert(held_sums_.end(), update, update + width);
}

template <class Scalar>
void Remote<Scalar>::apply_pushes() {
  table_.add(held_slots_, held_sums_.data());
  held_ = {};
  held_slots_.clear();
  held_sums_.clear();
}

template class Remote<float>;
template class Remote<double>;

} // namespace talus::store
