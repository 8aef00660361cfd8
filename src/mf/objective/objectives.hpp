#pragma once

#include "mf/objective/adapm.hpp"
#include "mf/objective/bpr.hpp"
#include "mf/objective/implicit_als.hpp"
#include "mf/objective/recommender.hpp"

#include <algorithm>
#include <variant>

namespace talus::mf {

template <class... Rules>
struct RuleList {
  /// The kernels are compiled for each of these.
  using Any = std::variant<Rules..., NonNegative<Rules>...>;
  static constexpr std::array objectives{Rules::objective..., bpr_objective,
                                         implicit_als_objective};

  template <class Scalar>
  static Any make(const Options& options, Scalar step, Scalar lambda) {
    Any chosen = std::variant_alternative_t<0, Any>{step, lambda};
    const auto offer = [&]<class Rule>(Rule rule) {
      if (Rule::objective.method != options.method)
        return;
      if (options.nonnegative)
        chosen = NonNegative<Rule>{rule};
      else
        chosen = rule;
    };
    (offer(Rules{step, lambda}), ...);
    return chosen;
  }
};

/// The table of the objectives that fit values. A new one is registered here.
template <class Scalar>
using PointwiseRules = RuleList<RecommenderRule<Scalar>, AdaPmRule<Scalar>>;

template <class Scalar>
using UpdateRule = typename PointwiseRules<Scalar>::Any;

inline const Objective& objective_of(Method method) {
  static_assert(PointwiseRules<float>::objectives.size() == method_names.size());
  return *std::ranges::find(PointwiseRules<float>::objectives, method, &Objective::method);
}

} // namespace talus::mf
