#pragma once

#include <talus/runtime/context.hpp>

#include <string>
#include <vector>

namespace talus::app {

/// Prints a line from rank 0 to standard error.
void say(const Context& context, const std::string& line);

/// Prints a result from rank 0 to standard output. Collective.
void print(const Context& context, const std::string& text);

/// Throws unless each output is a file of its own, and none is an input. Empty paths are
/// skipped. Collective.
void require_distinct(const Context& context, std::vector<std::string> inputs,
                      const std::vector<std::string>& outputs);

/// Throws unless a regular file could be written at `path`, if that is not empty. Collective.
void require_writable(const Context& context, const std::string& path);

} // namespace talus::app
