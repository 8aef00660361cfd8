#include <talus/collectives/ring.hpp>

#include "collectives/sequencer.hpp"
#include "core/allocate.hpp"
#include "core/require.hpp"

#include <exception>
#include <utility>

namespace talus {

using namespace detail;

namespace {

/// Never destroys `object`, but keeps it reachable for leak checkers.
template <class T>
void keep_forever(std::unique_ptr<T> object) {
  static auto& kept = *new std::vector<std::unique_ptr<T>>();
  kept.push_back(std::move(object));
}

} // namespace

class Ring::Impl {
public:
  Impl(const Context& context, const RingOptions& options)
      : network(communicator_of(context), options), sequencer(network), space_(context.space()),
        staged_((options.stage_through_host || !host_backend) && context.size() > 1) {}

  std::byte* allocate(std::int64_t length, int scalar_bytes) {
    const Communicator& comm = network.comm();
    comm.require_same("the length of a buffer", fmt::format("{} x {} bytes", length, scalar_bytes));
    require_between("the length of a buffer", length, std::int64_t{0}, std::int64_t{1} << 50);
    const std::size_t bytes = length * scalar_bytes;
    if (const auto shared = network.allocate_shared(staged_ ? 0 : bytes); !shared.empty())
      return shared.data();
    comm.agree([&] {
      private_buffers_.push_back(detail::allocate<Bytes>("talus::ring::buffer", bytes));
      Kokkos::deep_copy(private_buffers_.back(), 0);
    });
    return reinterpret_cast<std::byte*>(private_buffers_.back().data());
  }

  std::int64_t enqueue(Collective kind, void* data, std::size_t length, int scalar_bytes) {
    wait_for(sequencer.started() - Sequencer::capacity + 1);
    Operation operation{kind, static_cast<std::byte*>(data), static_cast<std::int64_t>(length),
                        scalar_bytes};
    if (staged_) {
      Staging& staging = staging_[sequencer.started() % Sequencer::capacity];
      staging.device = Bytes(static_cast<char*>(data), operation.bytes());
      if (!spare_hosts_.empty()) {
        staging.host = spare_hosts_.back();
        spare_hosts_.pop_back();
      }
      if (staging.host.size() < operation.bytes())
        staging.host =
            detail::allocate<HostVector<char>>("talus::ring::staging", operation.bytes());
      Kokkos::deep_copy(space_, staging.used(), staging.device);
      space_.fence();
      operation.data = reinterpret_cast<std::byte*>(staging.host.data());
    }
    network.locate(operation);
    return sequencer.enqueue(operation);
  }

  void wait_for(std::int64_t count) {
    if (broken)
      throw PeerTimeout("this Ring is unusable, since a peer has stopped answering");
    try {
      sequencer.wait_for(std::min(count, sequencer.started()));
    } catch (const PeerTimeout&) {
      broken = true;
      throw;
    }
    // Only up to `count`, so that all ranks throw in the same call, however far each has come.
    while (delivered_ < std::min(count, sequencer.started())) {
      const std::int64_t number = delivered_++;
      if (staged_) {
        Staging& staging = staging_[number % Sequencer::capacity];
        Kokkos::deep_copy(space_, staging.device, staging.used());
        space_.fence();
        spare_hosts_.push_back(std::exchange(staging.host, {}));
      }
      if (!sequencer.failure(number).empty())
        throw Error(sequencer.failure(number));
    }
  }

  RingNetwork network;
  Sequencer sequencer;
  bool broken = false;

private:
  using Bytes = Vector<char>;

  struct Staging {
    Bytes device;
    HostVector<char> host;

    HostVector<char> used() const {
      return Kokkos::subview(host, std::pair(std::size_t{0}, device.size()));
    }
  };

  ExecutionSpace space_;
  bool staged_;
  std::vector<Bytes> private_buffers_;
  std::array<Staging, Sequencer::capacity> staging_;
  std::vector<HostVector<char>> spare_hosts_;
  std::int64_t delivered_ = 0;
};

Ring::Ring(const Context& context, const RingOptions& options) {
  const Communicator& comm = communicator_of(context);
  comm.agree([&] {
    require_positive("the timeout", options.timeout_seconds);
    require_not_negative("the link latency", options.link_latency_seconds);
    require_between("ranks per node", options.ranks_per_node, 0, std::numeric_limits<int>::max());
  });
  comm.require_same("the options of a ring",
                    fmt::format("{} {} {} {}", options.shared_bytes, options.ranks_per_node,
                                options.link_latency_seconds, options.stage_through_host));
  impl_ = std::make_unique<Impl>(context, options);
}

Ring::Ring(Ring&&) noexcept = default;

Ring& Ring::operator=(Ring&& other) noexcept {
  std::swap(impl_, other.impl_);
  return *this;
}

Ring::~Ring() {
  if (!impl_)
    return;
  // Freeing shared memory waits for all ranks. After a failure they may never come, and MPI may
  // still write to the buffers, so everything is left as it is.
  bool abandon = impl_->broken || std::uncaught_exceptions() > 0;
  while (!abandon) {
    try {
      impl_->wait_for(impl_->sequencer.started());
      return;
    } catch (const Error&) {
      continue; // a disagreement that nobody asked about
    } catch (const std::exception&) {
      abandon = true;
    }
  }
  impl_->sequencer.stop_helper();
  keep_forever(std::move(impl_));
}

template <class Scalar>
Vector<Scalar> Ring::allocate(std::int64_t length) {
  return Vector<Scalar>(reinterpret_cast<Scalar*>(impl_->allocate(length, sizeof(Scalar))), length);
}

Ring::Chunk Ring::own_chunk(std::int64_t length) const {
  const Range chunk = impl_->network.chunk_of(impl_->network.comm().rank(), length);
  return {chunk.begin, chunk.end};
}

template <class Scalar>
Ring::Request Ring::start(Collective kind, const Vector<Scalar>& values) {
  const Request request{impl_->enqueue(kind, values.data(), values.size(), sizeof(Scalar))};
  if (!impl_->network.all_on_boards())
    impl_->sequencer.poll(); // the helper cannot send the first messages
  impl_->sequencer.hand_over();
  return request;
}

bool Ring::test(Request request) {
  impl_->sequencer.poll();
  if (impl_->sequencer.finished() <= request.number && !impl_->broken)
    return false;
  wait(request);
  return true;
}

void Ring::wait(Request request) {
  impl_->wait_for(request.number + 1);
}

template <class Scalar>
void Ring::run(Collective kind, const Vector<Scalar>& values) {
  wait({impl_->enqueue(kind, values.data(), values.size(), sizeof(Scalar))});
}

double Ring::idle_seconds() const {
  return impl_->sequencer.idle_seconds();
}

template Vector<float> Ring::allocate(std::int64_t);
template Vector<double> Ring::allocate(std::int64_t);
template Ring::Request Ring::start(Collective, const Vector<float>&);
template Ring::Request Ring::start(Collective, const Vector<double>&);
template void Ring::run(Collective, const Vector<float>&);
template void Ring::run(Collective, const Vector<double>&);

} // namespace talus
