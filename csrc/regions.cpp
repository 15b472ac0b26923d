// Named, nested regions and their totals. In C, because a parent is charged for its children's
// edges.
#include "regions.hpp"

#include <structmember.h>

#include <algorithm>
#include <cstddef>
#include <vector>

#include "clocks.hpp"
#include "raw_type.hpp"

namespace lapmark {
namespace {

struct Node {
  Py_ssize_t parent;
  PyObject* name;
  PyObject* children;  // Their indices, by name.
  long long count = 0, total = 0, longest = 0;
  // Of the visit in progress: the timed clock, and the spans that had ended, when it began.
  long long started = 0, spans_before = 0;
};

struct Change {
  std::int64_t time, node, is_timed;
};

struct Tree {
  PyObject ob_base;
  std::vector<Node>* nodes;  // The first is the root, which stands for no region.
  std::vector<Change>* log;  // Null unless one is kept.
  Py_ssize_t current;
  unsigned long thread;
  // The timed clock stands still between spans.
  bool is_timed;
  long long timed_ns, span_started, spans_ended;
  PyObject* clock;
  PyObject* listener;
};

struct Region {
  PyObject ob_base;
  Tree* tree;
  PyObject* name;
};

PyTypeObject *tree_type, *region_type;
PyObject* idle_region;

Tree* as_tree(PyObject* object) { return reinterpret_cast<Tree*>(object); }
Region* as_region(PyObject* object) { return reinterpret_cast<Region*>(object); }
bool is_set(PyObject* hook) { return hook && hook != Py_None; }

bool read_clock(Tree* tree, long long& now) {
  if (!is_set(tree->clock)) return now = wall_ns(), true;
  PyObject* reading = PyObject_CallNoArgs(tree->clock);
  now = reading ? PyLong_AsLongLong(reading) : 0;
  Py_XDECREF(reading);
  return !PyErr_Occurred();
}

long long timed_at(const Tree* tree, long long now) {
  return tree->timed_ns + (tree->is_timed ? now - tree->span_started : 0);
}

void note_change(Tree* tree, long long now) {
  if (tree->log) tree->log->push_back({now, tree->current, tree->is_timed});
}

bool tell(Tree* tree, Py_ssize_t node, bool entering) {
  if (!is_set(tree->listener)) return true;
  PyObject* result = PyObject_CallFunction(tree->listener, "nOO", node, (*tree->nodes)[node].name,
                                           entering ? Py_True : Py_False);
  Py_XDECREF(result);
  return result;
}

// The index of the current node's child, which is made on first use; -1 on an error.
Py_ssize_t child_named(Tree* tree, PyObject* name) {
  PyObject* siblings = (*tree->nodes)[tree->current].children;
  if (PyObject* known = PyDict_GetItem(siblings, name)) return PyLong_AsSsize_t(known);
  const Py_ssize_t length = PyUnicode_GET_LENGTH(name), node = tree->nodes->size();
  if (!length || PyUnicode_FindChar(name, '/', 0, length, 1) >= 0) {
    PyErr_Format(PyExc_ValueError,
                 "a region cannot be named %R: a name is not empty, and has no '/', which stands "
                 "between the levels of nested regions",
                 name);
    return -1;
  }
  PyObject *index = PyLong_FromSsize_t(node), *children = PyDict_New();
  const bool added = index && children && PyDict_SetItem(siblings, name, index) == 0;
  if (added) tree->nodes->push_back({tree->current, Py_NewRef(name), Py_NewRef(children)});
  Py_XDECREF(index);
  Py_XDECREF(children);
  return added ? node : -1;
}

PyObject* enter(PyObject* self, PyObject*) {
  Tree* tree = as_region(self)->tree;
  if (!tree) Py_RETURN_NONE;
  const unsigned long thread = PyThread_get_thread_ident();
  if (tree->current && thread != tree->thread) {
    return PyErr_Format(PyExc_RuntimeError,
                        "the region %R began while another thread was in one; give each thread "
                        "its own Regions, or use the benchmark option threads",
                        as_region(self)->name);
  }
  tree->thread = thread;
  const Py_ssize_t index = child_named(tree, as_region(self)->name);
  long long now;
  if (index < 0 || !tell(tree, index, true) || !read_clock(tree, now)) return nullptr;
  Node& node = (*tree->nodes)[tree->current = index];
  node.started = timed_at(tree, now);
  node.spans_before = tree->spans_ended;
  note_change(tree, now);
  Py_RETURN_NONE;
}

PyObject* leave(PyObject* self, PyObject* const*, Py_ssize_t) {
  Tree* tree = as_region(self)->tree;
  if (!tree) Py_RETURN_NONE;
  long long now;
  const bool has_time = read_clock(tree, now);
  const Py_ssize_t index = tree->current;
  Node& node = (*tree->nodes)[index];
  PyObject* name = as_region(self)->name;
  if (!index || (node.name != name && PyUnicode_Compare(node.name, name))) {
    return PyErr_Format(PyExc_RuntimeError,
                        "the region %R ended before one inside it; regions must nest, so keep "
                        "`yield` and `await` out of them",
                        name);
  }
  tree->current = node.parent;
  if (!has_time) return nullptr;
  if (tree->is_timed || tree->spans_ended != node.spans_before) {
    const long long elapsed = timed_at(tree, now) - node.started;
    ++node.count;
    node.total += elapsed;
    node.longest = std::max(node.longest, elapsed);
  }
  note_change(tree, now);
  return none_if(tell(tree, index, false));
}

template <bool is_timed>
PyObject* set_timed(PyObject* self, PyObject*) {
  Tree* tree = as_tree(self);
  long long now;
  if (!read_clock(tree, now)) return nullptr;
  tree->timed_ns = timed_at(tree, now);
  tree->spans_ended += tree->is_timed;
  tree->is_timed = is_timed;
  tree->span_started = now;
  note_change(tree, now);
  Py_RETURN_NONE;
}

PyObject* reset(PyObject* self, PyObject*) {
  Tree* tree = as_tree(self);
  long long now;
  if (!read_clock(tree, now)) return nullptr;
  for (Node& node : *tree->nodes) {
    node.count = node.total = node.longest = 0;
    node.started = timed_at(tree, now);
    node.spans_before = tree->spans_ended;
  }
  Py_RETURN_NONE;
}

PyObject* list_nodes(PyObject* self, PyObject*) {
  const std::vector<Node> nodes = *as_tree(self)->nodes;
  PyObject* list = PyList_New(nodes.size());
  for (std::size_t i = 0; list && i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    PyObject* item =
        Py_BuildValue("nOLLL", node.parent, node.name, node.count, node.total, node.longest);
    if (!item || PyList_SetItem(list, i, item)) Py_CLEAR(list);
  }
  return list;
}

PyObject* take_log(PyObject* self, PyObject*) {
  Tree* tree = as_tree(self);
  if (!tree->log) tree->log = new std::vector<Change>;
  PyObject* bytes = PyBytes_FromStringAndSize(reinterpret_cast<const char*>(tree->log->data()),
                                              tree->log->size() * sizeof(Change));
  tree->log->clear();
  note_change(tree, wall_ns());
  return bytes;
}

PyObject* make_tree(PyTypeObject* type, PyObject*, PyObject*) {
  PyObject* children = PyDict_New();
  PyObject* self = children ? type->tp_alloc(type, 0) : nullptr;
  if (self) {
    as_tree(self)->nodes = new std::vector<Node>{{0, PyUnicode_New(0, 0), Py_NewRef(children)}};
  }
  Py_XDECREF(children);
  return self;
}

int visit_hooks(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_tree(self)->clock);
  Py_VISIT(as_tree(self)->listener);
  return 0;
}

int clear_hooks(PyObject* self) {
  Py_CLEAR(as_tree(self)->clock);
  Py_CLEAR(as_tree(self)->listener);
  return 0;
}

void free_tree(PyObject* self) {
  PyObject_GC_UnTrack(self);
  clear_hooks(self);
  for (Node& node : *as_tree(self)->nodes) {
    Py_DECREF(node.name);
    Py_DECREF(node.children);
  }
  delete as_tree(self)->nodes;
  delete as_tree(self)->log;
  free_object(self);
}

void free_region(PyObject* self) {
  Py_XDECREF(as_region(self)->tree);
  Py_XDECREF(as_region(self)->name);
  free_object(self);
}

PyMethodDef tree_methods[] = {{"region", new_region, METH_O, "A context manager for a region."},
                              {"open", set_timed<true>, METH_NOARGS, nullptr},
                              {"close", set_timed<false>, METH_NOARGS, nullptr},
                              {"reset", reset, METH_NOARGS, nullptr},
                              {"nodes", list_nodes, METH_NOARGS, nullptr},
                              {"take_log", take_log, METH_NOARGS, nullptr},
                              {}};

PyMemberDef tree_members[] = {{"clock", T_OBJECT, offsetof(Tree, clock), 0, nullptr},
                              {"listener", T_OBJECT, offsetof(Tree, listener), 0, nullptr},
                              {}};

PyMethodDef region_methods[] = {{"__enter__", enter, METH_NOARGS, nullptr},
                                {"__exit__", as_method(leave), METH_FASTCALL, nullptr},
                                {}};

}  // namespace

PyObject* new_region(PyObject* tree, PyObject* name) {
  if (!PyUnicode_Check(name)) {
    return PyErr_Format(PyExc_TypeError, "a region's name must be a string, not %R", name);
  }
  if (!tree || !Py_IS_TYPE(tree, tree_type)) return Py_NewRef(idle_region);
  Region* region = PyObject_New(Region, region_type);
  if (!region) return nullptr;
  region->tree = as_tree(Py_NewRef(tree));
  region->name = Py_NewRef(name);
  return &region->ob_base;
}

bool add_region_types(PyObject* module) {
  PyType_Slot tree_slots[] = {slot(Py_tp_new, make_tree),
                              slot(Py_tp_dealloc, free_tree),
                              slot(Py_tp_traverse, visit_hooks),
                              slot(Py_tp_clear, clear_hooks),
                              slot(Py_tp_methods, tree_methods),
                              slot(Py_tp_members, tree_members),
                              {}};
  PyType_Spec tree_spec = {"lapmark._core.RegionTree", sizeof(Tree), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, tree_slots};
  PyType_Slot region_slots[] = {
      slot(Py_tp_methods, region_methods), slot(Py_tp_dealloc, free_region), {}};
  PyType_Spec region_spec = {"lapmark._core.Region", sizeof(Region), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, region_slots};
  tree_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&tree_spec));
  region_type =
      tree_type ? reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&region_spec)) : nullptr;
  idle_region = region_type ? PyType_GenericAlloc(region_type, 0) : nullptr;
  return idle_region && PyModule_AddType(module, tree_type) == 0;
}

}  // namespace lapmark
