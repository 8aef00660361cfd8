#pragma once

#include <string>
#include <string_view>

// The formats that Talus knows but does not read. Each is refused by name, with a way to convert
// it.
namespace talus::io {

class TextFile;

/// Refuses a file whose first bytes show that it is no text.
void require_text(const std::string& path, std::string_view head);

/// Refuses text that is no table, such as JSON. On this rank alone.
void require_table(const TextFile& file);

} // namespace talus::io
