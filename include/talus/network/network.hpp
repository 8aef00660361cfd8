#pragma once

#include <memory>
#include <string>

namespace talus::network {

/// A trained network with its scaling, and nothing else. It needs no MPI, and never changes. Give
/// it to a Predictor.
class Network {
public:
  struct Definition; ///< opaque
  explicit Network(std::shared_ptr<const Definition> definition);

  /// Reads a model of Talus, or an ONNX file, on this process alone. Throws an Error if it cannot.
  static Network load(const std::string& path);

  int inputs() const;
  /// Quantities, or the probability of each class.
  int outputs() const;

private:
  friend const Definition& definition_of(const Network& network) { return *network.definition_; }

  std::shared_ptr<const Definition> definition_;
};

/// Whether `load` would take this file for ONNX.
bool is_onnx(const std::string& path);

} // namespace talus::network
