#pragma once

#include "data/ratings/ratings_data.hpp"
#include "mf/layout/row_layout.hpp"
#include "mf/model/model_data.hpp"

#include <talus/mf/options.hpp>
#include <talus/train/timing.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace talus::mf {

/// The sets that are only measured, such as a test set and a validation set.
using HeldOut = std::vector<data::RatingsData*>;

/// Holds entries and parameters in one precision, and makes passes over them. Errors are sums
/// over all ranks, in scaled units; under BPR, log losses take their place. Every member is
/// collective.
class Solver {
public:
  struct Epoch {
    double squared_error = 0; ///< as the entries were met
    Timing timing;
    std::optional<std::int64_t> updates = std::nullopt; ///< unless there was one for each entry
    std::optional<store::Statistics> traffic = std::nullopt;
  };
  struct Errors {
    double train = 0;
    std::vector<double> held_out = {}; ///< for each set
  };
  /// Which part of each record: the vector alone, or all that training changes.
  enum class Extent : std::uint8_t { vectors, everything };

  virtual ~Solver() = default;

  virtual Epoch train(int epoch, double step) = 0;
  virtual Errors squared_errors(bool on_train) = 0;
  virtual double penalty() = 0;
  virtual std::int64_t unseen_test_entries() const = 0;
  virtual std::int64_t repeated_entries() const = 0;

  /// Adds what it has derived from the data, and `fold_in` will need.
  virtual void describe(io::Metadata& /*metadata*/) const {}
  /// No pass follows.
  virtual void free_entries() {}
  virtual Parameters parameters() = 0;
  /// A row starts with the vector, and ends with the bias and the sum of its squared errors so far.
  virtual MatrixSlice everything(Side side) = 0;
  virtual void assign(Side side, Extent extent, const MatrixSlice& values) = 0;
  /// Copies the parameters within the backend's memory. Calling the result puts them back.
  virtual std::function<void()> snapshot() = 0;
};

/// All that the rest of the module asks about an Algorithm.
struct SolverFactory {
  /// Throws an OptionError for what it cannot do, on this rank alone.
  void (*check)(const Options&);
  /// Fills in what the options leave open.
  /// Collective.
  Options (*complete)(const Context&, const data::RatingsData&, Options);
  /// The options that it ignores, or chooses for the ranks. A resumed run may change them.
  std::vector<std::string> unused_options;
  /// The option that makes a GPU train with one warp, so as to keep an exact order. Empty if none.
  std::string (*single_warp_cause)(const Options&);
  /// Uses up the entries of `train`, and of the held-out sets. Collective.
  std::unique_ptr<Solver> (*make)(const Context&, data::RatingsData& train, const HeldOut&, Scaling,
                                  const Options&);
};

/// A `make` for a solver that is a template on its precision.
template <template <class> class Kind>
std::unique_ptr<Solver> make_solver(const Context& context, data::RatingsData& train,
                                    const HeldOut& held_out, Scaling scaling,
                                    const Options& options) {
  if (options.precision == Precision::float32)
    return std::make_unique<Kind<float>>(context, train, held_out, scaling, options);
  return std::make_unique<Kind<double>>(context, train, held_out, scaling, options);
}

std::unique_ptr<Solver> make_als(const Context& context, data::RatingsData& train,
                                 const HeldOut& held_out, Scaling scaling, const Options& options);

SolverFactory dsgd_factory();
SolverFactory store_sgd_factory();
SolverFactory als_factory();

/// The table of the solvers, in the order of the enumerators. A new one is registered here.
inline SolverFactory factory_of(Algorithm algorithm) {
  constexpr std::array factories{dsgd_factory, store_sgd_factory, store_sgd_factory, als_factory};
  static_assert(factories.size() == algorithm_names.size());
  return factories.at(static_cast<std::size_t>(algorithm))();
}

} // namespace talus::mf
