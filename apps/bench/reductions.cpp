#include "bench/reductions.hpp"

#include "bench/blocking_sum.hpp"
#include "collectives/algorithms/arithmetic.hpp"
#include "comm/transfer.hpp"
#include "core/kokkos/allocate.hpp"

#include <talus/core/error.hpp>

namespace talus::app {
namespace {

std::span<float> span_of(const Vector<float>& values) {
  return {values.data(), values.size()};
}

/// The variants that stand on plain MPI, or on nothing.
class Baseline final : public mlp::Reduction {
public:
  Baseline(Variant variant, const Communicator& comm, const network::Parameters& network,
           bool overlap, mlp::Update update)
      : variant_(variant), comm_(comm), network_(network), overlap_(overlap),
        update_(std::move(update)) {
    for (int layer = 0; layer < network.layers(); ++layer) {
      transfers_.emplace_back(comm);
      inboxes_.emplace_back(sums_here() ? (comm.size() - 1) * network.gradient(layer).size() : 0);
    }
  }

  void begin(int layer) override {
    const std::span<float> gradient = span_of(network_.gradient(layer));
    if (variant_ == Variant::mpi && overlap_)
      transfers_[layer].sum_each(gradient);
    else if (variant_ == Variant::mpi)
      blocking_sum(comm_, gradient);
    else if (variant_ == Variant::naive && !comm_.is_root())
      transfers_[layer].send(std::as_bytes(gradient), 0, comm::Tag::naive_reduction);
    for (int peer = 1; sums_here() && peer < comm_.size(); ++peer)
      transfers_[layer].receive(inbox(layer, peer), peer, comm::Tag::naive_reduction);
  }

  void update(int layer) override {
    transfers_[layer].wait();
    const auto gradient = std::as_writable_bytes(span_of(network_.gradient(layer)));
    const auto parameters = std::as_writable_bytes(span_of(network_.of(layer)));
    if (variant_ == Variant::naive && !comm_.is_root()) {
      transfers_[layer].receive(parameters, 0, comm::Tag::naive_reduction);
      return;
    }
    for (int peer = 1; sums_here() && peer < comm_.size(); ++peer)
      collectives::add_into(gradient.data(), inbox(layer, peer).data(), gradient.size(),
                            sizeof(float));
    update_({layer, {layer, layer + 1}, network_.of(layer), network_.gradient(layer)},
            {0, network_.graph().nodes[layer].parameters()});
    for (int peer = 1; sums_here() && peer < comm_.size(); ++peer)
      transfers_[layer].send(parameters, peer, comm::Tag::naive_reduction);
  }

  void await(int layer) override { transfers_[layer].wait(); }

private:
  bool sums_here() const { return variant_ == Variant::naive && comm_.is_root(); }

  std::span<std::byte> inbox(int layer, int peer) {
    const std::size_t length = network_.gradient(layer).size();
    return std::as_writable_bytes(std::span(inboxes_[layer]).subspan((peer - 1) * length, length));
  }

  Variant variant_;
  const Communicator& comm_;
  const network::Parameters& network_;
  bool overlap_;
  mlp::Update update_;
  std::vector<comm::Transfers> transfers_;
  std::vector<std::vector<float>> inboxes_;
};

} // namespace

std::unique_ptr<mlp::Reduction> make_reduction(Variant variant, const Context& context, Ring& ring,
                                               const network::Parameters& network, bool overlap,
                                               mlp::Update update) {
  if (variant == Variant::ring)
    return std::make_unique<mlp::RingReduction>(ring, network, std::move(update));
  if (!host_backend && variant != Variant::none)
    throw OptionError("the naive and mpi reductions need a CPU backend");
  return std::make_unique<Baseline>(variant, communicator_of(context), network, overlap,
                                    std::move(update));
}

} // namespace talus::app
