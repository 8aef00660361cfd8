// The module talus._core. _engine.py calls it on one thread of its own.
#include "module.hpp"

#include "settings.hpp"

#include <unistd.h>

#include <cstdlib>
#include <set>

namespace talus::python {
namespace {

MPI_Comm communicator_from(std::optional<MPI_Fint> handle) {
  return handle ? MPI_Comm_f2c(*handle) : MPI_COMM_SELF;
}

std::set<std::string> variable_names() {
  std::set<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry)
    names.emplace(*entry, std::string_view(*entry).find('='));
  return names;
}

/// MPI leaves variables behind that would mislead the jobs which this process starts later.
bool start_mpi_without_trace() {
  const std::set<std::string> before = variable_names();
  const bool started = start_mpi();
  for (const std::string& name : variable_names())
    if (!before.contains(name))
      unsetenv(name.c_str());
  return started;
}

/// Kokkos is never stopped, since arrays may share its Views for as long as the interpreter lives.
std::vector<std::string> start_runtime(std::optional<MPI_Fint> handle, int threads) {
  static const Runtime* const runtime =
      new Runtime(communicator_from(handle), {.threads = threads});
  return runtime->notes();
}

/// A message may quote bytes of a file that are not UTF-8.
void raise_as(nb::handle type, const std::string& message) {
  const std::string text = with_parameters(message);
  const nb::object value =
      nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
  PyErr_SetObject(type.ptr(), value.ptr());
}

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  const auto own = [](const char* name) {
    return nb::object(nb::module_::import_("talus._errors").attr(name));
  };
  try {
    std::rethrow_exception(failure);
  } catch (const OptionError& error) {
    raise_as(own("OptionError"), error.what());
  } catch (const Suspended& error) {
    raise_as(own("Suspended"), error.what());
  } catch (const Error& error) {
    raise_as(own("Error"), error.what());
  } catch (const PeerTimeout& error) {
    raise_as(PyExc_TimeoutError, error.what());
  }
}

} // namespace
} // namespace talus::python

NB_MODULE(_core, module) {
  using namespace talus;
  using namespace talus::python;
  nb::set_leak_warnings(false); // models may outlive the module
  nb::register_exception_translator(translate);
  module.def("version", version);
  module.def("start_mpi", start_mpi_without_trace, WithoutGil());
  module.def("stop_mpi", stop_mpi, WithoutGil());
  module.def("start_runtime", start_runtime, nb::arg().none(), nb::arg(), WithoutGil());
  nb::class_<Context>(module, "Context")
      .def_static(
          "of", [](std::optional<MPI_Fint> handle) { return Context(communicator_from(handle)); },
          nb::arg().none(), WithoutGil())
      .def_prop_ro("threads", &Context::threads);
  bind_mf(module);
  bind_logreg(module);
  bind_mlp(module);
}
