#pragma once

#include "io/formats/row_list.hpp"

#include <talus/io/samples.hpp>

// A matrix of features, in any of its three forms.
namespace talus::data {

using Features = std::variant<HostMatrix<double>, HostMatrix<float>, SparseRows>;

// They share the Views.
Features features_of(const Samples& samples);
Features features_of(const Dataset& data);

std::int64_t rows_of(const Features& features);
std::int64_t columns_of(const Features& features);

/// Calls `visit(row, feature, value)` for the stored values of some rows, which it may change.
template <class Visit>
void for_each_value(const Features& features, Range rows, Visit visit) {
  const auto visit_rows = [&]<class Rows>(const Rows& all) {
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      if constexpr (std::is_same_v<Rows, SparseRows>) {
        for (std::int64_t k = all.offsets(row); k < all.offsets(row + 1); ++k)
          visit(row, std::int64_t{all.indices(k)}, all.values(k));
      } else {
        const auto width = static_cast<std::int64_t>(all.extent(1));
        auto* values = all.data() + row * width;
        for (std::int64_t feature = 0; feature < width; ++feature)
          visit(row, feature, values[feature]);
      }
    }
  };
  std::visit(visit_rows, features);
}

/// The columns of a `part` of the rows as rows, each with its entries in the order of the rows.
SparseRows transposed(const SparseRows& rows, Range part);

/// Copies the `chosen` features.
ExactFeatures exact_features(const Features& features, std::vector<std::int64_t> chosen);

/// Whether floats tell fewer than about 8,000 values in this range apart.
inline bool is_offset_range(double low, double high) {
  return 1024 * (high - low) < std::abs(low);
}

// The rest is collective.

/// Throws an Error unless there is memory for statistics of each feature. Sparse rows may be tiny,
/// and yet have billions.
void require_room_to_measure(const Communicator& comm, const Features& features,
                             const std::string& source);

/// The lowest and the highest stored value of each feature.
std::vector<std::pair<double, double>> feature_ranges(const Communicator& comm,
                                                      const Features& features);

/// The mean of each feature, apart from its NaNs. It is the same to the bit on any number of
/// threads and ranks.
std::vector<double> feature_means(const Communicator& comm, const Features& features);

/// Those whose range is an offset one. Among floats, they include the constant ones, whose spread
/// rounding may have erased.
std::vector<std::int64_t> offset_features(const Communicator& comm, const Features& features);

/// The `features` as a dense matrix, which they may be already.
template <class T>
HostMatrix<T> dense_features(const Communicator& comm, const Features& features,
                             const std::string& source);

} // namespace talus::data
