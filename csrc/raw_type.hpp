// Helpers for types that are written against Python's C API.
#pragma once

#include <Python.h>

namespace lapmark {

template <typename Function>
PyCFunction as_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

template <typename Target>
PyType_Slot slot(int id, Target* target) {
  return {id, reinterpret_cast<void*>(target)};
}

inline PyObject* none_if(bool succeeded) { return succeeded ? Py_NewRef(Py_None) : nullptr; }

inline void free_object(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

// An `__init_subclass__` that makes the base's C methods the subclass's own. The interpreter calls
// a C method directly only on an object of exactly the method's type, which halves the cost.
inline PyObject* adopt_methods(PyObject* subclass, PyObject*) {
  auto* type = reinterpret_cast<PyTypeObject*>(subclass);
  for (PyMethodDef* method = type->tp_base->tp_methods; method && method->ml_name; ++method) {
    if (method->ml_flags & METH_CLASS || PyDict_GetItemString(type->tp_dict, method->ml_name))
      continue;
    PyObject* own = PyDescr_NewMethod(type, method);
    const bool adopted = own && PyObject_SetAttrString(subclass, method->ml_name, own) == 0;
    Py_XDECREF(own);
    if (!adopted) return nullptr;
  }
  Py_RETURN_NONE;
}

}  // namespace lapmark
