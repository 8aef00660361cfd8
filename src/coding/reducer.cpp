#include <talus/coding/reducer.hpp>

#include "coding/coordinator.hpp"
#include "coding/tree.hpp"
#include "coding/worker.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/vectors.hpp"
#include "core/util/require.hpp"
#include "core/util/scoped_value.hpp"
#include <set>

namespace talus::coding {
namespace {

Code agreed_code(const Context& context, const CodeOptions& options, std::int64_t length) {
  const Communicator& comm = communicator_of(context);
  std::optional<Code> code;
  comm.agree([&] { code.emplace(std::max(1, comm.size() - 1), options); });
  const Code& own = code.value(); // NOLINT(bugprone-unchecked-optional-access): or agree has thrown
  comm.require_same(
      "the gradient code",
      fmt::format("{} stragglers={} partitions={} random={} seed={} group_size={} length={}",
                  name_in(scheme_names, own.scheme()), own.stragglers(), own.partitions(),
                  options.random, options.seed, options.group_size, length));
  return own;
}

/// Null for a rank that has no group.
std::unique_ptr<Coordinator> make_coordinator(const Context& context, const Communicator& comm,
                                              const Tree& tree, CodeOptions code,
                                              std::int64_t length, const ReducerOptions& options) {
  const Range group = tree.group(comm.rank());
  if (group.size() == 0)
    return nullptr;
  code.group_size = 0;
  // A relay waits for its group for as long as its parent waits for it.
  const ReducerOptions patient{.shutdown_seconds = INFINITY};
  return std::make_unique<Coordinator>(context.space(), comm, static_cast<int>(group.begin),
                                       Code(static_cast<int>(group.size()), code), length,
                                       comm.is_root() ? options : patient);
}

} // namespace

class Reducer::Impl {
public:
  Impl(const Context& context, const CodeOptions& code_options, std::int64_t length,
       const ReducerOptions& options)
      : code(agreed_code(context, code_options, length)), context_(context),
        comm_(communicator_of(context).tolerating_deaths()), length_(length), options_(options) {
    communicator_of(context).agree([&] {
      require_not_negative("the gradient's length", static_cast<double>(length));
      require_positive("shutdown timeout", options.shutdown_seconds);
      require_valid(options.simulation, context.size());
      const Tree tree(code.workers(), code_options.group_size);
      if (comm_.size() == 1) {
        encoder_ = std::make_unique<Encoder>(make_encoder(0));
        later_sum_ = zeros<Vector<double>>(context.space(), "talus::coding::sum",
                                           code.messages() > 1 ? length : 0);
        return;
      }
      has_relays_ = tree.levels() > 1;
      auto group = make_coordinator(context, comm_, tree, code_options, length, options);
      if (comm_.is_root())
        coordinator_ = std::move(group);
      else
        worker_ = std::make_unique<Worker>(context, comm_, tree.parent(comm_.rank()),
                                           make_encoder(comm_.rank() - 1), code.messages(), length,
                                           std::move(group));
    });
  }

  void run(const GradientFunction& gradient, const std::function<void()>& coordinate) {
    if (gradient_ != nullptr)
      throw Error("a run cannot start inside another");
    std::exception_ptr failure;
    if (worker_)
      worker_->serve(gradient);
    else
      failure = lead(gradient, coordinate);
    report_deaths(communicator_of(context_).drop_dead_ranks(comm_));
    communicator_of(context_).agree([&] {
      if (failure)
        std::rethrow_exception(failure);
    });
  }

  Round reduce(const Vector<const double>& parameters, const Vector<double>& gradient) {
    if (gradient_ == nullptr)
      throw Error("rounds are for the coordinator, inside `run`");
    if (std::cmp_not_equal(gradient.size(), length_))
      throw Error(fmt::format("the gradient has {} elements, but the reducer is for {}",
                              gradient.size(), length_));
    if (!coordinator_)
      return reduce_alone(parameters, gradient);
    std::optional<Round> round = coordinator_->reduce(++round_, parameters, gradient);
    if (!round)
      throw PeerTimeout(coordinator_->shortfall() + remark_on_relays());
    report_deaths(coordinator_->dead_ranks());
    return *round;
  }

  const Code code;
  std::vector<int> own_partitions;

private:
  /// Also lists the `own_partitions`.
  Encoder make_encoder(int worker) {
    for (int message = 0; message < code.messages(); ++message)
      for (const Code::Term& term : code.terms(worker, message))
        own_partitions.push_back(term.partition);
    std::ranges::sort(own_partitions);
    return {context_.space(), code, worker, length_, options_.simulation};
  }

  void report_deaths(const std::vector<int>& ranks) {
    for (const int rank : ranks)
      if (coordinator_ && options_.on_death && reported_dead_.insert(rank).second)
        options_.on_death(rank);
  }

  /// The coordinator hears only its own group.
  std::string remark_on_relays() const {
    return has_relays_ ? "; in a tree, the cause may be a worker below those ranks" : "";
  }

  /// Releases the workers once all have answered. Otherwise says which have not.
  std::optional<std::string> dismiss() {
    for (const Order::Kind kind : {Order::Kind::roll_call, Order::Kind::release})
      if (const std::vector<int> silent = coordinator_->tell_all(kind, ++round_); !silent.empty())
        return fmt::format("{} did not answer within {} s of the end{}", comm::name_ranks(silent),
                           options_.shutdown_seconds, remark_on_relays());
    return std::nullopt;
  }

  /// Returns what `coordinate` threw, once the workers can hear of it.
  std::exception_ptr lead(const GradientFunction& gradient,
                          const std::function<void()>& coordinate) {
    std::exception_ptr failure;
    std::string cause;
    try {
      const ScopedValue scope(gradient_, &gradient);
      coordinate();
    } catch (const PeerTimeout& timeout) {
      if (!coordinator_ || !coordinator_->broken())
        throw;
      cause = timeout.what(); // the dead hold up nobody, so the living can end in order
      failure = std::make_exception_ptr(Error(cause));
    } catch (const std::exception& error) {
      failure = std::current_exception();
      cause = error.what();
    }
    const auto silence = coordinator_ ? dismiss() : std::nullopt;
    if (silence && failure)
      throw PeerTimeout(fmt::format("{}; and then {}", cause, *silence));
    if (silence)
      throw ShutdownTimeout(*silence);
    return failure;
  }

  Round reduce_alone(const Vector<const double>& parameters, const Vector<double>& gradient) {
    const Timer timer;
    const auto encode = [&](int message, const Vector<double>& sum) {
      return encoder_->encode(*gradient_, 0, message, parameters, sum, [] { return false; })
          .value_or(0);
    };
    double loss = encode(0, gradient);
    if (code.messages() > 1) {
      loss += encode(1, later_sum_);
      combine(context_.space(), gradient, 1, gradient, 1, later_sum_);
    }
    const double seconds = timer.seconds();
    return {loss, {seconds, seconds}, {seconds}};
  }

  Context context_;
  Communicator comm_; ///< keeps the ranks that the job had at first
  std::int64_t length_;
  ReducerOptions options_;
  bool has_relays_ = false;
  std::int64_t round_ = 0;
  std::set<int> reported_dead_;
  const GradientFunction* gradient_ = nullptr; ///< while this rank leads a run
  // A rank has one of these three.
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<Worker> worker_;
  std::unique_ptr<Encoder> encoder_;
  Vector<double> later_sum_;
};

Reducer::Reducer(const Context& context, const CodeOptions& code, std::int64_t length,
                 const ReducerOptions& options)
    : impl_(std::make_unique<Impl>(context, code, length, options)) {}
Reducer::Reducer(Reducer&&) noexcept = default;
Reducer& Reducer::operator=(Reducer&&) noexcept = default;
Reducer::~Reducer() = default;

const Code& Reducer::code() const {
  return impl_->code;
}

const std::vector<int>& Reducer::own_partitions() const {
  return impl_->own_partitions;
}

void Reducer::run(const GradientFunction& gradient, const std::function<void()>& coordinate) {
  impl_->run(gradient, coordinate);
}

Round Reducer::reduce(const Vector<const double>& parameters, const Vector<double>& gradient) {
  return impl_->reduce(parameters, gradient);
}

} // namespace talus::coding
