#pragma once

#include <Python.h>

namespace lapmark {

// Adds the type `Loop`, the base of `State`, to `module`. False with an exception set on failure.
bool add_loop_type(PyObject* module);

}  // namespace lapmark
