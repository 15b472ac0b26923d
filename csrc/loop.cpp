// The benchmark loop. It counts off one batch, and asks Python for the next when that is used up.
// A raw C type, because a pass through pybind11 would cost ten times as much.
#include "loop.hpp"

#include <structmember.h>

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "pause.hpp"
#include "raw_type.hpp"
#include "regions.hpp"
#include "stopwatch.hpp"

namespace lapmark {
namespace {

enum class Phase { kReady, kRunning, kFinished, kHalted, kClosed };
enum Style { kFor, kWhile, kBatch, kStyleCount };
const char* const kStyleNames[] = {"`for _ in state`", "`while state` (or `if state`)",
                                   "`keep_running_batch`"};

struct Loop {
  PyObject ob_base;
  long long iterations;
  long long passes;
  long long pipeline_size;
  // Where the batch ends. Only the running style's entry is set, so another takes the slow path.
  long long batch_end[kStyleCount];
  Style style;
  Phase phase;
  bool paused;
  bool reached;
  Stopwatch watch;
  double manual_seconds;
  long long manual_calls;
  PyObject* arguments;
  PyObject* counters;
  // Null, or an object whose `open`, `close` and `pause` are called just outside timed spans.
  PyObject* span_hooks;
  // Null, except in a run that measures regions. Any other only notices them.
  PyObject* region_tree;
  bool has_regions;
};

Loop* as_loop(PyObject* object) { return reinterpret_cast<Loop*>(object); }

bool refuse(const char* message) {
  PyErr_SetString(PyExc_RuntimeError, message);
  return false;
}

bool is_open(Loop* self) {
  if (self->phase != Phase::kClosed && self->arguments) return true;
  return refuse("this state's run is over; use the state that is passed to the current call");
}

bool refuse_second_loop() {
  return refuse("a second loop over the state; a benchmark has one, so register another for this");
}

void end_batch(Loop* self, Phase phase) {
  self->batch_end[self->style] = 0;
  self->phase = phase;
}

bool call_hook(Loop* self, PyObject* name) {
  if (!self->span_hooks || self->span_hooks == Py_None) return true;
  PyObject* result = PyObject_CallMethodNoArgs(self->span_hooks, name);
  Py_XDECREF(result);
  if (!result) end_batch(self, Phase::kHalted);
  return result;
}

bool open_span(Loop* self) {
  static PyObject* const hook = PyUnicode_InternFromString("open");
  if (!call_hook(self, hook)) return false;
  self->watch.start();
  return true;
}

bool close_span(Loop* self) {
  self->watch.stop();
  static PyObject* const hook = PyUnicode_InternFromString("close");
  return call_hook(self, hook);
}

bool may_advance(Loop* self, Style style) {
  if (self->phase == Phase::kFinished) return refuse_second_loop();
  if (style == kBatch && self->pipeline_size != 1) {
    return refuse(
        "pipeline_size and keep_running_batch both say how long a pass is; use either "
        "`state.pipeline_size = n` before `for _ in state`, or `while "
        "state.keep_running_batch(n)`");
  }
  if (self->phase == Phase::kRunning && style != self->style) {
    PyErr_Format(PyExc_RuntimeError, "%s inside %s would use up iterations; keep one of them",
                 kStyleNames[style], kStyleNames[self->style]);
    return false;
  }
  if (self->paused) {
    return refuse("the loop ended a pass while paused; call resume_timing() in the same pass");
  }
  return true;
}

// The slow path: 1 if there is another batch, 0 at the loop's end, -1 on an error.
int next_batch(Loop* self, Style style) {
  if (!is_open(self)) return -1;
  self->reached = true;
  if (self->phase == Phase::kHalted) return 0;
  if (!may_advance(self, style)) return -1;
  if (self->phase == Phase::kRunning && !close_span(self)) return -1;
  self->style = style;

  static PyObject* const method = PyUnicode_InternFromString("_next_batch");
  PyObject* answer = PyObject_CallMethodNoArgs(&self->ob_base, method);
  const long long size = answer ? PyLong_AsLongLong(answer) : -1;
  Py_XDECREF(answer);
  if (size < 0 || self->phase == Phase::kHalted) {
    end_batch(self, Phase::kHalted);
    return PyErr_Occurred() ? -1 : 0;
  }
  end_batch(self, size ? Phase::kRunning : Phase::kFinished);
  if (!size) return 0;
  self->batch_end[style] = self->iterations + size;
  return open_span(self) ? 1 : -1;
}

inline int next_pass(Loop* self, Style style, long long size) {
  if (self->iterations >= self->batch_end[style]) {
    if (const int status = next_batch(self, style); status != 1) return status;
  }
  self->iterations += size;
  ++self->passes;
  return 1;
}

PyObject* bool_or_error(int status) { return status < 0 ? nullptr : PyBool_FromLong(status); }

PyObject* iterate(PyObject* object) {
  Loop* self = as_loop(object);
  if (!is_open(self)) return nullptr;
  if (self->phase == Phase::kRunning || self->phase == Phase::kFinished) {
    return none_if(refuse_second_loop());
  }
  return Py_NewRef(object);
}

PyObject* next_in_for(PyObject* object) {
  return none_if(next_pass(as_loop(object), kFor, as_loop(object)->pipeline_size) == 1);
}

int next_in_while(PyObject* object) {
  return next_pass(as_loop(object), kWhile, as_loop(object)->pipeline_size);
}

PyObject* keep_running(PyObject* object, void*) { return bool_or_error(next_in_while(object)); }

// Zero, with an exception set, unless `value` is a whole number of iterations that cannot overflow.
long long pass_size(PyObject* value, const char* what) {
  const long long size = PyLong_AsLongLong(value);
  if (size > 0 && size <= 1'000'000'000'000) return size;
  if (!PyErr_Occurred())
    PyErr_Format(PyExc_ValueError, "%s must be 1 to 10**12, not %R", what, value);
  return 0;
}

PyObject* keep_running_batch(PyObject* object, PyObject* value) {
  const long long size = pass_size(value, "a batch's size");
  return size ? bool_or_error(next_pass(as_loop(object), kBatch, size)) : nullptr;
}

bool set_paused(Loop* self, bool paused) {
  if (self->phase == Phase::kRunning && self->paused != paused) {
    self->paused = paused;
    static PyObject* const hook = PyUnicode_InternFromString("pause");
    return paused ? close_span(self) && call_hook(self, hook) : open_span(self);
  }
  if (self->phase == Phase::kHalted) return true;
  if (!is_open(self)) return false;
  if (self->phase != Phase::kRunning) {
    return refuse("pause or resume outside the loop; only code inside the loop is timed");
  }
  return refuse(paused ? "timing was paused twice; call resume_timing() in between"
                       : "resume_timing() without pause_timing() before it");
}

PyObject* set_iteration_time(PyObject* object, PyObject* value) {
  Loop* self = as_loop(object);
  const double seconds =
      PyFloat_CheckExact(value) ? PyFloat_AS_DOUBLE(value) : PyFloat_AsDouble(value);
  if (!(seconds >= 0 && std::isfinite(seconds))) {
    if (PyErr_Occurred()) return nullptr;
    return PyErr_Format(PyExc_ValueError,
                        "set_iteration_time needs finite seconds, zero or more, not %R", value);
  }
  if (!is_open(self)) return nullptr;
  self->manual_seconds += seconds;
  ++self->manual_calls;
  Py_RETURN_NONE;
}

PyObject* range(PyObject* object, PyObject* const* values, Py_ssize_t count, PyObject* names) {
  Loop* self = as_loop(object);
  if (names) count += PyTuple_GET_SIZE(names);
  if (count > 1 || (names && PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, 0), "pos"))) {
    return PyErr_Format(PyExc_TypeError, "range() takes one argument, pos");
  }
  const long long position = count ? PyLong_AsLongLong(values[0]) : 0;
  if ((position == -1 && PyErr_Occurred()) || !is_open(self)) return nullptr;
  const Py_ssize_t size = PyTuple_GET_SIZE(self->arguments);
  if (position < 0 || position >= size) {
    return PyErr_Format(PyExc_IndexError,
                        "state.range(%lld), but this benchmark has %zd argument(s); add them with "
                        "an option such as arg, args or range",
                        position, size);
  }
  return Py_NewRef(PyTuple_GET_ITEM(self->arguments, position));
}

PyObject* region(PyObject* object, PyObject* name) {
  Loop* self = as_loop(object);
  self->has_regions = true;
  return is_open(self) ? new_region(self->region_tree, name) : nullptr;
}

PyObject* halt(PyObject* object, PyObject*) {
  if (as_loop(object)->phase != Phase::kClosed) end_batch(as_loop(object), Phase::kHalted);
  Py_RETURN_NONE;
}

PyObject* close(PyObject* object, PyObject*) {
  Loop* self = as_loop(object);
  const bool finished = self->phase == Phase::kFinished;
  end_batch(self, Phase::kClosed);
  Py_CLEAR(self->span_hooks);
  Py_CLEAR(self->region_tree);
  Py_CLEAR(self->counters);
  return PyBool_FromLong(finished);
}

PyObject* check_open(PyObject* self, PyObject*) { return none_if(is_open(as_loop(self))); }

PyObject* get_totals(PyObject* object, void*) {
  const Loop* self = as_loop(object);
  return Py_BuildValue(
      "LLLLdL", self->iterations, self->passes, static_cast<long long>(self->watch.real_ns),
      static_cast<long long>(self->watch.cpu_total_ns), self->manual_seconds, self->manual_calls);
}

PyObject* get_counters(PyObject* self, void*) {
  return is_open(as_loop(self)) ? Py_NewRef(as_loop(self)->counters) : nullptr;
}

int set_counters(PyObject* object, PyObject* mapping, void*) {
  Loop* self = as_loop(object);
  if (!is_open(self)) return -1;
  PyObject* copy = PyObject_CallOneArg(reinterpret_cast<PyObject*>(Py_TYPE(self->counters)),
                                       mapping ? mapping : Py_None);
  if (!copy) return -1;
  Py_SETREF(self->counters, copy);
  return 0;
}

PyObject* get_pipeline_size(PyObject* self, void*) {
  return PyLong_FromLongLong(as_loop(self)->pipeline_size);
}

int set_pipeline_size(PyObject* object, PyObject* value, void*) {
  Loop* self = as_loop(object);
  const long long size = is_open(self) ? pass_size(value ? value : Py_None, "pipeline_size") : 0;
  if (!size) return -1;
  if (self->reached) {
    refuse("the loop has begun; write `state.pipeline_size = n` before `for _ in state`");
    return -1;
  }
  self->pipeline_size = size;
  return 0;
}

int initialise(PyObject* object, PyObject* values, PyObject*) {
  Loop* self = as_loop(object);
  PyObject *arguments, *counters;
  int whole_process;
  if (!PyArg_ParseTuple(values, "O!Op", &PyTuple_Type, &arguments, &counters, &whole_process)) {
    return -1;
  }
  Py_XSETREF(self->arguments, Py_NewRef(arguments));
  Py_XSETREF(self->counters, Py_NewRef(counters));
  self->watch.whole_process = whole_process;
  self->pipeline_size = 1;
  return 0;
}

// No garbage collection support: `close` drops every reference that could form a cycle.
void free_loop(PyObject* object) {
  Loop* self = as_loop(object);
  Py_XDECREF(self->arguments);
  Py_XDECREF(self->counters);
  Py_XDECREF(self->span_hooks);
  Py_XDECREF(self->region_tree);
  free_object(object);
}

PyMethodDef loop_methods[] = {
    {"keep_running_batch", keep_running_batch, METH_O, "Begin a pass that counts as n iterations."},
    {"pause_timing", pause_timing, METH_NOARGS, "Stop the clocks until resume_timing()."},
    {"resume_timing", resume_timing, METH_NOARGS, "Start the clocks again."},
    {"paused", new_pause, METH_NOARGS, "A context manager whose block is not timed."},
    {"region", region, METH_O, "A context manager that names a part of the iteration."},
    {"set_iteration_time", set_iteration_time, METH_O, "Add seconds to the manual time."},
    {"range", as_method(range), METH_FASTCALL | METH_KEYWORDS, "The argument at a position."},
    {"__init_subclass__", adopt_methods, METH_CLASS | METH_NOARGS, nullptr},
    {"_halt", halt, METH_NOARGS, nullptr},
    {"_close", close, METH_NOARGS, nullptr},
    {"_check_open", check_open, METH_NOARGS, nullptr},
    {}};

PyGetSetDef loop_properties[] = {
    {"keep_running", keep_running, nullptr, "Begin a pass, as `bool(state)` does.", nullptr},
    {"counters", get_counters, set_counters, "The run's counters, by name.", nullptr},
    {"pipeline_size", get_pipeline_size, set_pipeline_size, "Iterations in one pass.", nullptr},
    {"_totals", get_totals, nullptr, nullptr, nullptr},
    {}};

PyMemberDef loop_members[] = {
    {"iterations", T_LONGLONG, offsetof(Loop, iterations), READONLY, "Iterations begun so far."},
    {"_reached", T_BOOL, offsetof(Loop, reached), READONLY, nullptr},
    {"_span_hooks", T_OBJECT, offsetof(Loop, span_hooks), 0, nullptr},
    {"_region_tree", T_OBJECT, offsetof(Loop, region_tree), 0, nullptr},
    {"_has_regions", T_BOOL, offsetof(Loop, has_regions), READONLY, nullptr},
    {}};

}  // namespace

PyObject* pause_timing(PyObject* self, PyObject*) {
  return none_if(set_paused(as_loop(self), true));
}

PyObject* resume_timing(PyObject* self, PyObject*) {
  return none_if(set_paused(as_loop(self), false));
}

bool add_loop_type(PyObject* module) {
  if (!make_pause_type()) return false;
  PyType_Slot slots[] = {slot(Py_tp_init, initialise),
                         slot(Py_tp_dealloc, free_loop),
                         slot(Py_tp_iter, iterate),
                         slot(Py_tp_iternext, next_in_for),
                         slot(Py_nb_bool, next_in_while),
                         slot(Py_tp_methods, loop_methods),
                         slot(Py_tp_getset, loop_properties),
                         slot(Py_tp_members, loop_members),
                         {}};
  PyType_Spec spec = {"lapmark._core.Loop", sizeof(Loop), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  PyObject* type = PyType_FromSpec(&spec);
  const bool added = PyModule_AddObjectRef(module, "Loop", type) == 0;
  Py_XDECREF(type);
  return added;
}

}  // namespace lapmark
