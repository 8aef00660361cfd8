#pragma once

#include "core/files/tensor_reader.hpp"
#include "network/graph/definition.hpp"

// The part of a model's file that is the network. docs/outputs.md describes it.
namespace talus::network {

inline constexpr io::FileFormat model_format{"mlp-model", 6};

/// The tensors of a network, whole. They point into this object and into its arguments.
class NetworkTensors {
public:
  NetworkTensors(const Shape& shape, const std::vector<std::span<const float>>& layers);
  NetworkTensors(const NetworkTensors&) = delete;
  NetworkTensors& operator=(const NetworkTensors&) = delete;

  std::vector<io::TensorPart> parameters; ///< all that decides the outputs
  std::vector<io::TensorPart> others;
  io::Metadata metadata;

private:
  template <class Values>
  void add(std::string name, std::vector<std::int64_t> shape, const Values& values);
  void add_with_origin(const std::string& name, std::span<const float> values,
                       const std::string& origin_name, std::span<const double> origin);

  std::vector<std::vector<double>> sums_;
  std::vector<std::int32_t> nodes_;
  std::vector<float> constants_;
  std::vector<double> ranges_;
};

Definition read_network(const io::TensorReader& file);

/// By its contents, or if those say nothing by its name.
bool is_onnx(const io::Descriptor& file);

} // namespace talus::network
