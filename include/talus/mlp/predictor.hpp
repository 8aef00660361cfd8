#pragma once

#include <talus/mlp/model.hpp>
#include <talus/network/predictor.hpp>

namespace talus::mlp {

using network::Predictor;

} // namespace talus::mlp
