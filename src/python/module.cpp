// The module talus._core. _engine.py calls it on one thread of its own.
#include "job.hpp"

namespace talus::python {
namespace {

MPI_Comm communicator_from(std::optional<MPI_Fint> handle) {
  return handle ? MPI_Comm_f2c(*handle) : MPI_COMM_SELF;
}

/// Not a smart pointer, whose destructor would also run in a forked process.
const Runtime* runtime = nullptr;

std::vector<std::string> start_runtime(std::optional<MPI_Fint> handle, int threads,
                                       double timeout) {
  if (runtime == nullptr)
    runtime =
        new Runtime(communicator_from(handle), {.threads = threads, .timeout_seconds = timeout});
  return runtime->notes();
}

/// Arrays may share Views for as long as the interpreter lives, so Kokkos stops only after it.
void stop_runtime_at_exit() {
  Py_AtExit([] { delete runtime; });
}

void raise_as(nb::handle type, const std::string& message) {
  PyErr_SetObject(type.ptr(), with_parameters(message).ptr());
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

NB_MODULE(_core, core) {
  using namespace talus;
  using namespace talus::python;
  nb::set_leak_warnings(false); // models may outlive the module
  nb::register_exception_translator(translate);
  core.def("version", version);
  core.attr("usual_timeout") = RuntimeOptions().timeout_seconds;
  core.def("start_runtime", start_runtime, nb::arg().none(), nb::arg(), nb::arg(), WithoutGil());
  core.def("stop_runtime_at_exit", stop_runtime_at_exit);
  nb::class_<Context>(core, "Context")
      .def_static(
          "of",
          [](std::optional<MPI_Fint> handle, double timeout) {
            return Context(communicator_from(handle), timeout);
          },
          nb::arg().none(), nb::arg(), WithoutGil())
      .def("allgather",
           [](const Context& context, const nb::bytes& own) {
             nb::list all;
             for (const std::string& part : without_gil(
                      [&, text = std::string(view_of(own))] { return context.allgather(text); }))
               all.append(as_bytes(part));
             return all;
           })
      .def_prop_ro("rank", &Context::rank)
      .def_prop_ro("size", &Context::size)
      .def_prop_ro("threads", &Context::threads);
  bind_jobs(core);
  bind_mf(core);
  bind_logreg(core);
  bind_mlp(core);
}
