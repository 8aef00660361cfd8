#pragma once

#include "io/tensors/tensor_file.hpp"
#include "mf/model/model_data.hpp"

// A history has a file of its own, so that a model can be handed on without it. It names its model
// by the `checksum` of that file. Both are collective.
namespace talus::mf {

inline constexpr io::FileFormat history_format{"mf-history", 1};

void write_history(const Communicator& comm, const io::TensorTarget& target,
                   const EntriesByRow& history, const std::string& checksum);

/// Throws an Error unless the file is the history of `model`.
EntriesByRow read_history(const io::TensorFile& file, const ModelData& model,
                          const std::string& checksum);

} // namespace talus::mf
