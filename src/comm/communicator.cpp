#include "comm/communicator.hpp"

#include "comm/session.hpp"
#include "comm/transfer.hpp"
#include "core/util/backoff.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <optional>
#include <utility>

namespace talus {

Communicator::Communicator(MPI_Comm parent) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(parent, &copy);
  adopt(copy);
}

Communicator::Communicator(Communicator&& other) noexcept
    : handle_(std::exchange(other.handle_, MPI_COMM_NULL)), rank_(other.rank_), size_(other.size_),
      odd_alltoall_(other.odd_alltoall_) {}

Communicator::~Communicator() {
  if (handle_ != MPI_COMM_NULL && comm::mpi_running())
    MPI_Comm_free(&handle_);
}

void Communicator::adopt(MPI_Comm handle) {
  handle_ = handle;
  // No call here checks its return code, so a handler inherited from the caller must not return.
  MPI_Comm_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(handle_, &rank_);
  MPI_Comm_size(handle_, &size_);
}

Communicator Communicator::node() const {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &part);
  Communicator result;
  result.adopt(part);
  return result;
}

Communicator Communicator::split(int colour) const {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(handle_, colour, rank_, &part);
  Communicator result;
  result.adopt(part);
  return result;
}

void Communicator::barrier() const {
  MPI_Barrier(handle_);
}

void Communicator::sum_each(std::span<float> values) const {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM,
                handle_);
}

void Communicator::sum_each(std::span<double> values) const {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM,
                handle_);
}

void Communicator::sum_each(std::span<std::int64_t> values) const {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_SUM,
                handle_);
}

std::int64_t Communicator::sum(std::int64_t value) const {
  sum_each({&value, 1});
  return value;
}

std::int64_t Communicator::max(std::int64_t value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MAX, handle_);
  return value;
}

double Communicator::max(double value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, handle_);
  return value;
}

std::int64_t Communicator::sum_before(std::int64_t value) const {
  std::int64_t inclusive = 0;
  MPI_Scan(&value, &inclusive, 1, MPI_INT64_T, MPI_SUM, handle_);
  return inclusive - value;
}

void Communicator::allgather_bytes(const void* own, void* all, int bytes) const {
  MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, handle_);
}

// Hoefler, Siebert and Lumsdaine's consensus: a rank enters a barrier once its sends have been
// received. One that leaves it early may start the next call, so the tags alternate.
std::vector<std::int64_t> Communicator::alltoall(const std::vector<std::int64_t>& values) const {
  odd_alltoall_ = !odd_alltoall_;
  const auto tag = static_cast<int>(odd_alltoall_ ? comm::Tag::odd_counts : comm::Tag::even_counts);
  std::vector<std::int64_t> received(size_);
  received[rank_] = values[rank_];
  std::vector<MPI_Request> requests;
  for (int peer = 0; peer < size_; ++peer)
    if (peer != rank_ && values[peer] != 0)
      MPI_Issend(&values[peer], 1, MPI_INT64_T, peer, tag, handle_, &requests.emplace_back());
  bool in_barrier = false;
  for (Backoff backoff; size_ > 1;) {
    int arrived = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, handle_, &arrived, &status);
    if (arrived != 0) {
      MPI_Recv(&received[status.MPI_SOURCE], 1, MPI_INT64_T, status.MPI_SOURCE, tag, handle_,
               MPI_STATUS_IGNORE);
      continue;
    }
    int done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
    if (done == 0)
      backoff.pause();
    else if (std::exchange(in_barrier, true))
      break;
    else
      MPI_Ibarrier(handle_, &requests.emplace_back());
  }
  return received;
}

void Communicator::broadcast(std::string& text, int root) const {
  auto length = static_cast<int>(text.size());
  MPI_Bcast(&length, 1, MPI_INT, root, handle_);
  text.resize(length);
  MPI_Bcast(text.data(), length, MPI_CHAR, root, handle_);
}

void Communicator::broadcast(std::span<double> values) const {
  MPI_Bcast(values.data(), static_cast<int>(values.size()), MPI_DOUBLE, 0, handle_);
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
