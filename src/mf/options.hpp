#pragma once

#include <talus/mf/options.hpp>

#include <map>
#include <string>

namespace talus::mf {

/// Every option that shapes the model, as text.
std::map<std::string, std::string> describe(const Options& options);

} // namespace talus::mf
