#include "job.hpp"

#include <fmt/format.h>

#include <atomic>

namespace talus::python {
namespace {

/// Lets Python ask a run to stop, which then needs no GIL to hear of it.
struct StopFlag {
  std::atomic<bool> is_set = false;
};

std::string parameter_of(const std::string& name) {
  return name == "lambda" ? "l2" : name; // which is a keyword
}

/// The name, the kind, the choices and the help of each parameter.
template <class Job>
nb::list parameters_of() {
  constexpr std::array kinds{"bool", "bool", "int",    "float", "choice",
                             "str",  "path", "widths", "list",  "table"};
  Job job;
  OptionTable table;
  add_options(table, job);
  nb::list parameters;
  for (const Option& option : table)
    if (option.audience == Audience::all)
      parameters.append(nb::make_tuple(parameter_of(option.name), name_in(kinds, option.kind),
                                       option.choices, with_parameters(option.help)));
  return parameters;
}

} // namespace

nb::str with_parameters(std::string_view text) {
  static const auto names =
      names_of_members<mf::Job, logreg::Job, mlp::Job>({{"fold_in", "fold_in()"},
                                                        {"labels_path", "y"},
                                                        {"ndcg_top", "stop_on"},
                                                        {"timeout_seconds", "timeout"}});
  return decoded(spell_options(printable(text), [](const OptionMention& option) {
    const auto& [member, value] = option;
    std::string name = parameter_of(names.contains(member) ? names.at(member) : member);
    if (value.empty())
      return name;
    if (name == "header" || value == "false")
      return fmt::format("{}={}", name, value == "0" || value == "false" ? "False" : "True");
    return fmt::format("{0}={1}{2}{1}", name, parse_option<double>(value) ? "" : "'", value);
  }));
}

void apply(const Context& context, const Settings& settings, OptionTable& table) {
  context.agree([&] {
    for (Option& option : table)
      if (const auto words = settings.find(parameter_of(option.name)); words != settings.end())
        option.set(words->second);
  });
}

Observer observer_for(nb::handle monitor) {
  const auto on_message = [monitor](const Message& message) {
    const nb::gil_scoped_acquire gil;
    if (message.level != Message::Level::report)
      monitor.attr("note")(with_parameters(message.text));
  };
  const auto on_step = [monitor](const StepReport& step) {
    const nb::gil_scoped_acquire gil;
    monitor.attr("report")(step.planned, step.event);
  };
  return {on_message, on_step,
          [flag = nb::cast<StopFlag*>(monitor.attr("stop"))] { return flag->is_set.load(); }};
}

void bind_jobs(nb::module_& core) {
  nb::class_<StopFlag>(core, "StopFlag").def(nb::init()).def("set", [](StopFlag& flag) {
    flag.is_set = true;
  });
  core.attr("parameters") = nb::dict();
  core.attr("parameters")["mf"] = parameters_of<mf::Job>();
  core.attr("parameters")["logreg"] = parameters_of<logreg::Job>();
  core.attr("parameters")["mlp"] = parameters_of<mlp::Job>();
}

} // namespace talus::python
