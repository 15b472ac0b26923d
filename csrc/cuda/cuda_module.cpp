// `lapmark._cuda`: owners of CUDA resources. Streams cross the boundary as integer handles.
#include <pybind11/pybind11.h>

#include "coded_error.hpp"
#include "cuda/event.hpp"
#include "cuda/kernels.hpp"

namespace py = pybind11;
using namespace lapmark::cuda;

namespace {

using Address = std::uintptr_t;
// Any driver call may wait for the GPU, and what the GPU waits for may need the GIL.
using WithoutGil = py::call_guard<py::gil_scoped_release>;

Handle handle(Address address) { return reinterpret_cast<Handle>(address); }
Address address(Handle handle) { return reinterpret_cast<Address>(handle); }

template <typename Value, typename... Arguments>
Value query(Status (*function)(Value*, Arguments...), const char* name, Arguments... arguments) {
  Value value{};
  check(function(&value, arguments...), name);
  return value;
}
#define LAPMARK_QUERY(function, ...) query(driver().function, #function, ##__VA_ARGS__)

void bind_errors(py::module_& module) {
  py::register_exception<NoGpu>(module, "NoGpuError", PyExc_RuntimeError);
  lapmark::bind_coded_error<DriverError>(module, "DriverError");
}

void bind_queries(py::module_& module) {
  module.def("is_initialised", is_initialised);
  module.def("has_context_events",
             [] { return driver().cuCtxRecordEvent && driver().cuCtxWaitEvent; });
  module.def("driver_version", [] { return LAPMARK_QUERY(cuDriverGetVersion); });
  module.def("device_count", [] { return LAPMARK_QUERY(cuDeviceGetCount); });
  module.def("device_memory",
             [](int index) { return LAPMARK_QUERY(cuDeviceTotalMem_v2, device_at(index)); });
  module.def("device_attribute", [](int index, int attribute) {
    return LAPMARK_QUERY(cuDeviceGetAttribute, attribute, device_at(index));
  });
  module.def("device_name", [](int index) {
    char name[256] = {};
    LAPMARK_CALL(cuDeviceGetName, name, sizeof name - 1, device_at(index));
    return std::string(name);
  });
  module.def("device_uuid", [](int index) {
    char uuid[16] = {};
    LAPMARK_CALL(cuDeviceGetUuid_v2, uuid, device_at(index));
    return py::bytes(uuid, sizeof uuid);
  });
  module.def("device_is_active", [](int index) {
    unsigned flags = 0;
    int active = 0;
    LAPMARK_CALL(cuDevicePrimaryCtxGetState, device_at(index), &flags, &active);
    return active != 0;
  });
  module.def("current_context", [] { return address(LAPMARK_QUERY(cuCtxGetCurrent)); });
  module.def("stream_context", [](Address stream) {
    Handle context = nullptr;
    LAPMARK_CALL(cuStreamGetCtx, handle(stream), &context);
    return address(context);
  });
  module.def("context_device", [](Address context) {
    const Current current(handle(context));
    return LAPMARK_QUERY(cuCtxGetDevice);
  });
}

void wait_for(const Event& event) {
  const auto completes_soon = [&event] {
    const py::gil_scoped_release released;
    return event.completes_within(0.05);
  };
  while (!completes_soon()) {
    if (PyErr_CheckSignals()) throw py::error_already_set();
  }
}

}  // namespace

PYBIND11_MODULE(_cuda, module) {
  bind_errors(module);
  bind_queries(module);

  py::class_<Context, std::shared_ptr<Context>>(module, "Context")
      .def(py::init<int>())
      .def_property_readonly("handle", [](const Context& self) { return address(self.handle()); })
      .def("push", &Context::push)
      .def("pop", &Context::pop)
      .def(
          "is_idle",
          [](const Context& self, Address stream) { return self.is_idle(handle(stream)); },
          WithoutGil())
      .def("synchronize", &Context::synchronize, WithoutGil());

  py::class_<Event>(module, "Event")
      .def(py::init<std::shared_ptr<Context>, bool>(), py::arg("context"), py::arg("timed") = true)
      .def(
          "record", [](Event& self, Address stream) { self.record(handle(stream)); }, WithoutGil())
      .def(
          "precede", [](Event& self, Address stream) { self.precede(handle(stream)); },
          WithoutGil())
      .def("record_all_streams", &Event::record_all_streams, WithoutGil())
      .def("precede_all_streams", &Event::precede_all_streams, WithoutGil())
      .def("wait", wait_for)
      .def("seconds_since", &Event::seconds_since);

  py::class_<Kernels, std::shared_ptr<Kernels>>(module, "Kernels")
      .def(py::init<std::shared_ptr<Context>>())
      .def(
          "launch_empty",
          [](const Kernels& self, Address stream, int count) {
            for (int i = 0; i < count; ++i) self.launch(self.empty, 1, 1, handle(stream));
          },
          WithoutGil());

  py::class_<Blocker>(module, "Blocker")
      .def(py::init<std::shared_ptr<Kernels>>())
      .def("new_ticket", &Blocker::new_ticket)
      .def(
          "hold",
          [](Blocker& self, Blocker::Ticket ticket, Address stream, double timeout_seconds) {
            self.hold(ticket, handle(stream), timeout_seconds);
          },
          WithoutGil())
      .def("release", &Blocker::release)
      .def("timed_out", &Blocker::timed_out);

  py::class_<CacheFlusher>(module, "CacheFlusher")
      .def(py::init<std::shared_ptr<Kernels>, std::size_t, unsigned>())
      .def(
          "flush", [](const CacheFlusher& self, Address stream) { self.flush(handle(stream)); },
          WithoutGil());
}
