// `lapmark._cupti`: activity tracing and PM sampling. Arrays cross the boundary as bytes.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "coded_error.hpp"
#include "cupti/activity.hpp"
#include "cupti/pm_sampler.hpp"

namespace py = pybind11;
using namespace lapmark::cupti;

namespace {

// CUPTI may wait for a thread that is inside a CUDA call, and that one for the GIL.
using WithoutGil = py::call_guard<py::gil_scoped_release>;

template <typename Function>
auto without_gil(Function function) {
  const py::gil_scoped_release released;
  return function();
}

template <typename Item>
py::bytes as_bytes(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

}  // namespace

PYBIND11_MODULE(_cupti, module) {
  lapmark::bind_coded_error<Error>(module, "CuptiError");

  module.def("open", [](const std::string& path) {
    open_api(path);
    U32 version = 0;
    LAPMARK_CUPTI(cuptiGetVersion, &version);
    return version;
  });
  module.def("can_sample", [] { return api().can_sample; });
  module.def("subscribe", subscribe, WithoutGil());
  module.def("unsubscribe", unsubscribe, WithoutGil());
  module.def("finalize", [] { check(api().cuptiFinalize(), "cuptiFinalize"); }, WithoutGil());
  module.def("enable", [](U32 kind) { LAPMARK_CUPTI(cuptiActivityEnable, kind); }, WithoutGil());
  module.def("disable", [](U32 kind) { LAPMARK_CUPTI(cuptiActivityDisable, kind); }, WithoutGil());
  module.def("take_records", [] {
    const Records records = without_gil(take_records);
    return py::make_tuple(as_bytes(records.slices), as_bytes(records.calls), records.lost);
  });
  module.def("slice_name", [](Size name) { return py::bytes(slice_name(name)); });
  module.attr("WORK_KINDS") = py::make_tuple(+kKernel, +kCopy, +kPeerCopy, +kMemset);
  module.attr("CALL_KINDS") = py::make_tuple(+kDriverCall, +kRuntimeCall);

  py::class_<PmSampler>(module, "PmSampler")
      .def(py::init<>())
      .def("open", &PmSampler::open, WithoutGil())
      .def("choose", &PmSampler::choose, WithoutGil())
      .def("start", &PmSampler::start, WithoutGil())
      .def("stop",
           [](PmSampler& self, U32 most_samples) {
             const PmSamples samples = without_gil([&] { return self.stop(most_samples); });
             return py::make_tuple(as_bytes(samples.times), as_bytes(samples.values),
                                   samples.overflowed);
           })
      .def("close", &PmSampler::close, WithoutGil());
}
