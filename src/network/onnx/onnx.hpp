#pragma once

#include "core/files/file.hpp"
#include "network/graph/definition.hpp"

// Both throw an Error in a build without ONNX.
namespace talus::network {

/// Refuses a file that is damaged, or whose graph does not map each row by itself.
Definition read_onnx(const io::Descriptor& file);

/// A file with one input of rows x features and one output, in the user's units.
std::string onnx_bytes(const Definition& definition);

/// The entry of the file's metadata that has names and ranges, as JSON.
inline constexpr const char* onnx_metadata_key = "talus";

} // namespace talus::network
