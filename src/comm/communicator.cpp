#include "comm/communicator.hpp"

#include "comm/deadline.hpp"
#include "comm/fault_tolerance.hpp"
#include "comm/roll_call.hpp"
#include "comm/session.hpp"
#include "comm/transfer.hpp"
#include "core/util/backoff.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <optional>
#include <utility>

namespace talus {

namespace {

/// Runs a collective that `start(request)` begins, unless this rank is alone.
template <class Start>
void complete(const Communicator& comm, std::size_t bytes, Start start) {
  if (comm.size() == 1)
    return;
  comm::Transfers transfers(comm);
  start(transfers.add_request(bytes));
  transfers.wait();
}

template <class T>
void reduce_each(const Communicator& comm, std::span<T> values, MPI_Datatype type, MPI_Op rule) {
  complete(comm, values.size_bytes(), [&](MPI_Request* request) {
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), type, rule,
                   comm.handle(), request);
  });
}

template <class T>
void broadcast_each(const Communicator& comm, std::span<T> values, MPI_Datatype type, int root) {
  complete(comm, values.size_bytes(), [&](MPI_Request* request) {
    MPI_Ibcast(values.data(), static_cast<int>(values.size()), type, root, comm.handle(), request);
  });
}

MPI_Comm duplicate_handle(MPI_Comm parent, double timeout_seconds) {
  comm::require_valid_timeout(timeout_seconds);
  if (parent == MPI_COMM_SELF)
    return parent;
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_idup(parent, &copy, &request);
  comm::Deadline deadline(nullptr, timeout_seconds);
  Backoff backoff;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0; backoff.pause())
    deadline.check();
  return copy;
}

} // namespace

Communicator::Communicator(MPI_Comm parent) : Communicator(parent, comm::usual_timeout_seconds()) {}

Communicator::Communicator(MPI_Comm parent, double timeout_seconds)
    : Communicator(duplicate_handle(parent, timeout_seconds), nullptr, timeout_seconds) {
  if (size_ > 1)
    roll_call_ = std::make_shared<comm::RollCall>(duplicate_handle(handle_, timeout_seconds));
}

Communicator::Communicator(MPI_Comm owned, std::shared_ptr<comm::RollCall> roll_call,
                           double timeout_seconds)
    : handle_(owned), roll_call_(std::move(roll_call)), timeout_seconds_(timeout_seconds) {
  if (handle_ == MPI_COMM_SELF)
    return;
  // No call here checks its return code, so a handler inherited from the caller must not return.
  MPI_Comm_set_errhandler(handle_, comm::fatal_handler());
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

Communicator::Communicator(Communicator&& other) noexcept
    : handle_(std::exchange(other.handle_, MPI_COMM_NULL)), roll_call_(std::move(other.roll_call_)),
      rank_(other.rank_), size_(other.size_), timeout_seconds_(other.timeout_seconds_) {}

Communicator::~Communicator() {
  if (handle_ != MPI_COMM_NULL && handle_ != MPI_COMM_SELF && comm::mpi_running() &&
      !has_timed_out())
    MPI_Comm_free(&handle_);
}

bool Communicator::has_timed_out() const {
  return roll_call_ && roll_call_->timed_out;
}

void Communicator::run_blocking(const char* purpose, const std::function<void()>& call) const {
  barrier(); // which can name a missing rank, and leaves the watchdog only a moment to cover
  if (size_ == 1)
    call();
  else
    comm::run_under_watchdog(purpose, call, timeout_seconds_);
}

Communicator Communicator::derive(const std::function<void(MPI_Comm*)>& make) const {
  MPI_Comm made = MPI_COMM_SELF;
  if (size_ > 1)
    run_blocking("to make a communicator", [&] { make(&made); });
  return {made, roll_call_, timeout_seconds_};
}

Communicator Communicator::duplicate() const {
  return derive([&](MPI_Comm* copy) { MPI_Comm_dup(handle_, copy); });
}

Communicator Communicator::node() const {
  return derive([&](MPI_Comm* part) {
    MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, part);
  });
}

Communicator Communicator::split(int colour) const {
  return derive([&](MPI_Comm* part) { MPI_Comm_split(handle_, colour, rank_, part); });
}

Communicator Communicator::tolerating_deaths() const {
  Communicator copy = duplicate();
  if (size_ > 1 && comm::has_fault_tolerance())
    MPI_Comm_set_errhandler(copy.handle_, MPI_ERRORS_RETURN);
  return copy;
}

std::vector<int> Communicator::drop_dead_ranks(const Communicator& tolerant) const {
  if (tolerant.size_ == 1 || !comm::has_fault_tolerance())
    return {};
  const auto [handle, dead] = comm::find_survivors(tolerant);
  Communicator survivors(handle, nullptr, timeout_seconds_);
  if (survivors.size_ < size_) {
    if (survivors.size_ > 1)
      survivors.roll_call_ =
          std::make_shared<comm::RollCall>(duplicate_handle(handle, timeout_seconds_));
    std::swap(handle_, survivors.handle_);
    std::swap(roll_call_, survivors.roll_call_);
    rank_ = survivors.rank_;
    size_ = survivors.size_;
  }
  return dead;
}

void Communicator::barrier() const {
  complete(*this, 0, [&](MPI_Request* request) { MPI_Ibarrier(handle_, request); });
}

void Communicator::sum_each(std::span<float> values) const {
  reduce_each(*this, values, MPI_FLOAT, MPI_SUM);
}

void Communicator::sum_each(std::span<double> values) const {
  reduce_each(*this, values, MPI_DOUBLE, MPI_SUM);
}

void Communicator::sum_each(std::span<std::int64_t> values) const {
  reduce_each(*this, values, MPI_INT64_T, MPI_SUM);
}

void Communicator::max_each(std::span<double> values) const {
  reduce_each(*this, values, MPI_DOUBLE, MPI_MAX);
}

std::int64_t Communicator::sum(std::int64_t value) const {
  sum_each({&value, 1});
  return value;
}

std::int64_t Communicator::max(std::int64_t value) const {
  reduce_each(*this, std::span(&value, 1), MPI_INT64_T, MPI_MAX);
  return value;
}

double Communicator::max(double value) const {
  reduce_each(*this, std::span(&value, 1), MPI_DOUBLE, MPI_MAX);
  return value;
}

std::int64_t Communicator::sum_before(std::int64_t value) const {
  std::int64_t inclusive = value;
  complete(*this, sizeof value, [&](MPI_Request* request) {
    MPI_Iscan(&value, &inclusive, 1, MPI_INT64_T, MPI_SUM, handle_, request);
  });
  return inclusive - value;
}

void Communicator::allgather_bytes(const void* own, void* all, int bytes) const {
  comm::Transfers transfers(*this);
  transfers.allgather(std::span(static_cast<const std::byte*>(own), bytes),
                      static_cast<std::byte*>(all));
  transfers.wait();
}

// Bruck's algorithm. A value waits in the place that says how far it has to travel in all, and
// each round moves those whose distance has one bit set.
std::vector<std::int64_t> Communicator::alltoall(const std::vector<std::int64_t>& values,
                                                 std::int64_t* vote) const {
  std::vector<std::int64_t> by_distance(size_);
  std::ranges::rotate_copy(values, values.begin() + rank_, by_distance.begin());
  std::int64_t largest = vote != nullptr ? *vote : 0;
  comm::Transfers transfers(*this);
  for (int bit = 1; bit < size_; bit *= 2) {
    std::vector<std::int64_t> outgoing{largest};
    for (int distance = bit; distance < size_; distance = (distance + 1) | bit)
      outgoing.push_back(by_distance[distance]);
    std::vector<std::int64_t> incoming(outgoing.size());
    transfers.receive(std::as_writable_bytes(std::span(incoming)), (rank_ + size_ - bit) % size_,
                      comm::Tag::counts);
    transfers.send(std::as_bytes(std::span(outgoing)), (rank_ + bit) % size_, comm::Tag::counts);
    transfers.wait();
    largest = std::max(largest, incoming[0]);
    for (int distance = bit, n = 1; distance < size_; distance = (distance + 1) | bit)
      by_distance[distance] = incoming[n++];
  }
  if (vote != nullptr)
    *vote = largest;
  std::vector<std::int64_t> received(size_);
  for (int distance = 0; distance < size_; ++distance)
    received[(rank_ + size_ - distance) % size_] = by_distance[distance];
  return received;
}

void Communicator::broadcast(std::string& text, int root) const {
  auto length = static_cast<int>(text.size());
  broadcast_each(*this, std::span(&length, 1), MPI_INT, root);
  text.resize(length);
  broadcast_each(*this, std::span(text), MPI_CHAR, root);
}

void Communicator::broadcast(std::span<double> values) const {
  broadcast_each(*this, values, MPI_DOUBLE, 0);
}

void Communicator::agree(const std::function<void()>& local_work) const {
  std::optional<std::string> failure;
  std::int64_t bad_option = 0;
  try {
    local_work();
  } catch (const OptionError& error) {
    failure = error.what();
    bad_option = 1;
  } catch (const std::exception& error) {
    failure = explain(error);
  }
  const auto first = static_cast<int>(size_ - max(std::int64_t{failure ? size_ - rank_ : 0}));
  if (first == size_)
    return;
  std::string message = failure.value_or("");
  broadcast(message, first);
  if (sum(rank_ == first ? bad_option : 0) != 0)
    throw OptionError(message);
  throw Error(message);
}

void Communicator::on_root(const std::function<void()>& work) const {
  agree([&] {
    if (is_root())
      work();
  });
}

void Communicator::require_same(std::string_view what, std::string_view value) const {
  std::string roots(value);
  broadcast(roots);
  agree([&] {
    if (roots != value)
      throw OptionError(fmt::format("the ranks disagree on {}: rank 0 has '{}', rank {} has '{}'",
                                    what, roots, rank_, value));
  });
}

} // namespace talus
