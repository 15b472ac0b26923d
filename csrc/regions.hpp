#pragma once

#include <Python.h>

namespace lapmark {

// Adds the type `RegionTree` to `module`. False with an exception set on failure.
bool add_region_types(PyObject* module);

// A context manager for one region of `tree`. Without a tree, it does nothing.
PyObject* new_region(PyObject* tree, PyObject* name);

}  // namespace lapmark
