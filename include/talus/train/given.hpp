#pragma once

#include <set>
#include <string>

namespace talus {

/// In the place of a count: let it follow from the data.
inline constexpr int automatic = -1;

/// An option that has its default value is open. A Trainer takes it from the checkpoint that it
/// resumes, or else from the model that it starts from, or else from the data. To mean a default
/// as it stands, put the option among `Options::given`, by its name in the program with
/// underscores for dashes.
using OptionNames = std::set<std::string>;

} // namespace talus
