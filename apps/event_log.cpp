#include "event_log.hpp"

#include "comm/communicator.hpp"

#include <talus/core/error.hpp>

#include <fcntl.h>

namespace talus::app {

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json to_json(const Timing& timing) {
  return {{"seconds", timing.seconds},
          {"compute_seconds", timing.compute_seconds},
          {"comm_seconds", timing.comm_seconds},
          {"wait_seconds", timing.wait_seconds}};
}

EventLog::EventLog(const Context& context, const std::string& path) : context_(context) {
  communicator_of(context).on_root([&] {
    if (path == "-" || path == "/dev/stdout")
      file_ = detail::Descriptor::standard_output();
    else if (!path.empty())
      file_.emplace(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, path);
  });
}

void EventLog::write(const std::string& event, std::initializer_list<Json> parts) {
  if (!file_ || failure_)
    return;
  Json line{{"event", event}};
  for (const Json& part : parts)
    line.update(part);
  try {
    file_->write(json_line(line));
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
}

void EventLog::check() const {
  communicator_of(context_).on_root([&] {
    if (failure_)
      std::rethrow_exception(failure_);
  });
}

} // namespace talus::app
