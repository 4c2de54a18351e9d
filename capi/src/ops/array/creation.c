#include "ops/array/creation.h"

#include "dispatch/batch.h"
#include "dispatch/kernel.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "kernels/block.h"
#include "ops/primitive/window.h"

#define RESULT_DTYPE(Struct) ATTR(Struct, dtype, DTYPE, "float32", "The type of the result.")
#define FILL_SHAPE ATTR(LiteralAttrs, shape, TUPLE, "None", "The shape of the result; that of `out` by default.")

static ATTRS(fill_attrs, LiteralAttrs, FILL_SHAPE, CONTEXT_ATTR, RESULT_DTYPE(LiteralAttrs));
static ATTRS(untyped_attrs, LiteralAttrs, FILL_SHAPE, CONTEXT_ATTR, IGNORED_ATTR("dtype"));
typedef struct {
  LiteralAttrs literal;
  int64_t exact;
} FullAttrs;
static ATTRS(full_attrs, FullAttrs, FILL_SHAPE, CONTEXT_ATTR, RESULT_DTYPE(LiteralAttrs),
             EXACT_ATTR("value", FullAttrs, literal.value, exact, FLOAT, REQUIRED, "The value of every element."));

/* Outside NumPy's shape mode, () and a size of 0 leave the shape, or that size, to be inferred. */
static Shape partial_shape(const Scope *s, const LiteralAttrs *a) {
  Shape shape = a->shape;
  if (s->mode.numpy_shapes) return shape;
  for (int axis = 0; axis < shape.ndim; axis++)
    if (shape.dim[axis] == 0) shape.dim[axis] = UNKNOWN;
  return shape.ndim == 0 ? UNKNOWN_SHAPE : shape;
}

static void fill_shape(const Call *c, Shape *out) {
  const LiteralAttrs *a = c->attrs;
  out[0] = partial_shape(c->scope, a);
  if (c->into && present(c->into[0])) {
    Shape given = *shape_of(c->into[0]);
    unify_shapes(c->scope, "out", &given, &out[0]);
  }
  if (!shape_is_known(&out[0]))
    fail(c->scope, "shape: expected positive sizes (0 and () need NumPy's shape mode), got %s",
         shape_text(&a->shape).text);
}

static void zeros_kernel(const Call *c) { fill_values(c->out[0], 0); }
static void ones_kernel(const Call *c) { fill_values(c->out[0], 1); }

static void full_kernel(const Call *c) {
  int64_t exact = dtype_of(c->out[0]) == INT64 ? ((const FullAttrs *)c->attrs)->exact : 0;
  if (exact)
    fill_elements((size_t)size_of(c->out[0]), data_of(c->out[0]), INT64, &exact);
  else
    fill_values(c->out[0], ((const LiteralAttrs *)c->attrs)->value);
}

bool fills_with_number(const Op *op, const void *attrs, double *number) {
  bool has_number = op == &op_literal || (op->kernel == full_kernel && !((const FullAttrs *)attrs)->exact);
  *number = has_number ? ((const LiteralAttrs *)attrs)->value : op->kernel == ones_kernel;
  return has_number || op->kernel == zeros_kernel || op->kernel == ones_kernel;
}

/* The zeros are stored as the input is, or else as `out` is. */
static bool zeros_sparse(const Call *c) {
  Val model = c->num_in > 0 ? c->in[0] : c->into[0];
  Shape shape;
  c->op->shape(c, &shape);
  DType dtype = output_dtype(c->op, c->attrs, dtype_of(model), 0);
  return give_result(c, new_zeros(c->scope, storage_type_of(model), &shape, dtype));
}

#define FILLS .shape = fill_shape, .dtypes.kernel = ANY_DTYPE

static const Op op_zeros = {"_zeros",
                            .attrs = &fill_attrs,
                            FILLS,
                            .dtypes.output = dtype_from_attr,
                            .kernel = zeros_kernel,
                            .sparse.apply = zeros_sparse,
                            .doc = "An array of zeros."};
static const Op op_untyped_zeros = {"_zeros_without_dtype", .attrs = &untyped_attrs, FILLS, .kernel = zeros_kernel,
                                    .doc = "An array of zeros, in the default dtype."};
static const Op op_ones = {"_ones",
                           .attrs = &fill_attrs,
                           FILLS,
                           .dtypes.output = dtype_from_attr,
                           .kernel = ones_kernel,
                           .doc = "An array of ones."};
static const Op op_full = {"_full",
                           "_npi_full",
                           .attrs = &full_attrs,
                           FILLS,
                           .dtypes.output = dtype_from_attr,
                           .kernel = full_kernel,
                           .doc = "An array filled with one number."};

#define FILLS_LIKE                                                                                    \
  .inputs = "data", .shape = shape_like_first, .infer = infer_like_first, .dtypes.kernel = ANY_DTYPE, \
  .batch = batch_by_shape, .shortcuts.in_place = true

static const Op op_zeros_like = {
    "zeros_like",           "_sparse_zeros_like",         FILLS_LIKE,
    .kernel = zeros_kernel, .sparse.apply = zeros_sparse, .doc = "Zeros with the shape and dtype of the input."};
static const Op op_ones_like = {"ones_like", FILLS_LIKE, .kernel = ones_kernel,
                                .doc = "Ones with the shape and dtype of the input."};

static ATTRS(set_value_attrs, LiteralAttrs, NAMED_ATTR("src", LiteralAttrs, value, FLOAT, REQUIRED, "The value."));

static void set_value_body(const Call *c) {
  LiteralAttrs filled = {((const LiteralAttrs *)c->attrs)->value, FLOAT32, SHAPE(1)};
  if (c->into && present(c->into[0]))
    filled = (LiteralAttrs){filled.value, dtype_of(c->into[0]), *shape_of(c->into[0])};
  apply_into(c->scope, &op_literal, &filled, NULL, 0, c->into, c->out);
}

static const Op op_set_value = {"_set_value", .attrs = &set_value_attrs, .body = set_value_body,
                                .doc = "Sets every element of `out`, by default a single float32, to one number."};

typedef struct {
  int64_t rows, columns, k;
  DType dtype;
} EyeAttrs;
static ATTRS(eye_attrs, EyeAttrs, NAMED_ATTR("N", EyeAttrs, rows, INT, REQUIRED, "The number of rows."),
             NAMED_ATTR("M", EyeAttrs, columns, INT, "0", "The number of columns; 0 for N."),
             ATTR(EyeAttrs, k, INT, "0", "Which diagonal; above the main one if positive."), CONTEXT_ATTR,
             RESULT_DTYPE(EyeAttrs));

static void eye_shape(const Call *c, Shape *out) {
  const EyeAttrs *a = c->attrs;
  out[0] = SHAPE(a->rows, a->columns ? a->columns : a->rows);
}

static void eye_kernel(const Call *c) {
  Val out = c->out[0], one = Like(out, 1);
  Window diagonal = diagonal_window(c->scope, shape_of(out), 0, 1, ((const EyeAttrs *)c->attrs)->k);
  fill_values(out, 0);
  write_window(out, &diagonal, one);
}

static const Op op_eye = {"_eye",
                          .attrs = &eye_attrs,
                          .shape = eye_shape,
                          .dtypes.output = dtype_from_attr,
                          .kernel = eye_kernel,
                          .dtypes.kernel = ANY_DTYPE,
                          .doc = "A matrix with ones on one diagonal."};

static void one_per_axis(const Call *c, Shape *out) { out[0] = SHAPE(ndim_of(c->in[0])); }
static void one_element(const Call *c UNUSED, Shape *out) { out[0] = SHAPE(1); }
static void shape_array_kernel(const Call *c) {
  memcpy(data_of(c->out[0]), shape_of(c->in[0])->dim, bytes_of(c->out[0]));
}
static void size_array_kernel(const Call *c) { *(int64_t *)data_of(c->out[0]) = size_of(c->in[0]); }

#define DESCRIBES_INPUT \
  .inputs = "data", .batch = batch_by_shape, .dtypes.output = always_int64, .dtypes.kernel = ANY_DTYPE

static const Op op_shape_array = {
    "shape_array",         "_npx_shape_array",           DESCRIBES_INPUT,
    .shape = one_per_axis, .kernel = shape_array_kernel, .doc = "The shape of the input, as int64."};
static const Op op_size_array = {"size_array", DESCRIBES_INPUT, .shape = one_element, .kernel = size_array_kernel,
                                 .doc = "The number of elements of the input, as int64."};

OPERATORS(creation, &op_zeros, &op_untyped_zeros, &op_ones, &op_full, &op_zeros_like, &op_ones_like, &op_set_value,
          &op_eye, &op_shape_array, &op_size_array);
