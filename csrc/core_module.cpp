// `lapmark._core`: the loop and the host's clocks and counters.
#include <pybind11/pybind11.h>

#include "allocations.hpp"
#include "clocks.hpp"
#include "loop.hpp"
#include "perf_event.hpp"
#include "regions.hpp"

namespace py = pybind11;
using namespace lapmark;

namespace {

// The smallest step between two readings of a clock.
template <typename Clock>
double resolution(Clock read) {
  std::int64_t smallest = INT64_MAX;
  for (int trial = 0; trial < (scripted_clocks ? 0 : 8); ++trial) {
    const std::int64_t first = read();
    std::int64_t next = read();
    while (next == first) next = read();
    smallest = std::min(smallest, next - first);
  }
  return scripted_clocks ? 1e-9 : smallest / 1e9;
}

PyMethodDef fast_functions[] = {
    {"now", [](PyObject*, PyObject*) { return PyFloat_FromDouble(wall_ns() / 1e9); }, METH_NOARGS,
     "Seconds on the monotonic clock."},
    {}};

}  // namespace

PYBIND11_MODULE(_core, module) {
  if (!add_loop_type(module.ptr()) || !add_region_types(module.ptr()) ||
      PyModule_AddFunctions(module.ptr(), fast_functions)) {
    throw py::error_already_set();
  }
  module.def("wall_resolution", [] { return resolution(wall_ns); });
  module.def("cpu_resolution", [] { return resolution([] { return cpu_ns(false); }); });
  module.def("script_clocks", [](std::uintptr_t address) {
    scripted_clocks = reinterpret_cast<const std::int64_t*>(address);
  });

  module.def("hook_allocators", hook_allocators);
  module.def("count_allocations", count_allocations);
  module.def("unhook_allocators", unhook_allocators);

  module.def("open_perf_event", [](std::uint32_t type, std::uint64_t config, bool count_kernel) {
    const int descriptor = open_perf_event(type, config, count_kernel);
    if (descriptor >= 0) return descriptor;
    PyErr_SetFromErrno(PyExc_OSError);
    throw py::error_already_set();
  });
  module.def("enable_perf_event", enable_perf_event);
}
