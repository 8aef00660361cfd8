#include "network/onnx/onnx.hpp"

#include <talus/core/error.hpp>

namespace talus::network {
namespace {

constexpr const char* lack =
    "this Talus was built without ONNX; install that library, and build with -DTALUS_ONNX=ON";

} // namespace

Definition read_onnx(const io::Descriptor& file) {
  throw Error(file.name() + ": " + lack);
}

std::string onnx_bytes(const Definition& /*definition*/) {
  throw Error(lack);
}

} // namespace talus::network
