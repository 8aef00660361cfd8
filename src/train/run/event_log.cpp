#include "train/run/event_log.hpp"

#include "core/files/file.hpp"

#include <talus/runtime/runtime.hpp>

#include <unistd.h>

#include <cerrno>

namespace talus::train {

Json to_json(const Timing& timing) {
  return {{"seconds", timing.seconds},
          {"compute_seconds", timing.compute_seconds},
          {"comm_seconds", timing.comm_seconds},
          {"wait_seconds", timing.wait_seconds}};
}

Json to_json(std::optional<double> value) {
  return value ? Json(*value) : Json();
}

EventLog::EventLog(const Context& context, const std::string& path, bool continues)
    : context_(context), name_(path == "-" ? "standard output" : path) {
  context.agree([&] {
    if (context.rank() > 0 || path.empty())
      return;
    std::FILE* file = path == "-" || path == "/dev/stdout"
                          ? fdopen(dup(STDOUT_FILENO), "w")
                          : std::fopen(path.c_str(), continues ? "a" : "w");
    if (file == nullptr)
      io::fail_on_file(name_, "write", errno);
    file_.reset(file, std::fclose);
  });
}

void EventLog::start(const std::string& command, const Json& settings) {
  write("start", {{{"command", command},
                   {"version", version()},
                   {"ranks", context_.size()},
                   {"threads", context_.threads()}},
                  settings});
  check();
}

std::string EventLog::write(const std::string& event, std::initializer_list<Json> parts) {
  Json whole{{"event", event}};
  for (const Json& part : parts)
    whole.update(part);
  std::string line = whole.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (file_ && failure_ == 0 &&
      (std::fprintf(file_.get(), "%s\n", line.c_str()) < 0 || std::fflush(file_.get()) != 0))
    failure_ = errno;
  return line;
}

void EventLog::check() const {
  context_.agree([&] {
    if (failure_ != 0)
      io::fail_on_file(name_, "write", failure_);
  });
}

} // namespace talus::train
