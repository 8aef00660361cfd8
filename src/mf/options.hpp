#pragma once

#include <talus/mf/options.hpp>

#include <array>
#include <map>
#include <optional>
#include <string>

namespace talus::mf {

inline constexpr std::array<const char*, 3> algorithm_names{"dsgd", "columnwise", "plain_sgd"};

inline constexpr std::array<const char*, 3> method_names{"recommender", "adapm", "bpr"};

inline constexpr int largest_rank = 65'536;
inline constexpr int largest_grid = 4'096;

/// Throws an OptionError, on this rank alone.
void validate(const Options& options);

/// Every option that shapes the model, as text.
std::map<std::string, std::string> describe(const Options& options);

/// The option that makes a GPU train with one warp, so as to keep an exact order, if any does.
std::optional<std::string> single_warp_cause(const Options& options);

} // namespace talus::mf
