/* Indexing an array with a key, as in x[1, ::2, mask]. */
#include "ops/array/subscript.h"

#include "abi/invoke.h"
#include "dispatch/intrinsics.h"

static KeyItem arg_item(Scope *s, const struct MXAGIndexItem *item, int position) {
  if (!REQUIRE(s, item->kind >= MXAG_INDEX_INTEGER && item->kind <= MXAG_INDEX_ARRAY,
               "items[%d]: expected a kind from %d to %d, got %lld", position, MXAG_INDEX_INTEGER, MXAG_INDEX_ARRAY,
               (long long)item->kind))
    return (KeyItem){0};
  Val array = item->kind == MXAG_INDEX_ARRAY ? arg_array(s, item->array, "items") : NO_VAL;
  if (present(array) && is_unset(array)) require_value(array, "items");
  return (KeyItem){(KeyKind)item->kind, item->start, item->stop, item->step, array};
}

static bool arg_key(Val x, int num_items, const struct MXAGIndexItem *items, int flags, Key *key) {
  Scope *s = x.scope;
  KeyItem given[MAX_KEY_ITEMS];
  int count = arg_count(s, num_items, items, "items");
  if (is_unset(x)) require_value(x, "handle");
  if (flags) fail(s, "flags: expected 0, got %d", flags);
  for (int i = 0; i < MIN(count, MAX_KEY_ITEMS); i++) given[i] = arg_item(s, &items[i], i);
  s->mode.device = x.t->device;
  if (s->failed || !resolve_key(s, shape_of(x), given, count, key)) return false;
  if (key->num_arrays == 0 && key->shape.ndim == 0 && !s->mode.numpy_shapes) key->shape = SHAPE(1);
  return true;
}

/* MXNet's classic rules: only rows are views, and one element has shape (1,). */
static Val classic_item(Val x, const Key *key) {
  Scope *s = x.scope;
  bool is_view = selects_rows(key) || (ndim_of(x) == 0 && key->num_arrays == 0);
  if (is_view && is_sparse(x) && shape_size(&key->shape) > 0) require_value(x, "handle");
  Val item = GetItem(x, key);
  if (!is_view) separate_results(s, &x, 1, &item, 1);
  return ndim_of(item) == 0 && !s->mode.numpy_shapes ? Reshape(item, &SHAPE(1)) : item;
}

int MXAGNDArrayGetItem(NDArrayHandle handle, int num_items, const struct MXAGIndexItem *items, int flags,
                       NDArrayHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  Key key;
  if (arg_key(x, num_items, items, flags, &key)) ret_array(&s, out, classic_item(x, &key));
  return api_leave(&s);
}

/* Writes to `x` itself and not through a view, so that `x` gets the history of the value. */
static void assign(NDArrayHandle handle, Val x, const Key *key, ItemValue value) {
  if (shape_size(&key->shape) > 0 && !check_writable(x)) return;
  Val result = WithItem(x, key, value, x.scope->mode.trace ? NULL : &x);
  if (!x.scope->failed && result.t != x.t) rebind_destination(handle, x, result);
}

int MXAGNDArraySetItem(NDArrayHandle handle, int num_items, const struct MXAGIndexItem *items, int flags,
                       NDArrayHandle value, double number) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle"), array = value ? arg_array(&s, value, "value") : NO_VAL;
  if (value && is_unset(array)) require_value(array, "value");
  Key key;
  if (arg_key(x, num_items, items, flags, &key)) assign(handle, x, &key, (ItemValue){array, number});
  return api_leave(&s);
}
