#pragma once

#include "data/ids/id_tensors.hpp"
#include "data/schema/encoding.hpp"

namespace talus::data {

/// An Encoding in the form that a tensor file keeps.
class EncodingTensors {
public:
  /// Collective.
  EncodingTensors(const Communicator& comm, const Encoding& encoding);

  /// The parts point into this object.
  void add_to(std::vector<io::TensorPart>& parts, io::Metadata& metadata) const;

private:
  std::string roles_;
  std::string line_;
  std::vector<std::int64_t> label_order_;
  std::vector<double> fills_;
  bool is_root_;
  io::Metadata settings_;
  IdTensors columns_;
  IdTensors features_;
  IdTensors outputs_;
};

/// Refuses one that does not make `width` features. On this rank alone.
Encoding read_encoding(const io::TensorFile& file, std::int64_t width);

} // namespace talus::data
