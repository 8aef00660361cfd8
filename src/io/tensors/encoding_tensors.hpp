#pragma once

#include "io/features/encoding.hpp"
#include "io/tensors/id_tensors.hpp"

namespace talus::io {

/// An Encoding in the form that a tensor file keeps.
class EncodingTensors {
public:
  /// Collective.
  EncodingTensors(const Communicator& comm, const Encoding& encoding);

  /// The parts point into this object.
  void add_to(std::vector<TensorPart>& parts, Metadata& metadata) const;

private:
  std::string roles_;
  bool writes_roles_;
  Metadata settings_;
  IdTensors columns_;
  IdTensors features_;
};

/// Refuses one that does not make `width` features. On this rank alone.
Encoding read_encoding(const TensorFile& file, std::int64_t width);

} // namespace talus::io
