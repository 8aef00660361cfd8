#pragma once

#include <talus/runtime/context.hpp>
#include <talus/train/assessment.hpp>
#include <talus/train/timing.hpp>

#include <nlohmann/json.hpp>

#include <cstdio>
#include <exception>
#include <optional>
#include <string>

namespace talus::app {

using Json = nlohmann::ordered_json;

/// One line of JSON. Bytes that are not UTF-8 are replaced, and what is not finite becomes null.
std::string json_line(const Json& value);

Json to_json(const Timing& timing);
Json to_json(std::optional<double> value);

/// The file of --log: JSON Lines that rank 0 writes as things happen.
class EventLog {
public:
  /// Writes nothing if `path` is empty. A run that `continues` another keeps its events.
  /// Collective.
  EventLog(const Context& context, const std::string& path, bool continues = false);

  /// Writes the first event, and checks that it could. Collective.
  void start(const std::string& command, const Json& settings);

  /// Joins the objects in `parts` into one event. Never throws, so that a full disk under the
  /// log does not cost the model.
  void write(const std::string& event, std::initializer_list<Json> parts);

  /// Throws if a write has failed. Collective.
  void check() const;

private:
  Context context_;
  std::string name_;
  std::shared_ptr<std::FILE> file_; // on rank 0
  std::exception_ptr failure_;
};

struct Outcome {
  int epochs;
  int planned_epochs;
  double seconds;
  std::string checksum;
  std::string model_path;
  std::string unit = "epoch";
  int patience = 0;
  int kept = 0; ///< the epoch of the model
  bool lacked_best_state = false;
  std::string merit = "the lowest test loss"; ///< of what was kept
  std::optional<Assessment> assessment = std::nullopt;
  std::optional<std::string> shortfall = std::nullopt;
};

/// Ends the log and the messages of a `train` command. Only rank 0 need call it.
void finish_training(const Context& context, EventLog& log, const Outcome& outcome,
                     const Json& metrics, const std::string& metrics_text);

} // namespace talus::app
