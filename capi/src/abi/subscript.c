/* Indexing an array with a key, as in x[1, ::2, mask]. */
#include "abi/invoke.h"
#include "ops/primitive/copy.h"
#include "services/cut_gradients.h"
#include "services/index_rules.h"

static IndexRules rules_of(int flags) { return flags & MXAG_INDEX_NUMPY ? NUMPY_RULES : CLASSIC_RULES; }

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
  if (flags & ~MXAG_INDEX_NUMPY) fail(s, "flags: expected 0 or MXAG_INDEX_NUMPY, got %d", flags);
  for (int i = 0; i < MIN(count, MAX_KEY_ITEMS); i++) given[i] = arg_item(s, &items[i], i);
  s->mode.device = x.t->device;
  return !s->failed && resolve_key(s, shape_of(x), given, count, key) && check_key(s, key, rules_of(flags));
}

static ItemValue arg_value(Val x, NDArrayHandle value, double number, int flags) {
  if (!value) {
    if (x.scope->mode.recording) warn_of_cut_gradients(x.scope, &x, 1);
    check_assigned_number(x, number, rules_of(flags));
    return (ItemValue){.number = number};
  }
  Val array = arg_array(x.scope, value, "value");
  if (is_unset(array)) require_value(array, "value");
  /* Python runs a[0] += y as a write through the view a[0], and then assigns that view to a[0]. The assignment gives
   * `a` the view's history, so no gradient is cut, and `a` needs no warning. */
  bool reads_x = x.scope->mode.recording && !overlaps(array, x);
  warn_of_cut_gradients(x.scope, (Val[]){array, x}, reads_x ? 2 : 1);
  return (ItemValue){.array = array};
}

int MXAGNDArrayGetItem(NDArrayHandle handle, int num_items, const struct MXAGIndexItem *items, int flags,
                       NDArrayHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  Key key;
  warn_of_cut_gradients(&s, &x, 1);
  if (arg_key(x, num_items, items, flags, &key)) ret_array(&s, out, item_for_user(x, &key, rules_of(flags)));
  return api_leave(&s);
}

/* Writes to `x` itself and not through a view, so that `x` gets the history of the value. */
static void assign(NDArrayHandle handle, Val x, const Key *key, ItemValue value) {
  if (shape_size(&key->shape) > 0 && !check_writable(x)) return;
  Val result = WithItem(x, key, value, x.scope->mode.trace ? NULL : &x);
  if (x.scope->failed || result.t == x.t) return;
  note_write(x, result);
  rebind_destination(handle, x, result);
}

int MXAGNDArraySetItem(NDArrayHandle handle, int num_items, const struct MXAGIndexItem *items, int flags,
                       NDArrayHandle value, double number) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  Key key;
  if (arg_key(x, num_items, items, flags, &key)) assign(handle, x, &key, arg_value(x, value, number, flags));
  return api_leave(&s);
}

int MXAGNDArrayWithItem(NDArrayHandle handle, int num_items, const struct MXAGIndexItem *items, int flags,
                        NDArrayHandle value, double number, NDArrayHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  Key key;
  if (arg_key(x, num_items, items, flags, &key)) {
    Val result = WithItem(x, &key, arg_value(x, value, number, flags), NULL);
    ret_array(&s, out, result.t == x.t ? Copy(x) : result);
  }
  return api_leave(&s);
}
