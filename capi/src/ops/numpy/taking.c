#include "ops/numpy/taking.h"

#include "ops/array/subscript.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/gather.h"
#include "ops/primitive/range.h"

Val ItemAtAxis(Val x, int axis, KeyItem item) {
  KeyItem items[MAX_DIMS + 1];
  for (int i = 0; i < axis; i++) items[i] = WHOLE_AXIS;
  items[axis] = item;
  Key key;
  return !x.scope->failed && resolve_key(x.scope, shape_of(x), items, axis + 1, &key) ? GetItem(x, &key)
                                                                                      : poison(x.scope);
}

Val SelectedPositions(Scope *s, int64_t count, KeyItem item) { return ItemAtAxis(Arange(s, count, INT64), 0, item); }

typedef struct {
  int64_t axis;
  int mode;
} TakeAttrs;
#define AXIS_ATTR(fallback) ATTR(TakeAttrs, axis, OPTIONAL_INT, fallback, "The axis to index; None flattens the array.")
static ATTRS(take_attrs, TakeAttrs, AXIS_ATTR("None"),
             CHOICE_ATTR(TakeAttrs, mode, INDEX_MODES, "raise", "What to do with an index outside the axis."));
static ATTRS(along_attrs, TakeAttrs, AXIS_ATTR("-1"));

/* `kind` is the class of NumPy's error, which differs between functions. */
static Val integer_indices(const Call *c, const char *kind) {
  if (dtype_is_float(dtype_of(c->in[1])) && size_of(c->in[1]) > 0 && !c->scope->mode.shapes_only)
    fail_as(c->scope, kind, "indices: expected integers, got %s", dtype_name(dtype_of(c->in[1])));
  return Cast(c->in[1], INT64);
}

static Val take(const Call *c) {
  const TakeAttrs *a = c->attrs;
  Val x = c->in[0], indices = integer_indices(c, "TypeError");
  int axis = axis_or_flatten(&x, a->axis);
  if (a->mode == INDEX_RAISE || dim_of(x, axis) == 0 || c->scope->failed)
    return ItemAtAxis(x, axis, array_item(indices));
  Lookup lookup = slice_lookup(c->scope, shape_of(x), axis, shape_of(indices), a->mode);
  return Gather(x, indices, &lookup);
}

static Val take_along_axis(const Call *c) {
  Scope *s = c->scope;
  Val x = c->in[0], indices = integer_indices(c, "IndexError");
  int axis = axis_or_flatten(&x, ((const TakeAttrs *)c->attrs)->axis);
  if (!require_rank(c, 1, ndim_of(x), ndim_of(x))) return x;
  Shape table = *shape_of(x), picks;
  table.dim[axis] = dim_of(indices, axis);
  if (!broadcast_shapes(&table, shape_of(indices), &picks)) {
    fail_as(s, "IndexError", "indices: expected a shape that broadcasts with %s, got %s", shape_text(&table).text,
            shape_text(shape_of(indices)).text);
    return x;
  }
  table = picks;
  table.dim[axis] = dim_of(x, axis);
  Lookup lookup = line_lookup(&table, axis, &picks, INDEX_CLIP);
  Val positions = SelectedPositions(s, dim_of(x, axis), array_item(indices));
  return Gather(BroadcastTo(x, &table), BroadcastTo(positions, &picks), &lookup);
}

/* clang-format off */
OPERATORS(numpy_taking,
  NUMPY_ONLY(take, "a,indices", &take_attrs, take, ANY_TYPE, .unpromoted = AT(1),
             DOC("The slices at the given positions of an axis.")),
  NUMPY_ONLY(take_along_axis, "a,indices", &along_attrs, take_along_axis, ANY_TYPE, .unpromoted = AT(1),
             DOC("From each line along an axis, the elements at that line's own positions.")));
/* clang-format on */
