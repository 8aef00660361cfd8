#include <talus/collectives/ring.hpp>

#include "collectives/agreed_start.hpp"
#include "collectives/sequencer.hpp"
#include "comm/message_buffer.hpp"
#include "core/kokkos/profiling.hpp"
#include "core/util/require.hpp"
#include "train/stored_options.hpp"

#include <deque>
#include <exception>
#include <map>
#include <optional>
#include <utility>

namespace talus {

using namespace collectives;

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
      : network(communicator_of(context), options), sequencer(network, traits_of(context)),
        space_(context.space()), traits_(traits_of(context)) {
    if (context.size() == 1)
      traits_.messages = MessagePath::host; // nothing will touch the data
  }

  std::byte* allocate(std::int64_t length, int scalar_bytes) {
    const Communicator& comm = network.comm();
    comm.require_same("the length of a buffer", fmt::format("{} x {} bytes", length, scalar_bytes));
    require_between("the length of a buffer", length, std::int64_t{0}, std::int64_t{1} << 50);
    const std::size_t bytes = length * scalar_bytes;
    if (const auto shared =
            network.allocate_shared(traits_.messages == MessagePath::host ? bytes : 0);
        !shared.empty())
      return shared.data();
    comm.agree(
        [&] { private_buffers_.push_back(zeros<Bytes>(space_, "talus::ring::buffer", bytes)); });
    return reinterpret_cast<std::byte*>(private_buffers_.back().data());
  }

  std::int64_t enqueue(Collective kind, void* data, std::size_t length, int scalar_bytes,
                       bool is_agreed = false) {
    release_download();
    wait_for(sequencer.started() - Sequencer::capacity + 1);
    Operation operation{kind, static_cast<std::byte*>(data), static_cast<std::int64_t>(length),
                        scalar_bytes};
    operation.is_agreed = is_agreed;
    if (traits_.messages != MessagePath::host) {
      fence(space_);
      operation.on_device = !traits_.staged() && operation.bytes() > Board::payload_bytes;
      if (!operation.on_device)
        return start_download(operation);
    }
    network.locate(operation);
    return sequencer.enqueue(operation);
  }

  Request set_going(std::int64_t number) {
    if (!network.all_on_boards())
      sequencer.poll(); // the helper cannot send the first messages
    sequencer.hand_over();
    return {number};
  }

  /// Hands the sequencer the operation whose data was on its way to the host.
  void release_download() {
    if (!downloading_)
      return;
    staged_.back().buffer.finish_download();
    sequencer.enqueue(*downloading_);
    downloading_.reset();
  }

  void wait_for(std::int64_t count) {
    if (broken)
      throw PeerTimeout("this Ring is unusable, since a peer has stopped answering");
    release_download();
    try {
      sequencer.wait_for(std::min(count, sequencer.started()));
    } catch (const PeerTimeout&) {
      broken = true;
      throw;
    }
    // Only up to `count`, so that all ranks throw in the same call, however far each has come.
    while (delivered_ < std::min(count, sequencer.started())) {
      const std::int64_t number = delivered_++;
      const std::string& failure = sequencer.failure(number);
      if (!staged_.empty() && staged_.front().number == number) {
        staged_.front().buffer.upload(failure.empty() ? staged_.front().result : Range{});
        spare_buffers_.emplace(staged_.front().buffer.capacity(), staged_.front().buffer);
        staged_.pop_front();
      }
      if (!failure.empty())
        throw Error(failure);
    }
  }

  RingNetwork network;
  Sequencer sequencer;
  bool broken = false;

private:
  using Bytes = Vector<char>;

  struct Staged {
    std::int64_t number;
    comm::MessageBuffer buffer;
    Range result; ///< in bytes
  };

  /// Does not wait, so the caller can launch kernels to run beside the copy.
  std::int64_t start_download(Operation operation) {
    auto spare = spare_buffers_.lower_bound(operation.bytes());
    if (spare == spare_buffers_.end()) // the largest, or a new one, will grow
      spare = spare_buffers_.empty()
                  ? spare_buffers_.emplace(0, comm::MessageBuffer(traits_.side, true))
                  : std::prev(spare);
    const Range chunk = network.chunk_of(network.comm().rank(), operation.length);
    const Range own{chunk.begin * operation.scalar_bytes, chunk.end * operation.scalar_bytes};
    const Range all{0, operation.length * operation.scalar_bytes};
    Staged& staged =
        staged_.emplace_back(Staged{sequencer.started(), std::move(spare->second),
                                    operation.kind == Collective::reduce_scatter ? own : all});
    spare_buffers_.erase(spare);
    operation.data = staged.buffer.attach(operation.data, operation.bytes()).data();
    staged.buffer.start_download(operation.kind == Collective::allgather ? own : all);
    downloading_ = operation;
    return staged.number;
  }

  ExecutionSpace space_;
  BackendTraits traits_;
  std::vector<Bytes> private_buffers_;
  std::deque<Staged> staged_;
  std::multimap<std::size_t, comm::MessageBuffer> spare_buffers_; // by capacity
  std::optional<Operation> downloading_;
  std::int64_t delivered_ = 0;
};

void add_options(OptionTable& table, RingOptions& options) {
  table.section("Collectives", Scope::run, Audience::program);
  table.add("shared_bytes", &options.shared_bytes,
            "The most shared memory for a rank [what is free]");
  table.add("ranks_per_node", &options.ranks_per_node, "Pretend that nodes are this small");
  table
      .add("link_latency", &options.link_latency_seconds,
           "Milliseconds to add to every hop of the ring")
      .per_second(1e3);
}

Ring::Ring(const Context& context, const RingOptions& options) {
  const Communicator& comm = communicator_of(context);
  train::check_options(comm, options);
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
      impl_->wait_for(std::numeric_limits<std::int64_t>::max());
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
  return impl_->set_going(impl_->enqueue(kind, values.data(), values.size(), sizeof(Scalar)));
}

Ring::Request detail::AgreedStart::start(Ring& ring, Collective kind, const Vector<float>& values) {
  return ring.impl_->set_going(
      ring.impl_->enqueue(kind, values.data(), values.size(), sizeof(float), true));
}

bool Ring::test(Request request) {
  impl_->release_download();
  impl_->sequencer.poll();
  if (impl_->sequencer.finished() <= request.number && !impl_->broken)
    return false;
  wait(request);
  return true;
}

void Ring::wait(Request request) {
  const ProfilingRegion region("talus::ring::wait");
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
