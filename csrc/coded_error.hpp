#pragma once

#include <pybind11/pybind11.h>

namespace lapmark {

// Makes `Error` a Python RuntimeError of this name, with its `status` as the attribute `code`.
template <typename Error>
void bind_coded_error(pybind11::module_& module, const char* name) {
  static const pybind11::handle type =
      pybind11::exception<Error>(module, name, PyExc_RuntimeError).release();
  pybind11::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const pybind11::object raised = type(error.what());
      raised.attr("code") = error.status;
      PyErr_SetObject(type.ptr(), raised.ptr());
    }
  });
}

}  // namespace lapmark
