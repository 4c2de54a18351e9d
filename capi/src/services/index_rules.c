#include "services/index_rules.h"

#include <math.h>

#include "base/text.h"
#include "base/warning.h"
#include "dispatch/intrinsics.h"
#include "kernels/convert.h"
#include "ops/array/slicing.h"
#include "services/results.h"
#include "services/surprises.h"
#include "tensor/sparse.h"

bool check_key(Scope *s, const Key *key, IndexRules rules) {
  for (int k = 0; k < key->num_arrays; k++) {
    DType dtype = dtype_of(key->arrays[k].array);
    if (rules == NUMPY_RULES && dtype_is_float(dtype))
      return fail_as(s, "IndexError", "index: expected an array of integers or bools, got %s", dtype_name(dtype));
  }
  if (rules == CLASSIC_RULES) warn_of_surprising_key(s, key);
  return !s->failed;
}

void check_assigned_number(Val x, double number, IndexRules rules) {
  DType dtype = dtype_of(x);
  if (dtype_is_float(dtype) || dtype == BOOL) return;
  int64_t element;
  write_element(&element, dtype, 0, number);
  double stored = read_element(&element, dtype, 0);
  if (stored == trunc(number)) return;
  if (rules == NUMPY_RULES)
    fail_as(x.scope, isnan(number) ? "ValueError" : "OverflowError",
            "value: expected a number that %s can hold, got %s", dtype_name(dtype), number_text(number).text);
  else
    warn(x.scope, "value: %s cannot hold %s, which becomes %s. Cast the array to a wider dtype first",
         dtype_name(dtype), number_text(number).text, number_text(stored).text);
}

/* As in MXNet, rows of a csr matrix are a csr matrix, and a single row keeps both axes. NO_VAL for any other key. */
static Val csr_rows(Val x, const Key *key) {
  if (storage_type_of(x) != CSR || !selects_rows(key) || shape_size(&key->shape) == 0) return NO_VAL;
  AxisRange rows = key->ranges[0];
  int64_t columns = dim_of(x, 1);
  if (!shape_equal(&key->shape, &SHAPE(rows.count, columns)) && !shape_equal(&key->shape, &SHAPE(columns)))
    return NO_VAL;
  return Slice(x, &(SliceBounds){SHAPE(rows.first), SHAPE(rows.first + rows.count), SHAPE(1)});
}

/* Only rows of a dense array are views, and one element has shape (1,). */
static Val classic_item(Val x, Key *key) {
  Scope *s = x.scope;
  bool is_view = !is_sparse(x) && (selects_rows(key) || (ndim_of(x) == 0 && key->num_arrays == 0));
  bool keeps_axis = !s->mode.numpy_shapes;
  Val item = csr_rows(x, key);
  if (keeps_axis && key->num_arrays == 0 && key->shape.ndim == 0) key->shape = SHAPE(1);
  if (!present(item)) item = GetItem(x, key);
  if (!is_view) separate_results(s, &x, 1, &item, 1);
  return keeps_axis && ndim_of(item) == 0 ? Reshape(item, &SHAPE(1)) : item;
}

Val item_for_user(Val x, Key *key, IndexRules rules) {
  if (rules == CLASSIC_RULES) return classic_item(x, key);
  Val item = GetItem(x, key);
  /* NumPy gives a scalar here, not a view: `x[0], x[1] = x[1], x[0]` relies on that. */
  if (ndim_of(item) == 0 && !key->has_ellipsis) separate_results(x.scope, &x, 1, &item, 1);
  return item;
}
