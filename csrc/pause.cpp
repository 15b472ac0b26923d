// `with state.paused():`. It is in C because entering and leaving it are partly on the clock.
#include "pause.hpp"

#include "loop.hpp"
#include "raw_type.hpp"

namespace lapmark {
namespace {

struct Pause {
  PyObject ob_base;
  PyObject* loop;
};

PyTypeObject* pause_type = nullptr;

PyObject*& loop_of(PyObject* pause) { return reinterpret_cast<Pause*>(pause)->loop; }

PyObject* enter(PyObject* self, PyObject*) { return pause_timing(loop_of(self), nullptr); }

PyObject* leave(PyObject* self, PyObject* const*, Py_ssize_t) {
  return resume_timing(loop_of(self), nullptr);
}

void free_pause(PyObject* self) {
  Py_XDECREF(loop_of(self));
  free_object(self);
}

PyMethodDef methods[] = {{"__enter__", enter, METH_NOARGS, nullptr},
                         {"__exit__", as_method(leave), METH_FASTCALL, nullptr},
                         {}};

}  // namespace

bool make_pause_type() {
  PyType_Slot slots[] = {slot(Py_tp_methods, methods), slot(Py_tp_dealloc, free_pause), {}};
  PyType_Spec spec = {"lapmark._core.Pause", sizeof(Pause), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  pause_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return pause_type;
}

PyObject* new_pause(PyObject* loop, PyObject*) {
  PyObject* pause = PyType_GenericAlloc(pause_type, 0);
  if (pause) loop_of(pause) = Py_NewRef(loop);
  return pause;
}

}  // namespace lapmark
