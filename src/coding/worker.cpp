#include "coding/worker.hpp"

#include "comm/deadline.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/kokkos_compat.hpp"
#include "core/util/polling_interval.hpp"
#include "train/suspension.hpp"

#include <fmt/format.h>
#include <talus/core/error.hpp>

namespace talus::coding {

Worker::Worker(const Context& context, const Communicator& comm, int parent, Encoder encoder,
               int messages, std::int64_t length, std::unique_ptr<Coordinator> group)
    : space_(context.space()), comm_(comm), parent_(parent), group_(std::move(group)),
      encoder_(std::move(encoder)), messages_(messages), incoming_(comm), outgoing_(comm),
      sum_(zeros<Vector<double>>(space_, "talus::coding::sum", length)),
      parameters_message_(traits_of(context)), sum_message_(traits_of(context)) {
  sum_message_.attach(sum_.data(), sum_.size());
}

void Worker::serve(const GradientFunction& gradient) {
  for (listen(); await(incoming_) && order_.kind != Order::Kind::release;) {
    const Order order = order_;
    round_ = std::max(round_, order.round);
    if (order.kind == Order::Kind::job && !receive_parameters(order.length))
      break;
    listen();
    if (order.kind == Order::Kind::job) {
      work(gradient, order.round);
    } else if (order.kind == Order::Kind::roll_call) {
      tell_group(order.kind, order.round);
      reply({.kind = Reply::Kind::idle});
    }
  }
  tell_group(Order::Kind::release, ++round_);
}

comm::Deadline Worker::root_deadline() const {
  return comm::Deadline(comm_, root_rank);
}

bool Worker::await(comm::Transfers& transfers) const {
  comm::Deadline deadline = root_deadline();
  for (PollingInterval interval; !transfers.done(); interval.pause()) {
    deadline.check();
    if (transfers.may_be_moving())
      interval.reset();
  }
  return !transfers.failed();
}

void Worker::listen() {
  receive_coded(incoming_, std::span(&order_, 1), parent_);
}

bool Worker::receive_parameters(std::int64_t length) {
  if (std::cmp_not_equal(parameters_.size(), length)) {
    parameters_ = zeros<Vector<double>>(space_, "talus::coding::parameters", length);
    parameters_message_.attach(parameters_.data(), parameters_.size());
  }
  fence(space_);
  receive_coded(incoming_, parameters_message_.bytes(), parent_);
  if (!await(incoming_))
    return false;
  parameters_message_.upload();
  return true;
}

void Worker::work(const GradientFunction& gradient, std::int64_t round) {
  const Timer timer;
  try {
    for (int message = 0; message < messages_; ++message) {
      const auto loss = compute(gradient, round, message);
      if (!loss || is_stale()) {
        reply({.kind = group_ && group_->broken() ? Reply::Kind::lost : Reply::Kind::idle});
        return;
      }
      sum_message_.download();
      reply({Reply::Kind::sum, static_cast<std::int64_t>(sum_.size()), *loss, timer.seconds()},
            sum_message_.bytes());
    }
  } catch (const PeerTimeout&) {
    throw;
  } catch (const std::exception& error) {
    const std::string cause =
        group_ ? explain(error)
               : fmt::format("the gradient failed on rank {}: {}", comm_.rank(), explain(error));
    reply({Reply::Kind::failure, std::ssize(cause)}, std::as_bytes(std::span(cause)));
  }
}

// A relay's encoder has no terms, and only simulates a delay.
std::optional<double> Worker::compute(const GradientFunction& gradient, std::int64_t round,
                                      int message) {
  const auto loss =
      encoder_.encode(gradient, round, message, parameters_, sum_, [&] { return is_stale(); });
  if (!loss || !group_)
    return loss;
  comm::Deadline deadline = root_deadline();
  const std::optional<Round> result = group_->reduce(round, parameters_, sum_, [&] {
    deadline.check();
    return is_stale();
  });
  return result ? std::optional(result->loss) : std::nullopt;
}

void Worker::tell_group(Order::Kind kind, std::int64_t round) {
  if (!group_)
    return;
  comm::Deadline deadline = root_deadline();
  group_->tell_all(kind, round, [&] {
    deadline.check();
    return false;
  });
}

// MPI may move a message only while it is called, so computing on would hold this one up.
void Worker::reply(Reply header, std::span<const std::byte> body) {
  header.asks_to_suspend = train::take_suspension_request() ? 1 : 0;
  send_coded(outgoing_, std::span(&header, 1), parent_);
  send_coded(outgoing_, body, parent_);
  await(outgoing_);
}

} // namespace talus::coding
