/* Packed calls. MXNet 1.9.1's frontend reaches two operators this way, with typed values in place of text. */
#include <inttypes.h>
#include <stdio.h>

#include "abi/api.h"
#include "base/handle.h"
#include "base/memory.h"
#include "dispatch/attr_text.h"
#include "dispatch/mxnet_storage.h"
#include "dispatch/registry.h"
#include "services/invocation.h"

enum { CODE_INTEGER = 0, CODE_NONE = 4, CODE_OBJECT = 8, CODE_TEXT = 11, CODE_ARRAY = 14 };

typedef union {
  int64_t integer;
  void *handle;
  const char *text;
} Value;

typedef struct {
  Scope *scope;
  const int64_t *values;
  const int *codes;
  int count;
} Arguments;

/* An integer, a tuple of them, or a pair of either: all that a shape or tensordot's axes can be. */
typedef struct {
  Object object;
  enum { INTEGER, TUPLE, PAIR } kind;
  Shape lists[2]; /* the second is for a pair */
} Integers;

static void integers_destroy(void *self) { mem_free(self, sizeof(Integers)); }
static const ObjectType integers_type = {"a packed object", integers_destroy};

static Value value_at(const Arguments *args, int i, int code, const char *expected) {
  Value value = {0};
  if (REQUIRE(args->scope, args->codes[i] == code, "argument %d: expected %s, got type code %d", i, expected,
              args->codes[i]))
    memcpy(&value, &args->values[i], sizeof value);
  return value;
}

static Integers integers_at(const Arguments *args, int i) {
  if (args->codes[i] == CODE_INTEGER) return (Integers){.kind = INTEGER, .lists = {SHAPE(args->values[i])}};
  void *handle = value_at(args, i, CODE_OBJECT, "an integer or a tuple").handle;
  const Integers *given = handle_pin(args->scope, handle, &integers_type, "arg_values", i);
  return given ? (Integers){.kind = given->kind, .lists = {given->lists[0], given->lists[1]}} : (Integers){0};
}

static const char *text_at(const Arguments *args, int i, const char *for_none) {
  if (args->codes[i] == CODE_NONE) return for_none;
  const char *text = value_at(args, i, CODE_TEXT, "a string").text;
  return arg_pointer(args->scope, text, "arg_values") ? text : for_none;
}

static Integers *kept(Scope *s, Integers value) {
  Integers *object = scope_new_object(s, &integers_type, sizeof *object);
  if (!object) return NULL;
  object->kind = value.kind;
  memcpy(object->lists, value.lists, sizeof value.lists);
  return object;
}

static void *make_integer(const Arguments *args) {
  return kept(args->scope,
              (Integers){.kind = INTEGER, .lists = {SHAPE(value_at(args, 0, CODE_INTEGER, "an integer").integer)}});
}

static void *make_tuple(const Arguments *args) {
  Scope *s = args->scope;
  Integers tuple = {.kind = TUPLE}, pair = {.kind = PAIR};
  bool is_flat = true;
  for (int i = 0; i < args->count && !s->failed; i++) {
    Integers item = integers_at(args, i);
    is_flat &= item.kind == INTEGER;
    if (!REQUIRE(s, is_flat || (args->count == 2 && item.kind != PAIR),
                 "expected integers, or a pair of tuples of them"))
      break;
    shape_append(s, &tuple.lists[0], item.lists[0].dim[0]);
    pair.lists[i % 2] = item.lists[0];
  }
  return kept(s, is_flat ? tuple : pair);
}

static void *run_operator(Scope *s, const char *name, const Val *in, int num_in, int count, const char *const *keys,
                          const char *const *values) {
  const Op *op = find_op(name);
  s->subject = op->name;
  const ParsedAttrs *parsed = s->failed ? NULL : parse_attrs(s, op->attrs, count, keys, values);
  if (!parsed) return NULL;
  Val out = NO_VAL;
  run_invocation(s, &(Invocation){op, parsed->attrs, parsed->device, .as_in_mxnet = true}, in, num_in, NULL, 1, &out);
  return s->failed ? NULL : out.t;
}

static void *zeros(const Arguments *args) {
  Integers shape = integers_at(args, 0);
  if (!REQUIRE(args->scope, shape.kind != PAIR, "shape: expected integers, got tuples")) return NULL;
  ShapeText sizes = shape_text(&shape.lists[0]);
  return run_operator(args->scope, "_npi_zeros", NULL, 0, 3, (const char *[]){"shape", "dtype", "ctx"},
                      (const char *[]){sizes.text, text_at(args, 1, "float32"), text_at(args, 2, "cpu(0)")});
}

static void *tensordot(const Arguments *args) {
  Scope *s = args->scope;
  Val in[2];
  for (int i = 0; i < 2; i++) in[i] = arg_array(s, value_at(args, i, CODE_ARRAY, "an array").handle, i ? "b" : "a");
  Integers axes = integers_at(args, 2);
  Shape first = axes.lists[0];
  if (axes.kind == INTEGER) {
    char count[sizeof "-9223372036854775808"];
    (void)snprintf(count, sizeof count, "%" PRId64, first.dim[0]);
    return run_operator(s, "_npi_tensordot_int_axes", in, 2, 1, (const char *[]){"axes"}, (const char *[]){count});
  }
  if (axes.kind == TUPLE && REQUIRE(s, first.ndim == 2, "axes: expected a pair, got %s", shape_text(&first).text))
    axes.lists[0] = SHAPE(first.dim[0]), axes.lists[1] = SHAPE(first.dim[1]);
  ShapeText of_a = shape_text(&axes.lists[0]), of_b = shape_text(&axes.lists[1]);
  return run_operator(s, "_npi_tensordot", in, 2, 2, (const char *[]){"a_axes_summed", "b_axes_summed"},
                      (const char *[]){of_a.text, of_b.text});
}

typedef struct {
  const char *name;
  int num_args, result_code;
  void *(*call)(const Arguments *args); /* gives an object that the scope owns */
} PackedFunction;

static const PackedFunction functions[] = {{"_ADT", ANY_COUNT, CODE_OBJECT, make_tuple},
                                           {"_Integer", 1, CODE_OBJECT, make_integer},
                                           {"_npi.tensordot", 3, CODE_ARRAY, tensordot},
                                           {"_npi.zeros", 3, CODE_ARRAY, zeros}};

static const PackedFunction *arg_function(Scope *s, MXNetFunctionHandle func) {
  for (int i = 0; i < COUNT_OF(functions); i++)
    if (func == &functions[i]) return &functions[i];
  fail(s, "func: expected a handle from MXNetFuncGetGlobal, got %p", func);
  return NULL;
}

int MXNetFuncListGlobalNames(int *out_size, const char ***out_array) {
  Scope s;
  api_enter(&s, __func__);
  const char *names[COUNT_OF(functions)];
  for (int i = 0; i < COUNT_OF(functions); i++) names[i] = functions[i].name;
  const char **list = ret_texts(&s, names, COUNT_OF(functions));
  ARG_POINTER(&s, out_array);
  RET(&s, out_size, COUNT_OF(functions));
  RET(&s, out_array, list);
  return api_leave(&s);
}

int MXNetFuncGetGlobal(const char *name, MXNetFunctionHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  const PackedFunction *found = NULL;
  for (int i = 0; i < COUNT_OF(functions) && ARG_POINTER(&s, name); i++)
    if (strcmp(name, functions[i].name) == 0) found = &functions[i];
  RET(&s, out, (void *)found);
  if (found && !s.failed) note_mxnet_frontend();
  return api_leave(&s);
}

int MXNetFuncCall(MXNetFunctionHandle func, const int64_t *arg_values, const int *type_codes, int num_args,
                  int64_t *ret_val, int *ret_type_code) {
  Scope s;
  api_enter(&s, __func__);
  const PackedFunction *function = arg_function(&s, func);
  int count = arg_count(&s, arg_count(&s, num_args, arg_values, "arg_values"), type_codes, "type_codes");
  if (function && ARG_POINTER(&s, ret_val) && ARG_POINTER(&s, ret_type_code) &&
      REQUIRE(&s, function->num_args == ANY_COUNT || count == function->num_args,
              "num_args: expected %d for %s, got %d", function->num_args, function->name, count)) {
    Value result = {0};
    ret_handle(&s, &result.handle, function->call(&(Arguments){&s, arg_values, type_codes, count}));
    RET(&s, ret_val, result.integer);
    RET(&s, ret_type_code, function->result_code);
  }
  return api_leave(&s);
}

int MXNetFuncFree(MXNetFunctionHandle func) {
  Scope s;
  api_enter(&s, __func__);
  if (func) arg_function(&s, func);
  return api_leave(&s);
}

int MXNetObjectFree(MXNetObjectHandle obj) { return api_free(__func__, obj, &integers_type); }
