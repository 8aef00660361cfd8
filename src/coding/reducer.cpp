#include <talus/coding/reducer.hpp>

#include "coding/construction.hpp"
#include "coding/coordinator.hpp"
#include "coding/worker.hpp"
#include "core/kokkos/allocate.hpp"
#include "core/kokkos/vectors.hpp"
#include "core/util/require.hpp"
#include "core/util/scoped_value.hpp"

namespace talus::coding {
namespace {

Code agreed_code(const Context& context, const CodeOptions& options, std::int64_t length) {
  const Communicator& comm = communicator_of(context);
  std::optional<Code> code;
  comm.agree([&] { code.emplace(std::max(1, comm.size() - 1), options); });
  const Code& own = code.value(); // NOLINT(bugprone-unchecked-optional-access): or agree has thrown
  comm.require_same("the gradient code",
                    fmt::format("{} stragglers={} partitions={} random={} seed={} length={}",
                                name_in(scheme_names, own.scheme()), own.stragglers(),
                                own.partitions(), options.random, options.seed, length));
  return own;
}

} // namespace

class Reducer::Impl {
public:
  Impl(const Context& context, const CodeOptions& code_options, std::int64_t length,
       const ReducerOptions& options)
      : code(agreed_code(context, code_options, length)), context_(context), length_(length) {
    communicator_of(context).agree([&] {
      require_not_negative("the gradient's length", static_cast<double>(length));
      require_positive("timeout", options.timeout_seconds);
      require_positive("shutdown timeout", options.shutdown_seconds);
      require_valid(options.simulation, context.size());
      if (context.size() > 1 && context.rank() == coordinator_rank)
        coordinator_ = std::make_unique<Coordinator>(context, code, length, options);
      else
        become_worker(std::max(0, context.rank() - 1), options.simulation);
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
    return coordinator_ ? coordinator_->reduce(parameters, gradient)
                        : reduce_alone(parameters, gradient);
  }

  const Code code;
  std::vector<int> own_partitions;

private:
  void become_worker(int worker, const Simulation& simulation) {
    for (int message = 0; message < code.messages(); ++message)
      for (const Code::Term& term : code.terms(worker, message))
        own_partitions.push_back(term.partition);
    std::ranges::sort(own_partitions);
    Encoder encoder(context_.space(), code, worker, length_, simulation);
    if (context_.size() > 1) {
      worker_ = std::make_unique<Worker>(context_, std::move(encoder), code.messages(), length_);
    } else {
      encoder_ = std::make_unique<Encoder>(std::move(encoder));
      later_sum_ = zeros<Vector<double>>(context_.space(), "talus::coding::sum",
                                         code.messages() > 1 ? length_ : 0);
    }
  }

  /// Returns what `coordinate` threw, once the workers can hear of it.
  std::exception_ptr lead(const GradientFunction& gradient,
                          const std::function<void()>& coordinate) {
    std::exception_ptr failure;
    std::string cause;
    try {
      const ScopedValue scope(gradient_, &gradient);
      coordinate();
    } catch (const PeerTimeout&) {
      throw;
    } catch (const std::exception& error) {
      failure = std::current_exception();
      cause = error.what();
    }
    const auto silence = coordinator_ ? coordinator_->dismiss() : std::nullopt;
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
  std::int64_t length_;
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
