#pragma once

#include <talus/runtime/context.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// The other files of a job. Rank 0 looks at them for all, and "-" is standard input or output.
namespace talus {

/// Finds out now what would otherwise fail after hours. Every input must be readable, every one of
/// `outputs` writable, and `text_output` too unless it is a stream. No output may be another file
/// of the job, under any name or redirection. Empty paths are skipped.
void check_files(const Context& context, std::vector<std::string> inputs,
                 std::vector<std::string> outputs, const std::string& text_output = {});

/// The answer is the file server's, whatever the node has cached.
bool file_exists(const Context& context, const std::string& path);

/// Calls `visit` on every rank for each line of a file, which may be gzipped. `encoding` is as in
/// TextOptions.
void read_lines(const Context& context, const std::string& path,
                const std::function<void(std::string_view)>& visit,
                const std::string& encoding = {});

/// Writes rank 0's `text`. The file appears whole or not at all.
void write_text(const Context& context, const std::string& path, std::string_view text);

} // namespace talus
