#pragma once

#include "settings.hpp"

#include <nanobind/stl/map.h>

namespace talus::python {

/// Calls a `Monitor` of _progress.py, from code that does not hold the GIL.
class Monitor {
public:
  /// What is not known is left out.
  using Figures = std::map<std::string, std::optional<double>>;

  explicit Monitor(nb::handle monitor) : monitor_(monitor) {}

  void note(const std::vector<std::string>& notes) const {
    const nb::gil_scoped_acquire gil;
    for (const std::string& text : notes) {
      const std::string spelled = with_parameters(text);
      monitor_.attr("note")(nb::bytes(spelled.data(), spelled.size()));
    }
  }

  void note(const std::optional<std::string>& text) const {
    if (text)
      note(std::vector{*text});
  }

  /// Reports a step, of at most `steps`. Returns whether the user has asked to stop.
  bool report(int steps, const Figures& figures) const {
    const nb::gil_scoped_acquire gil;
    return nb::cast<bool>(monitor_.attr("report")(steps, figures));
  }

  /// The same for all ranks together. Throws if the user of any has asked to stop.
  void report(const Context& context, int steps, const Figures& figures) const {
    if (context.sum(report(steps, figures) ? 1 : 0) > 0)
      throw_interrupted();
  }

  [[noreturn]] static void throw_interrupted() { throw Error("training was interrupted"); }

private:
  nb::handle monitor_;
};

} // namespace talus::python
