/* mxautograd._eager: what a training step does again and again, which is to call an operator, a CachedOp or backward,
 * and to wrap and free results. For a small array, cffi spends longer on that than the library does. All else is
 * cffi's. */
#include <Python.h>

#include "modes.h"
#include "mxautograd.h"

enum { NARROW_INPUTS = 3, LOCAL_HANDLES = 16, MAX_AXES = 32, MAX_CLASSES = 4 };
/* The fields of ndarray._operator.Prepared that are read here. */
enum { PREPARED_ADDRESS, PREPARED_NUM_OUTPUTS, PREPARED_OWNER, PREPARED_REFUSES_MASKS };

typedef struct {
  PyObject ob_base;
  NDArrayHandle handle;
  PyObject *pointer; /* the handle as cffi's, made on first use */
} Array;

/* Python's operators, numbered on from its comparisons, and the names under which register() looks them up. */
enum { ADD = Py_GE + 1, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, POWER, INFIX_COUNT };
static const char *const infix_names[INFIX_COUNT] = {
    [Py_LT] = "lesser",      [Py_LE] = "lesser_equal",  [Py_EQ] = "equal",      [Py_NE] = "not_equal",
    [Py_GT] = "greater",     [Py_GE] = "greater_equal", [ADD] = "add",          [SUBTRACT] = "subtract",
    [MULTIPLY] = "multiply", [DIVIDE] = "divide",       [REMAINDER] = "modulo", [POWER] = "power"};
/* Each stands between two arrays, an array and a number, or a number and an array. */
enum { ARRAYS, NUMBER_SECOND, NUMBER_FIRST, FORMS };

/* A class that results can have, and the library's operators behind Python's for it. */
typedef struct {
  PyTypeObject *type;
  OpHandle infixes[INFIX_COUNT][FORMS];
  /* Optional, for a class that promotes dtypes: general(name, lhs, rhs) does what one narrow call cannot. */
  PyObject *general;
} ArrayClass;

static ArrayClass classes[MAX_CLASSES];
static int num_classes;
static PyTypeObject *base_type;
/* Set by connect(). */
static PyObject *number_types, *to_pointer, *last_error, *deferred_errors, *raise_deferred;

#define WITHOUT_GIL(statement)                   \
  do {                                           \
    PyThreadState *thread = PyEval_SaveThread(); \
    statement;                                   \
    PyEval_RestoreThread(thread);                \
  } while (0)

static bool is_array(PyObject *x) { return Py_TYPE(x) == classes[0].type || PyObject_TypeCheck(x, base_type); }
static NDArrayHandle handle_of(PyObject *array) { return ((Array *)array)->handle; }

/* The registered class that `type` is or derives from, or else the first one. */
static const ArrayClass *class_of(PyTypeObject *type) {
  for (int i = num_classes - 1; i > 0; i--)
    if (type != classes[0].type && PyType_IsSubtype(type, classes[i].type)) return &classes[i];
  return &classes[0];
}

static PyObject *raise_last_error(void) {
  PyObject *error = PyObject_CallNoArgs(last_error);
  if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  return NULL;
}

/* Freeing a graph can run Python callbacks, which must not see an exception that is on its way up. */
static void free_handle(NDArrayHandle handle) {
  PyObject *type, *value, *traceback;
  bool raising = PyErr_Occurred();
  if (raising) PyErr_Fetch(&type, &value, &traceback);
  MXNDArrayFree(handle);
  if (raising) PyErr_Restore(type, value, traceback);
}

/* Takes the handle over, even if it fails. */
static PyObject *new_array(PyTypeObject *type, NDArrayHandle handle) {
  PyObject *array = PyType_GenericAlloc(type, 0);
  if (array)
    ((Array *)array)->handle = handle;
  else
    free_handle(handle);
  return array;
}

static PyObject *wrap(const ArrayClass *class, NDArrayHandle handle) {
  return handle ? new_array(class->type, handle) : raise_last_error();
}

/* Takes over the result of a call, and raises instead if a filter turned a warning of that call into an error. */
static PyObject *unless_warned(PyObject *result) {
  if (!result || PyDict_Size(deferred_errors) == 0) return result;
  PyObject *none = PyObject_CallNoArgs(raise_deferred);
  if (!none) Py_CLEAR(result);
  Py_XDECREF(none);
  return result;
}

static void array_dealloc(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  free_handle(handle_of(self));
  Py_XDECREF(((Array *)self)->pointer);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

static PyObject *array_from_address(PyObject *type, PyObject *address) {
  NDArrayHandle handle = PyLong_AsVoidPtr(address);
  return PyErr_Occurred() ? NULL : new_array((PyTypeObject *)type, handle);
}

static PyObject *array_result(PyObject *type, PyObject *address) {
  NDArrayHandle handle = PyLong_AsVoidPtr(address);
  return PyErr_Occurred() ? NULL : wrap(class_of((PyTypeObject *)type), handle);
}

static PyObject *array_pointer(PyObject *self, void *Py_UNUSED(closure)) {
  Array *array = (Array *)self;
  if (!follow_task()) return NULL; /* every cffi call on an array starts here */
  if (!array->pointer) array->pointer = PyObject_CallFunction(to_pointer, "N", PyLong_FromVoidPtr(array->handle));
  return Py_XNewRef(array->pointer);
}

static PyObject *array_exchange(PyObject *self, PyObject *other) {
  if (!is_array(other)) return PyErr_Format(PyExc_TypeError, "expected an NDArray");
  Array *a = (Array *)self, *b = (Array *)other, old = *a;
  a->handle = b->handle, a->pointer = b->pointer;
  b->handle = old.handle, b->pointer = old.pointer;
  Py_RETURN_NONE;
}

static PyObject *array_shape(PyObject *self, void *Py_UNUSED(closure)) {
  int ndim;
  const int64_t *returned;
  if (MXNDArrayGetShapeEx64(handle_of(self), &ndim, &returned) != 0) return raise_last_error();
  int64_t sizes[MAX_AXES];
  ndim = Py_MAX(0, Py_MIN(ndim, MAX_AXES));
  for (int axis = 0; axis < ndim; axis++) sizes[axis] = returned[axis]; /* before a finalizer can overwrite them */
  PyObject *shape = PyTuple_New(ndim);
  for (int axis = 0; shape && axis < ndim; axis++) {
    PyObject *size = PyLong_FromLongLong(sizes[axis]);
    if (!size || PyTuple_SetItem(shape, axis, size) < 0) Py_CLEAR(shape);
  }
  return shape;
}

static PyObject *array_dtype_code(PyObject *self, void *Py_UNUSED(closure)) {
  int code;
  return MXNDArrayGetDType(handle_of(self), &code) == 0 ? PyLong_FromLong(code) : raise_last_error();
}

/* ---- Arithmetic ---- */

static PyObject *in_general(const ArrayClass *class, int which, PyObject *lhs, PyObject *rhs) {
  return PyObject_CallFunction(class->general, "sOO", infix_names[which], lhs, rhs);
}

/* To a class that promotes dtypes, 2 differs from 2.0, and a NumPy scalar has a dtype of its own. */
static PyObject *with_promoted_number(const ArrayClass *class, int which, int form, PyObject *array, PyObject *number) {
  int overflows = 1;
  long long integer = PyLong_CheckExact(number) ? PyLong_AsLongLongAndOverflow(number, &overflows) : 0;
  if (overflows)
    return form == NUMBER_FIRST ? in_general(class, which, number, array) : in_general(class, which, array, number);
  NDArrayHandle result;
  WITHOUT_GIL(result = MXAGIntegerScalar(class->infixes[which][form], handle_of(array), integer));
  return wrap(class, result);
}

static PyObject *with_number(int which, int form, PyObject *array, PyObject *number) {
  const ArrayClass *class = class_of(Py_TYPE(array));
  if (class->general && !PyFloat_CheckExact(number)) return with_promoted_number(class, which, form, array, number);
  int is_number = PyFloat_CheckExact(number) ? 1 : PyObject_IsInstance(number, number_types);
  if (is_number <= 0) return is_number ? NULL : Py_NewRef(Py_NotImplemented);
  double scalar = PyFloat_AsDouble(number);
  if (PyErr_Occurred()) return NULL;
  /* From 2^53 on, the double may have rounded an integer. One that int64 cannot hold either stays a double. */
  int is_inexact = 1;
  long long integer =
      fabs(scalar) >= 0x1p53 && PyIndex_Check(number) ? PyLong_AsLongLongAndOverflow(number, &is_inexact) : 0;
  OpHandle op = class->infixes[which][form];
  NDArrayHandle result;
  WITHOUT_GIL(result = is_inexact ? MXAGScalar(op, handle_of(array), scalar)
                                  : MXAGIntegerScalar(op, handle_of(array), integer));
  return wrap(class, result);
}

/* Of two arrays, the one whose class was registered later decides the rules. */
static PyObject *compute_infix(PyObject *lhs, PyObject *rhs, int which) {
  if (!is_array(lhs)) return with_number(which, NUMBER_FIRST, rhs, lhs);
  if (!is_array(rhs)) return with_number(which, NUMBER_SECOND, lhs, rhs);
  const ArrayClass *left = class_of(Py_TYPE(lhs)), *right = class_of(Py_TYPE(rhs)), *class = Py_MAX(left, right);
  NDArrayHandle result;
  WITHOUT_GIL(result = MXAGBinary(class->infixes[which][ARRAYS], handle_of(lhs), handle_of(rhs)));
  return !result && class->general ? in_general(class, which, lhs, rhs) : wrap(class, result);
}

static PyObject *infix(PyObject *lhs, PyObject *rhs, int which) {
  return follow_task() ? unless_warned(compute_infix(lhs, rhs, which)) : NULL;
}

static PyObject *array_add(PyObject *lhs, PyObject *rhs) { return infix(lhs, rhs, ADD); }
static PyObject *array_subtract(PyObject *lhs, PyObject *rhs) { return infix(lhs, rhs, SUBTRACT); }
static PyObject *array_multiply(PyObject *lhs, PyObject *rhs) { return infix(lhs, rhs, MULTIPLY); }
static PyObject *array_divide(PyObject *lhs, PyObject *rhs) { return infix(lhs, rhs, DIVIDE); }
static PyObject *array_remainder(PyObject *lhs, PyObject *rhs) { return infix(lhs, rhs, REMAINDER); }
static PyObject *array_power(PyObject *lhs, PyObject *rhs, PyObject *modulus) {
  return modulus == Py_None ? infix(lhs, rhs, POWER) : Py_NewRef(Py_NotImplemented);
}

/* ---- Prepared operators ---- */

/* Stores the handles of the arrays, skipping None, and returns how many there are, or -1 with a TypeError. */
static int gather_handles(PyObject *const *arrays, Py_ssize_t count, NDArrayHandle *handles) {
  int found = 0;
  for (Py_ssize_t i = 0; i < count; i++) {
    if (arrays[i] == Py_None) continue;
    if (!is_array(arrays[i])) {
      PyErr_SetString(PyExc_TypeError, "expected an NDArray");
      return -1;
    }
    handles[found++] = handle_of(arrays[i]);
  }
  return found;
}

/* `handles` belongs to the thread, and allocating may run finalizers that call the library, so it is copied first. */
static PyObject *wrap_results(const ArrayClass *class, const NDArrayHandle *handles, int count) {
  if (count == 1) return wrap(class, handles[0]);
  NDArrayHandle *copy = PyMem_New(NDArrayHandle, count);
  if (copy) memcpy(copy, handles, (size_t)count * sizeof *copy);
  PyObject *list = copy ? PyList_New(count) : PyErr_NoMemory();
  for (int i = 0; i < count; i++) {
    if (!list) {
      free_handle(copy ? copy[i] : handles[i]);
      continue;
    }
    PyObject *array = wrap(class, copy[i]);
    if (!array || PyList_SetItem(list, i, array) < 0) Py_CLEAR(list);
  }
  PyMem_Free(copy);
  return list;
}

/* MXAGCallMany or MXInvokeCachedOp. */
typedef int (*CallWithLists)(void *callee, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                             NDArrayHandle **outputs);

/* `handles` holds the inputs and then the given outputs. Returns the new outputs, or `given`. */
static PyObject *invoke(CallWithLists call_with_lists, MXAGPreparedHandle prepared, bool one_output,
                        const ArrayClass *class, NDArrayHandle *handles, int num_inputs, int num_given,
                        PyObject *given) {
  if (call_with_lists == MXAGCallMany && one_output && num_inputs <= NARROW_INPUTS && num_given <= 1) {
    NDArrayHandle in[NARROW_INPUTS] = {0}, result;
    for (int i = 0; i < num_inputs; i++) in[i] = handles[i];
    WITHOUT_GIL(result = MXAGCall(prepared, in[0], in[1], in[2], num_given ? handles[num_inputs] : NULL));
    return result && num_given ? Py_NewRef(given) : wrap(class, result);
  }
  NDArrayHandle *outputs = num_given ? handles + num_inputs : NULL;
  int status, count = num_given;
  WITHOUT_GIL(status = call_with_lists(prepared, num_inputs, handles, &count, &outputs));
  if (status != 0) return raise_last_error();
  return num_given ? Py_NewRef(given) : wrap_results(class, outputs, count);
}

/* Whether one of the arrays has a class that promotes dtypes, and holds bool or has no axes. */
static bool has_mask_or_scalar(PyObject *const *arrays, Py_ssize_t count) {
  int dtype, ndim;
  const int64_t *shape;
  for (Py_ssize_t i = 0; i < count; i++) {
    if (!class_of(Py_TYPE(arrays[i]))->general) continue;
    if (MXNDArrayGetDType(handle_of(arrays[i]), &dtype) == 0 && dtype == MXAG_BOOL) return true;
    if (MXNDArrayGetShapeEx64(handle_of(arrays[i]), &ndim, &shape) == 0 && ndim <= 0) return true;
  }
  return false;
}

/* The arguments are (prepared, num_inputs, *inputs, *outputs). */
static PyObject *call_through(CallWithLists call_with_lists, PyObject *const *arguments, Py_ssize_t count) {
  enum { PREPARED, NUM_INPUTS, ARRAYS_FROM };
  PyObject *const *arrays = arguments + ARRAYS_FROM;
  Py_ssize_t total = count - ARRAYS_FROM, slots = total < 0 ? -1 : PyLong_AsSsize_t(arguments[NUM_INPUTS]);
  if (slots < 0 || slots > total || total > INT_MAX)
    return PyErr_Format(PyExc_TypeError, "expected a prepared operator, a count and at least that many arrays");
  PyObject *num_outputs = PyTuple_GetItem(arguments[PREPARED], PREPARED_NUM_OUTPUTS);
  if (!num_outputs) return NULL;
  MXAGPreparedHandle prepared = PyLong_AsVoidPtr(PyTuple_GetItem(arguments[PREPARED], PREPARED_ADDRESS));
  if ((!prepared && PyErr_Occurred()) || !follow_task()) return NULL;
  if (call_with_lists == MXAGCallMany && PyTuple_GetItem(arguments[PREPARED], PREPARED_REFUSES_MASKS) == Py_True &&
      has_mask_or_scalar(arrays, slots))
    return PyErr_Format(PyExc_TypeError, "expected no mask or scalar of mx.np");

  NDArrayHandle local[LOCAL_HANDLES], *handles = total <= LOCAL_HANDLES ? local : PyMem_New(NDArrayHandle, total);
  if (!handles) return PyErr_NoMemory();
  int num_inputs = gather_handles(arrays, slots, handles);
  int num_given = num_inputs < 0 ? -1 : gather_handles(arrays + slots, total - slots, handles + num_inputs);
  const ArrayClass *class = slots ? class_of(Py_TYPE(arrays[0])) : &classes[0];
  PyObject *result = num_given < 0 ? NULL
                                   : invoke(call_with_lists, prepared, PyLong_AsLong(num_outputs) == 1, class, handles,
                                            num_inputs, num_given, num_given ? arrays[slots] : NULL);
  if (handles != local) PyMem_Free(handles);
  return unless_warned(result);
}

static PyObject *call(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
  return call_through(MXAGCallMany, arguments, count);
}

static PyObject *call_cached(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
  return call_through(MXInvokeCachedOp, arguments, count);
}

static PyObject *array_backward(PyObject *self, PyObject *flags) {
  int options = (int)PyLong_AsLong(flags), status;
  if (PyErr_Occurred() || !follow_task()) return NULL;
  NDArrayHandle head = handle_of(self);
  WITHOUT_GIL(status = MXAGAutogradBackward(1, &head, NULL, 0, NULL, options, NULL));
  return PyLong_FromLong(status);
}

/* ---- Jitted functions ---- */

/* Takes the handles over, even if it fails. `classes_of_results` is NULL after a failure. */
static PyObject *wrap_in_classes(PyObject *classes_of_results, const NDArrayHandle *handles, int count) {
  PyObject *list = classes_of_results ? PyList_New(count) : NULL;
  for (int i = 0; i < count; i++) {
    PyObject *type = list ? PyTuple_GetItem(classes_of_results, i) : NULL;
    PyObject *array = type ? wrap(class_of((PyTypeObject *)type), handles[i]) : NULL;
    if (!type) free_handle(handles[i]);
    if (!array || PyList_SetItem(list, i, array) < 0) Py_CLEAR(list);
  }
  return list;
}

/* `returned` belongs to the thread, and allocating may run finalizers that call the library, so it is copied first. */
static PyObject *form_and_results(PyObject *forms, int64_t number, const NDArrayHandle *returned, int count) {
  NDArrayHandle *handles = PyMem_New(NDArrayHandle, count);
  if (handles) memcpy(handles, returned, (size_t)count * sizeof *handles);
  PyObject *key = handles ? PyLong_FromLongLong(number) : PyErr_NoMemory();
  PyObject *form = key ? PyObject_GetItem(forms, key) : NULL;
  PyObject *types = form ? PyObject_GetAttrString(form, "classes") : NULL;
  PyObject *results = wrap_in_classes(types, handles ? handles : returned, count);
  PyObject *pair = results ? PyTuple_Pack(2, form, results) : NULL;
  PyObject *temporaries[] = {key, form, types, results};
  for (size_t i = 0; i < sizeof temporaries / sizeof temporaries[0]; i++) Py_XDECREF(temporaries[i]);
  PyMem_Free(handles);
  return pair;
}

static PyObject *call_jit(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
  enum { JIT, KEY, FORMS_OF_RESULTS, ARRAYS_FROM };
  Py_ssize_t total = count - ARRAYS_FROM;
  if (total < 0 || total > INT_MAX)
    return PyErr_Format(PyExc_TypeError, "expected a jitted function, a key, forms and arrays");
  MXAGJitHandle jit = PyLong_AsVoidPtr(arguments[JIT]);
  int64_t key = PyLong_AsLongLong(arguments[KEY]), form = 0;
  if (PyErr_Occurred() || !follow_task()) return NULL;

  NDArrayHandle local[LOCAL_HANDLES], *handles = total <= LOCAL_HANDLES ? local : PyMem_New(NDArrayHandle, total);
  if (!handles) return PyErr_NoMemory();
  int num_inputs = gather_handles(arguments + ARRAYS_FROM, total, handles), num_outputs = 0, status = 0;
  NDArrayHandle *outputs = NULL;
  if (num_inputs >= 0)
    WITHOUT_GIL(status = MXAGJitCall(jit, key, num_inputs, handles, NULL, NULL, NULL, &form, &num_outputs, &outputs));
  if (handles != local) PyMem_Free(handles);
  if (num_inputs < 0) return NULL;
  if (status != 0) return raise_last_error();
  return num_outputs < 0 ? Py_NewRef(Py_None)
                         : unless_warned(form_and_results(arguments[FORMS_OF_RESULTS], form, outputs, num_outputs));
}

/* ---- Callbacks ---- */

/* The objects that graphs keep alive, by the address that the library knows them by. */
static PyObject *lent;

/* An MXAGReleaseCallback. It runs no Python code of its own, in which Ctrl-C would be lost. The last graphs are freed
 * while the interpreter shuts down, when it can no longer be called. */
static void release_lent(void *context) {
  if (!Py_IsInitialized()) return;
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject *key = PyLong_FromVoidPtr(context);
  if (!key || PyDict_DelItem(lent, key) < 0) PyErr_WriteUnraisable(key);
  Py_XDECREF(key);
  PyGILState_Release(state);
}

static PyObject *releaser(PyObject *Py_UNUSED(module), PyObject *objects) {
  lent = Py_NewRef(objects);
  return PyLong_FromSize_t((uintptr_t)release_lent);
}

/* ---- The module ---- */

static PyObject *connect_package(PyObject *Py_UNUSED(module), PyObject *arguments) {
  if (!PyArg_ParseTuple(arguments, "OOOO!O", &number_types, &to_pointer, &last_error, &PyDict_Type, &deferred_errors,
                        &raise_deferred))
    return NULL;
  Py_INCREF(arguments); /* for good: arrays may be used until the interpreter's last moment */
  Py_RETURN_NONE;
}

/* Looks up the operators whose names start the tuple `names`. */
static bool find_forms(PyObject *names, OpHandle *forms) {
  for (int form = 0; form < FORMS; form++) {
    PyObject *name = PyTuple_GetItem(names, form);
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    if (!text) return false;
    if (NNGetOpHandle(text, &forms[form]) != 0) return raise_last_error();
  }
  return true;
}

static PyObject *register_class(PyObject *Py_UNUSED(module), PyObject *arguments) {
  ArrayClass class = {0};
  PyObject *operators;
  if (!PyArg_ParseTuple(arguments, "O!O|O", &PyType_Type, &class.type, &operators, &class.general)) return NULL;
  if (num_classes == MAX_CLASSES || !PyType_IsSubtype(class.type, base_type))
    return PyErr_Format(PyExc_TypeError, "expected one of at most %d subclasses of ArrayBase", MAX_CLASSES);
  for (int which = 0; which < INFIX_COUNT; which++) {
    PyObject *names = PyMapping_GetItemString(operators, infix_names[which]);
    bool found = names && find_forms(names, class.infixes[which]);
    Py_XDECREF(names);
    if (!found) return NULL;
  }
  Py_INCREF((PyObject *)class.type);
  Py_XINCREF(class.general);
  classes[num_classes++] = class;
  Py_RETURN_NONE;
}

static PyMethodDef array_methods[] = {{"_from_address", array_from_address, METH_O | METH_CLASS, NULL},
                                      {"_result", array_result, METH_O | METH_CLASS, NULL},
                                      {"_backward_from_ones", array_backward, METH_O, NULL},
                                      {"_exchange", array_exchange, METH_O, NULL},
                                      {0}};
static PyGetSetDef array_properties[] = {{.name = "_handle", .get = array_pointer},
                                         {.name = "shape", .get = array_shape},
                                         {.name = "_dtype_code", .get = array_dtype_code},
                                         {0}};
static PyType_Slot array_slots[] = {{Py_tp_dealloc, array_dealloc},
                                    {Py_tp_methods, array_methods},
                                    {Py_tp_getset, array_properties},
                                    {Py_tp_richcompare, infix},
                                    {Py_nb_add, array_add},
                                    {Py_nb_subtract, array_subtract},
                                    {Py_nb_multiply, array_multiply},
                                    {Py_nb_true_divide, array_divide},
                                    {Py_nb_remainder, array_remainder},
                                    {Py_nb_power, array_power},
                                    {0}};
static PyType_Spec array_spec = {"mxautograd._eager.ArrayBase", sizeof(Array), 0,
                                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, array_slots};

static PyMethodDef functions[] = {{"call", (PyCFunction)(void (*)(void))call, METH_FASTCALL, NULL},
                                  {"call_cached", (PyCFunction)(void (*)(void))call_cached, METH_FASTCALL, NULL},
                                  {"call_jit", (PyCFunction)(void (*)(void))call_jit, METH_FASTCALL, NULL},
                                  {"connect", connect_package, METH_VARARGS, NULL},
                                  {"register", register_class, METH_VARARGS, NULL},
                                  {"releaser", releaser, METH_O, NULL},
                                  {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "mxautograd._eager", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__eager(void) {
  base_type = (PyTypeObject *)PyType_FromSpec(&array_spec);
  PyObject *module = base_type ? PyModule_Create(&definition) : NULL;
  if (module && (PyModule_AddType(module, base_type) < 0 || add_modes(module) < 0)) Py_CLEAR(module);
  return module;
}
