/* Scopes are written in C because Python runs signal handlers between its own instructions: Ctrl-C could otherwise
 * fall after the switch but outside the `with` block, and leave recording on. */
#include "modes.h"

#include "mxautograd.h"

/* ---- Tasks: autograd/_task_modes.py has their logic ---- */

bool follows_tasks;
/* Set by connect_tasks(). */
static PyObject *tasks, *present_layer, *asyncio_name;
/* Only compared. The Python side keeps it alive. */
static _Thread_local PyObject *layer_in_force;

bool switch_to_present_task(void) {
  PyObject *layer = PyObject_CallNoArgs(present_layer);
  PyObject *done = !layer || layer == layer_in_force ? Py_XNewRef(layer) : PyObject_CallMethod(tasks, "switch", NULL);
  if (done) layer_in_force = layer;
  Py_XDECREF(layer);
  Py_XDECREF(done);
  return done;
}

/* -1 on failure. A program that never imported asyncio has no task. */
static int is_in_task(void) {
  static PyObject *running_loop;
  PyObject *asyncio = running_loop ? NULL : PyDict_GetItem(PyImport_GetModuleDict(), asyncio_name);
  /* It has no such function yet while another thread is importing it. */
  if (asyncio && !(running_loop = PyObject_GetAttrString(asyncio, "_get_running_loop"))) PyErr_Clear();
  PyObject *loop = running_loop ? PyObject_CallNoArgs(running_loop) : Py_NewRef(Py_None);
  int answer = loop ? loop != Py_None : -1;
  Py_XDECREF(loop);
  return answer;
}

static PyObject *connect_tasks(PyObject *Py_UNUSED(module), PyObject *arguments) {
  if (!PyArg_ParseTuple(arguments, "OO", &tasks, &present_layer)) return NULL;
  Py_INCREF(arguments);
  Py_RETURN_NONE;
}

/* ---- Scopes ---- */

static PyObject *set_mode(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
  if (count != 2) return PyErr_Format(PyExc_TypeError, "expected a mask and flags");
  int mask = (int)PyLong_AsLong(arguments[0]), flags = (int)PyLong_AsLong(arguments[1]);
  return PyErr_Occurred() || !follow_task() ? NULL : PyLong_FromLong(MXAGAutogradSetMode(mask, flags));
}

typedef struct {
  PyObject ob_base;
  int mask, flags;
  PyObject *outer; /* a list with an entry for each open block: the flags before it, or None if it is in a task */
} ModeScope;

static PyObject *scope_new(PyTypeObject *type, PyObject *Py_UNUSED(arguments), PyObject *Py_UNUSED(keywords)) {
  PyObject *self = PyType_GenericAlloc(type, 0);
  if (self && !(((ModeScope *)self)->outer = PyList_New(0))) Py_CLEAR(self);
  return self;
}

static int scope_init(PyObject *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  return PyArg_ParseTuple(arguments, "ii", &((ModeScope *)self)->mask, &((ModeScope *)self)->flags) ? 0 : -1;
}

static void scope_dealloc(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  Py_XDECREF(((ModeScope *)self)->outer);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

/* Takes the result of a method that changed the task's layer, and puts the new layer in force. */
static bool follow_change(PyObject *result) {
  follows_tasks = true;
  Py_XDECREF(result);
  return result && switch_to_present_task();
}

static PyObject *scope_enter(PyObject *self, PyObject *Py_UNUSED(arguments)) {
  ModeScope *scope = (ModeScope *)self;
  int in_task = is_in_task();
  if (in_task < 0 || !follow_task()) return NULL;
  int before = MXAGAutogradSetMode(0, 0), inside = (before & ~scope->mask) | (scope->flags & scope->mask);
  if (in_task && !follow_change(PyObject_CallMethod(tasks, "open", "i", inside))) return NULL;
  PyObject *outer = in_task ? Py_NewRef(Py_None) : PyLong_FromLong(before);
  int status = outer ? PyList_Append(scope->outer, outer) : -1;
  Py_XDECREF(outer);
  if (status < 0) return NULL;
  MXAGAutogradSetMode(scope->mask, scope->flags);
  Py_RETURN_NONE;
}

static PyObject *scope_exit(PyObject *self, PyObject *const *Py_UNUSED(exception), Py_ssize_t Py_UNUSED(count)) {
  ModeScope *scope = (ModeScope *)self;
  Py_ssize_t last = PyList_Size(scope->outer) - 1;
  PyObject *outer = PyList_GetItem(scope->outer, last);
  if (!outer || !follow_task()) return NULL;
  if (outer == Py_None) {
    /* A flag outside the mask keeps what it was set to inside the block. */
    int inner = MXAGAutogradSetMode(0, 0);
    if (!follow_change(PyObject_CallMethod(tasks, "close", NULL))) return NULL;
    MXAGAutogradSetMode(~scope->mask, inner);
  } else {
    MXAGAutogradSetMode(scope->mask, (int)PyLong_AsLong(outer));
  }
  return PySequence_DelItem(scope->outer, last) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef scope_methods[] = {{"__enter__", scope_enter, METH_NOARGS, NULL},
                                      {"__exit__", (PyCFunction)(void (*)(void))scope_exit, METH_FASTCALL, NULL},
                                      {0}};
static PyType_Slot scope_slots[] = {{Py_tp_new, scope_new},
                                    {Py_tp_init, scope_init},
                                    {Py_tp_dealloc, scope_dealloc},
                                    {Py_tp_methods, scope_methods},
                                    {0}};
static PyType_Spec scope_spec = {"mxautograd._eager.ModeScope", sizeof(ModeScope), 0,
                                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, scope_slots};
static PyMethodDef functions[] = {{"set_mode", (PyCFunction)(void (*)(void))set_mode, METH_FASTCALL, NULL},
                                  {"connect_tasks", connect_tasks, METH_VARARGS, NULL},
                                  {0}};

int add_modes(PyObject *module) {
  asyncio_name = PyUnicode_InternFromString("asyncio");
  PyObject *type = asyncio_name ? PyType_FromSpec(&scope_spec) : NULL;
  int status =
      type && PyModule_AddType(module, (PyTypeObject *)type) == 0 ? PyModule_AddFunctions(module, functions) : -1;
  Py_XDECREF(type);
  return status;
}
