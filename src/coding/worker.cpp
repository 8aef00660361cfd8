#include "coding/worker.hpp"

#include "core/doze.hpp"
#include "train/suspension.hpp"

namespace talus::detail {
namespace {

void await(Transfers& transfers) {
  for (Doze doze; !transfers.done();)
    doze.pause();
}

} // namespace

Worker::Worker(const Context& context, Encoder encoder, int messages, std::int64_t length)
    : context_(context), encoder_(std::move(encoder)), messages_(messages),
      incoming_(communicator_of(context)), outgoing_(communicator_of(context)),
      sum_("talus::coding::sum", length),
      host_sum_(Kokkos::create_mirror_view(Kokkos::HostSpace(), sum_)) {}

void Worker::serve(const coding::GradientFunction& gradient) {
  for (listen();;) {
    await(incoming_);
    const Order order = order_;
    if (order.kind == Order::Kind::release)
      return;
    if (order.kind == Order::Kind::job)
      receive_parameters(order.length);
    listen();
    if (order.kind == Order::Kind::job)
      work(gradient, order.round);
    else if (order.kind == Order::Kind::roll_call)
      reply({.kind = Reply::Kind::idle});
  }
}

void Worker::listen() {
  receive_coded(incoming_, std::span(&order_, 1), coordinator_rank);
}

void Worker::receive_parameters(std::int64_t length) {
  if (std::cmp_not_equal(parameters_.size(), length)) {
    parameters_ = Vector<double>("talus::coding::parameters", length);
    host_parameters_ = Kokkos::create_mirror_view(Kokkos::HostSpace(), parameters_);
  }
  receive_coded(incoming_, std::span(host_parameters_.data(), length), coordinator_rank);
  await(incoming_);
  Kokkos::deep_copy(context_.space(), parameters_, host_parameters_);
}

void Worker::work(const coding::GradientFunction& gradient, std::int64_t round) {
  const Timer timer;
  const auto is_stale = [&] { return incoming_.done(); }; // no other order comes during a job
  try {
    for (int message = 0; message < messages_; ++message) {
      const auto loss = encoder_.encode(gradient, round, message, parameters_, sum_, is_stale);
      if (!loss || is_stale()) {
        reply({.kind = Reply::Kind::idle});
        return;
      }
      Kokkos::deep_copy(context_.space(), host_sum_, sum_);
      context_.space().fence();
      const std::span sum(host_sum_.data(), host_sum_.size());
      reply({Reply::Kind::sum, std::ssize(sum), *loss, timer.seconds()}, std::as_bytes(sum));
    }
  } catch (const std::exception& error) {
    const std::string_view cause = error.what();
    reply({Reply::Kind::failure, std::ssize(cause)}, std::as_bytes(std::span(cause)));
  }
}

// MPI may move a message only while it is called, so computing on would hold this one up.
void Worker::reply(Reply header, std::span<const std::byte> body) {
  header.asks_to_suspend = take_suspension_request() ? 1 : 0;
  send_coded(outgoing_, std::span(&header, 1), coordinator_rank);
  send_coded(outgoing_, body, coordinator_rank);
  await(outgoing_);
}

} // namespace talus::detail
