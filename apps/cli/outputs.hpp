#pragma once

#include <string>
#include <vector>

namespace talus {
class Context;
}

namespace talus::app {

/// A message or a note of the library's, with its options spelled as on the command line.
std::string with_flags(std::string_view text);

/// Prints a line from rank 0 to standard error, `with_flags`.
void say(const Context& context, const std::string& line);

void say_notes(const Context& context, const std::vector<std::string>& notes);

/// Prints a result from rank 0 to standard output. Collective.
void print(const Context& context, const std::string& text);

/// Finds out now what would otherwise fail after hours: every input must be readable, every one of
/// `files` writable, and `text_output` too unless it is a stream. No output may be another file of
/// the run, under any name or redirection. Empty paths are skipped. Collective.
void check_run_files(const Context& context, std::vector<std::string> inputs,
                     std::vector<std::string> files, const std::string& text_output);

} // namespace talus::app
