#pragma once

#include <Python.h>

namespace lapmark {

// Call once, before `new_pause`. False with an exception set on failure.
bool make_pause_type();

// The method `Loop.paused`: a context manager that pauses `loop`.
PyObject* new_pause(PyObject* loop, PyObject*);

}  // namespace lapmark
