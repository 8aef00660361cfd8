#pragma once

#include <nlohmann/json.hpp>

namespace talus::app {

using Json = nlohmann::ordered_json;

/// One line of JSON. Bytes that are not UTF-8 are replaced, and what is not finite becomes null.
inline std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace talus::app
