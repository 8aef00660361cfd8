#pragma once

#include <talus/runtime/context.hpp>
#include <talus/train/timing.hpp>

#include <nlohmann/json.hpp>

#include <cstdio>
#include <optional>
#include <string>

namespace talus::train {

using Json = nlohmann::ordered_json;

Json to_json(const Timing& timing);
Json to_json(std::optional<double> value);

/// JSON Lines that rank 0 writes as things happen.
class EventLog {
public:
  /// Writes nothing if `path` is empty. A run that `continues` another keeps its events.
  /// Collective.
  EventLog(const Context& context, const std::string& path, bool continues = false);

  /// Writes the first event, and checks that it could. Collective.
  void start(const std::string& command, const Json& settings);

  /// Joins the objects in `parts` into one event. Returns its line. Never throws, so that a full
  /// disk under the log does not cost the model.
  std::string write(const std::string& event, std::initializer_list<Json> parts);

  /// Throws if a write has failed. Collective.
  void check() const;

private:
  Context context_;
  std::string name_;
  std::shared_ptr<std::FILE> file_; // on rank 0
  int failure_ = 0;                 // an errno
};

} // namespace talus::train
