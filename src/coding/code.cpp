#include <talus/coding/code.hpp>

#include "coding/tree.hpp"
#include "core/util/require.hpp"

#include <Eigen/Core>

#include <algorithm>

namespace talus::coding {

double decoding_error(const Construction& code, const Weights& weights) {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(std::ssize(weights));
  Eigen::ArrayXd amplification = sums;
  for (std::size_t worker = 0; worker < weights.size(); ++worker)
    for (const auto [partition, weight] : code.rows[worker]) {
      sums[partition] += weights[worker] * weight;
      amplification[partition] += std::abs(weights[worker] * weight);
    }
  return ((sums - 1).abs() + rounding_error * amplification).maxCoeff<Eigen::PropagateNaN>();
}

namespace {

bool is_partial(Scheme scheme) {
  return scheme == Scheme::partial_cyclic || scheme == Scheme::partial_fractional;
}

bool is_cyclic(Scheme scheme) {
  return scheme == Scheme::cyclic || scheme == Scheme::partial_cyclic;
}

Construction construct(Scheme scheme, int workers, int stragglers, const CodeOptions& options) {
  if (stragglers == 0 || scheme == Scheme::ignore)
    return make_uncoded(workers, stragglers);
  if (!is_cyclic(scheme))
    return make_fractional(workers, stragglers);
  Construction code = options.random ? make_random_cyclic(workers, stragglers, options.seed)
                                     : make_cyclic(workers, stragglers);
  if (code.worst_error <= Code::tolerance)
    return code;
  const bool usual_fits =
      options.random && make_cyclic(workers, stragglers).worst_error <= Code::tolerance;
  throw OptionError(fmt::format(
      "with {} workers and {} stragglers, the error of the {}cyclic code can reach {:.1e} of the "
      "partial gradients, and the limit is {}; use {}the scheme {}",
      workers, stragglers, options.random ? "random " : "", code.worst_error, Code::tolerance,
      usual_fits ? "the deterministic code, or " : "",
      name_in(scheme_names, is_partial(scheme) ? Scheme::partial_fractional : Scheme::fractional)));
}

Construction construct_groups(Scheme scheme, int workers, int stragglers,
                              const CodeOptions& options) {
  if (options.group_size < 0 || options.group_size == 1)
    throw OptionError(
        fmt::format("`.group_size` must be 0, or else 2 or more, but is {}", options.group_size));
  const Tree tree(workers, options.group_size);
  if (tree.levels() == 1)
    return construct(scheme, workers, stragglers, options);
  if (is_partial(scheme))
    throw OptionError("the partial schemes cannot form a tree; leave out `.group_size`");
  if (tree.smallest_group() <= stragglers)
    throw OptionError(fmt::format("a tree of {} workers in groups of at most {} has a group of {}, "
                                  "which cannot spare {}; raise `.group_size`",
                                  workers, options.group_size, tree.smallest_group(), stragglers));
  Construction code =
      make_tree(tree, [&](int size) { return construct(scheme, size, stragglers, options); });
  if (code.worst_error > Code::tolerance)
    throw OptionError(
        fmt::format("over {} levels, the error of the cyclic code can reach {:.1e} of the partial "
                    "gradients, and the limit is {}; use the scheme fractional",
                    tree.levels(), code.worst_error, Code::tolerance));
  return code;
}

/// How many partitions each worker has to itself.
int private_partitions(int workers, int stragglers, int partitions) {
  if (partitions == 0)
    return stragglers + 1;
  constexpr int most_in_all = 1 << 24;
  require_between(
      fmt::format("with {} straggler{}, partitions", stragglers, stragglers == 1 ? "" : "s"),
      partitions, stragglers + 2, most_in_all / workers);
  return partitions - stragglers - 1;
}

} // namespace

struct Code::Impl {
  Scheme scheme;
  int workers;
  int stragglers;
  int partitions;
  Construction last_message;
  std::vector<std::vector<Term>> terms; ///< as the weights are ordered
};

Code::Code(int workers, const CodeOptions& options) {
  const Scheme scheme = options.scheme.value_or(
      options.stragglers.value_or(0) == 0 ? Scheme::naive : Scheme::fractional);
  const int stragglers = scheme == Scheme::naive ? 0 : options.stragglers.value_or(1);
  require_positive("workers", workers);
  require_not_negative("stragglers", stragglers);
  if (stragglers >= workers)
    throw OptionError(
        fmt::format("there must be fewer stragglers than workers, but there {} {} of {}; "
                    "with the coordinator, that takes {} ranks or more",
                    stragglers == 1 ? "is" : "are", stragglers, workers, stragglers + 2L));
  if (options.random && !is_cyclic(scheme))
    throw OptionError(fmt::format("the random code is for the cyclic schemes, not for {}",
                                  name_in(scheme_names, scheme)));

  const int own =
      is_partial(scheme) ? private_partitions(workers, stragglers, options.partitions) : 0;
  Impl impl{scheme,
            workers,
            stragglers,
            (own + 1) * workers,
            construct_groups(scheme, workers, stragglers, options),
            {}};
  impl.terms.resize(own > 0 ? workers : 0);
  for (int partition = 0; partition < own * workers; ++partition)
    impl.terms[partition / own].push_back({partition, 1});
  for (const auto& row : impl.last_message.rows)
    for (Term& term : impl.terms.emplace_back(row))
      term.partition += own * workers;
  impl_ = std::make_shared<Impl>(std::move(impl));
}

Scheme Code::scheme() const {
  return impl_->scheme;
}

int Code::workers() const {
  return impl_->workers;
}

int Code::stragglers() const {
  return impl_->stragglers;
}

int Code::partitions() const {
  return impl_->partitions;
}

int Code::messages() const {
  return is_partial(scheme()) ? 2 : 1;
}

const std::vector<Code::Term>& Code::terms(int worker, int message) const {
  require_between("the worker", worker, 0, workers() - 1);
  require_between("the message", message, 0, messages() - 1);
  return impl_->terms[message * workers() + worker];
}

std::optional<std::vector<double>> Code::decode(const std::vector<int>& arrived) const {
  if (std::ssize(arrived) != workers())
    throw OptionError(fmt::format("decoding needs a count for each of {} workers, but got {}",
                                  workers(), arrived.size()));
  const int always_needed = messages() - 1;
  if (std::ranges::min(arrived) < always_needed)
    return std::nullopt;
  std::vector<bool> complete(workers());
  for (int worker = 0; worker < workers(); ++worker)
    complete[worker] = arrived[worker] > always_needed;
  std::optional<Weights> weights = impl_->last_message.solve(complete);
  if (!weights)
    return std::nullopt;
  const bool accepted =
      scheme() == Scheme::ignore || decoding_error(impl_->last_message, *weights) <= tolerance;
  if (!accepted)
    return std::nullopt;
  weights->insert(weights->begin(), static_cast<std::size_t>(always_needed) * workers(), 1);
  return weights;
}

} // namespace talus::coding
