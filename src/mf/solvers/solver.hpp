#pragma once

#include "mf/model/model_data.hpp"

#include <talus/mf/options.hpp>
#include <talus/train/timing.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace talus::mf {

/// The model learns (value - mean) / scale.
struct Scaling {
  double mean = 0;
  double scale = 1;
};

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
    double test = 0;
  };
  /// Which part of each record: the vector alone, or all that training changes.
  enum class Extent : std::uint8_t { vectors, everything };

  virtual ~Solver() = default;

  virtual Epoch train(int epoch, double step) = 0;
  virtual Errors squared_errors(bool on_train) = 0;
  virtual double penalty() = 0;
  virtual std::int64_t unseen_test_entries() const = 0;
  virtual std::int64_t repeated_entries() const = 0;

  virtual Parameters parameters() = 0;
  virtual MatrixSlice everything(Side side) = 0;
  virtual void assign(Side side, Extent extent, const MatrixSlice& values) = 0;
  /// Copies the parameters within the backend's memory. Calling the result puts them back.
  virtual std::function<void()> snapshot() = 0;
};

} // namespace talus::mf
