#pragma once

#include "io/features/encoding.hpp"
#include "io/tensors/id_tensors.hpp"

namespace talus::io {

/// An Encoding in the form that a tensor file keeps.
class EncodingTensors {
public:
  /// Without categories, `plain_names` are stored as those of the features. Collective.
  EncodingTensors(const Communicator& comm, const Encoding& encoding,
                  const std::vector<std::string>& plain_names = {});

  /// The parts point into this object.
  void add_to(std::vector<TensorPart>& parts, Metadata& metadata) const;

private:
  std::string roles_;
  std::string line_;
  std::vector<std::int64_t> label_order_;
  std::vector<double> fills_;
  bool is_root_;
  Metadata settings_;
  IdTensors columns_;
  IdTensors features_;
  IdTensors outputs_;
};

/// Refuses one that does not make `width` features. On this rank alone.
Encoding read_encoding(const TensorFile& file, std::int64_t width);

} // namespace talus::io
