/* Inserting, deleting and padding. Each works out where every slice of the result comes from, and gathers them. */
#include <math.h>

#include "base/text.h"
#include "ops/array/indexing.h"
#include "ops/array/joining.h"
#include "ops/array/padding.h"
#include "ops/array/slicing.h"
#include "ops/array/sorting.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/operators.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"
#include "ops/numpy/taking.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/gather.h"
#include "ops/primitive/range.h"

/* ---- insert and delete ---- */

typedef struct {
  double val;
  int64_t start, stop, step, int_ind, axis;
} EditAttrs;
#define PLACE_ATTRS                                                                                         \
  ATTR(EditAttrs, start, OPTIONAL_INT, "None", "Where the slice starts."),                                  \
      ATTR(EditAttrs, stop, OPTIONAL_INT, "None", "What it stops before."),                                 \
      ATTR(EditAttrs, step, OPTIONAL_INT, "None", "If given, a slice takes the place of `obj`."),           \
      ATTR(EditAttrs, int_ind, OPTIONAL_INT, "None", "If given, the one position, in the place of `obj`."), \
      ATTR(EditAttrs, axis, OPTIONAL_INT, "None", "The axis; None flattens the array.")
static ATTRS(delete_attrs, EditAttrs, PLACE_ATTRS);
static ATTRS(insert_attrs, EditAttrs,
             ATTR(EditAttrs, val, OPTIONAL_FLOAT, "None", "If given, the one value, in the place of `values`."),
             PLACE_ATTRS);

static bool takes_obj(const EditAttrs *a) { return a->step == NONE && a->int_ind == NONE; }
static const char *delete_inputs(const void *attrs) { return takes_obj(attrs) ? "arr,obj" : "arr"; }

static const char *insert_inputs(const void *attrs) {
  if (!is_none(((const EditAttrs *)attrs)->val)) return delete_inputs(attrs);
  return takes_obj(attrs) ? "arr,values,obj" : "arr,values";
}

static KeyItem chosen_places(const Call *c) {
  const EditAttrs *a = c->attrs;
  if (a->step != NONE) return (KeyItem){KEY_SLICE, a->start, a->stop, .step = a->step};
  return array_item(takes_obj(a) ? c->in[c->num_in - 1] : literal(c->scope, &SCALAR_SHAPE, INT64, (double)a->int_ind));
}

/* There is one more place than there are positions, but -1 still means before the last position. */
static Val places_to_insert(const Call *c, int64_t size) {
  KeyItem item = chosen_places(c);
  if (item.kind == KEY_SLICE || dtype_of(item.array) == BOOL) return SelectedPositions(c->scope, size, item);
  Val given = Cast(item.array, INT64);
  return SelectedPositions(c->scope, size + 1, array_item(Sub(given, Less(given, Like(given, 0)))));
}

/* Sorting merges the old slices, at odd ranks, with the new ones, at even ranks. */
static Val insert(const Call *c) {
  Scope *s = c->scope;
  const EditAttrs *a = c->attrs;
  Val x = c->in[0];
  int axis = axis_or_flatten(&x, a->axis);
  Val places = places_to_insert(c, dim_of(x, axis));
  Val values = is_none(a->val) ? Convert(rules_of(c), c->in[1], dtype_of(x)) : Like(x, a->val);
  if (!REQUIRE(s, ndim_of(places) <= 1, "obj: expected a position or a vector of them, got shape %s",
               shape_text(shape_of(places)).text))
    return x;
  Shape given = *shape_of(values), block = *shape_of(x);
  while (given.ndim < block.ndim) shape_insert(s, &given, 0, 1);
  while (given.ndim > MAX(block.ndim, 1) && given.dim[0] == 1) shape_remove(&given, 0);
  values = ndim_of(places) == 0 ? MoveAxis(Reshape(values, &given), 0, axis) : Reshape(values, &given);
  block.dim[axis] = size_of(places) == 1 ? shape_of(values)->dim[axis] : size_of(places);
  Val old_ranks = AddScalar(MulScalar(Arange(s, dim_of(x, axis), INT64), 2), 1);
  Val ranks = Concat((Val[]){old_ranks, BroadcastTo(MulScalar(places, 2), &SHAPE(block.dim[axis]))}, 2, 0);
  return Take(Concat((Val[]){x, BroadcastTo(values, &block)}, 2, axis), Order(ranks, 0, 0, true), axis);
}

/* In an array of positions, MXNet ignores negative ones and those past the end. */
static Val delete_slices(const Call *c) {
  Scope *s = c->scope;
  Val x = c->in[0];
  int axis = axis_or_flatten(&x, ((const EditAttrs *)c->attrs)->axis);
  int64_t size = dim_of(x, axis);
  KeyItem item = chosen_places(c);
  if (takes_obj(c->attrs) && rules_of(c) == MXNET_RULES) {
    Val given = Ravel(Cast(item.array, INT64));
    Val is_inside = And(GreaterEqual(given, Like(given, 0)), Less(given, Like(given, (double)size)));
    item = array_item(ItemAtAxis(given, 0, array_item(Cast(is_inside, BOOL))));
  }
  Val places = SelectedPositions(s, size, item);
  Lookup lookup = slice_lookup(s, &SHAPE(size), 0, shape_of(places), INDEX_CLIP);
  Val hits = ScatterAdd(OnesLike(places), places, &lookup);
  if (item.kind == KEY_ARRAY && size_of(places) > 1) return ItemAtAxis(x, axis, array_item(Cast(Not(hits), BOOL)));
  /* These places cannot repeat, so the result's size is known without their values, and a capture can take the call. */
  return Take(x, SliceAxis(Order(hits, 0, 0, true), 0, 0, size - size_of(places)), axis);
}

/* ---- pad ---- */

enum { CONSTANT, FIRST_MARGIN_RULE, MAXIMUM = FIRST_MARGIN_RULE + MARGIN_WRAP + 1, MINIMUM, MEAN };

typedef struct {
  const char *pad_width;
  int mode, reflect_type;
  double constant_value;
} PadAttrs;
static ATTRS(pad_attrs, PadAttrs,
             ATTR(PadAttrs, pad_width, TEXT, REQUIRED,
                  "One width; or the widths before and after; or such a pair for each axis."),
             CHOICE_ATTR(PadAttrs, mode, "constant,edge,reflect,symmetric,wrap,maximum,minimum,mean", "constant",
                         "What the border holds."),
             ATTR(PadAttrs, constant_value, FLOAT, "0", "The number for mode constant."),
             CHOICE_ATTR(PadAttrs, reflect_type, "even", "even", "Mirror images keep their values."));

/* Pairs come as a tuple of tuples, which no kind of attribute holds. */
static bool read_widths(Scope *s, const char *text, Shape *before, Shape *after) {
  static const char punctuation[] = "()[], ";
  double widths[2 * MAX_DIMS];
  int count = 0;
  bool sound = true;
  for (const char *at = text + strspn(text, punctuation), *end; *at && sound; at = end + strspn(end, punctuation)) {
    double width = parse_number(at, &end);
    sound =
        end > at && count < COUNT_OF(widths) && width >= 0 && width <= (double)MAX_ELEMENTS && width == floor(width);
    if (sound) widths[count++] = width;
  }
  if (!REQUIRE(s, sound && (count == 1 || count == 2 || count == 2 * before->ndim),
               "pad_width: expected 1, 2 or %d whole widths of 0 or more, got '%.200s'", 2 * before->ndim, text))
    return false;
  for (int k = 0; count > 0 && k < 2 * before->ndim; k++)
    (k % 2 ? after : before)->dim[k / 2] = (int64_t)widths[k % count];
  return true;
}

static Val line_statistic(Val x, int axis, int mode) {
  if (mode != MEAN) return (mode == MAXIMUM ? Max : Min)(x, AXIS(axis));
  if (dtype_is_float(dtype_of(x))) return Mean(x, AXIS(axis));
  return Cast(APPLY(&op_round_to_even, NULL, Mean(Cast(x, FLOAT64), AXIS(axis))), dtype_of(x));
}

static Val pad_axis(Val x, int axis, int64_t before, int64_t after, int mode) {
  int64_t size = dim_of(x, axis);
  if (before + after == 0 ||
      !REQUIRE(x.scope, size > 0, "mode: expected constant to pad axis %d, which is empty, got another", axis))
    return x;
  if (mode < MAXIMUM) return Extend(x, axis, before, after, (MarginRule)(mode - FIRST_MARGIN_RULE));
  Val statistic = line_statistic(x, axis, mode);
  Shape head = *shape_of(x), tail = head;
  head.dim[axis] = before;
  tail.dim[axis] = after;
  return Concat((Val[]){BroadcastTo(statistic, &head), x, BroadcastTo(statistic, &tail)}, 3, axis);
}

static Val pad(const Call *c) {
  const PadAttrs *a = c->attrs;
  Val x = c->in[0];
  Shape before = {.ndim = ndim_of(x)}, after = before;
  if (!read_widths(c->scope, a->pad_width, &before, &after)) return x;
  if (a->mode == CONSTANT) return Pad(x, &before, &after, a->constant_value);
  for (int axis = 0; axis < before.ndim; axis++) x = pad_axis(x, axis, before.dim[axis], after.dim[axis], a->mode);
  return x;
}

/* clang-format off */
OPERATORS(numpy_editing,
  TWINS(insert, ALIASED("_npi_insert_tensor", "_npi_insert_scalar,_npi_insert_slice"), "arr,values,obj", &insert_attrs,
        insert, ANY_TYPE, .unpromoted = ALL_POSITIONS, .op.arity.used_inputs = insert_inputs,
        DOC("Puts new slices before the given positions of an axis.")),
  TWINS(delete, "_npi_delete", "arr,obj", &delete_attrs, delete_slices, ANY_TYPE, .unpromoted = ALL_POSITIONS,
        .op.arity.used_inputs = delete_inputs, NEEDS_VALUES, DOC("Leaves out the given positions of an axis.")),
  TWINS(pad, "_npi_pad", "data", &pad_attrs, pad, ANY_TYPE, DOC("Adds a border around an array.")));
/* clang-format on */
