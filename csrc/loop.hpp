#pragma once

#include <Python.h>

namespace lapmark {

// Adds the type `Loop`, the base of `State`, to `module`. False with an exception set on failure.
bool add_loop_type(PyObject* module);

// Its methods of these names.
PyObject* pause_timing(PyObject* loop, PyObject*);
PyObject* resume_timing(PyObject* loop, PyObject*);

}  // namespace lapmark
