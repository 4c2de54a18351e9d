/* Diagonals and triangles. */
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/range.h"
#include "ops/primitive/window.h"

typedef struct {
  int64_t k, axis1, axis2;
  DType dtype;
} DiagonalAttrs;
#define OFFSET_ATTR(name) \
  NAMED_ATTR(name, DiagonalAttrs, k, INT, "0", "Which diagonal; above the main one if positive.")
#define PLANE_ATTRS                                                                     \
  OFFSET_ATTR("offset"), ATTR(DiagonalAttrs, axis1, INT, "0", "The axis of the rows."), \
      ATTR(DiagonalAttrs, axis2, INT, "1", "The axis of the columns.")
static ATTRS(offset_attrs, DiagonalAttrs, OFFSET_ATTR("k"));
static ATTRS(plane_attrs, DiagonalAttrs, PLANE_ATTRS);
static ATTRS(trace_attrs, DiagonalAttrs, PLANE_ATTRS,
             ATTR(DiagonalAttrs, dtype, DTYPE, "None", "The type of the result, if not the usual one."));

static int64_t offset_of(const Call *c) { return ((const DiagonalAttrs *)c->attrs)->k; }

static Val read_diagonal(const Call *c, int64_t axis1, int64_t axis2) {
  Scope *s = c->scope;
  Val x = c->in[0];
  require_rank(c, 0, 2, MAX_DIMS);
  int rows = numpy_axis(s, axis1, ndim_of(x)), columns = numpy_axis(s, axis2, ndim_of(x));
  if (!REQUIRE(s, rows != columns, "axis1 and axis2: expected different axes, got %d twice", rows)) return x;
  Window window = diagonal_window(s, shape_of(x), rows, columns, offset_of(c));
  return ReadWindow(x, &window);
}

static Val diagonal(const Call *c) {
  const DiagonalAttrs *a = c->attrs;
  return read_diagonal(c, a->axis1, a->axis2);
}

static Val trace(const Call *c) {
  Val line = diagonal(c);
  Shape shape = reduced_shape(shape_of(line), last_axis(line), false);
  return Reshape(Sum(line, last_axis(line)), &shape);
}

static Val diagflat(const Call *c) { return DiagonalMatrix(Ravel(c->in[0]), offset_of(c)); }

static Val diag(const Call *c) {
  return require_rank(c, 0, 1, 2) && ndim_of(c->in[0]) == 1 ? diagflat(c) : read_diagonal(c, 0, 1);
}

/* A vector stands for the square matrix that has it as every row. */
static Val triangle(const Call *c, Val (*Keeps)(Val column, Val on_diagonal)) {
  Val x = c->in[0];
  if (!require_rank(c, 0, 1, MAX_DIMS) || size_of(x) == 0) return ndim_of(x) == 1 ? Reshape(x, &SHAPE(0, 0)) : x;
  int64_t rows = dim_of(x, ndim_of(x) > 1 ? -2 : -1);
  Val on_diagonal = AddScalar(Reshape(Arange(c->scope, rows, INT64), &SHAPE(rows, 1)), (double)offset_of(c));
  return Mask(Keeps(Arange(c->scope, dim_of(x, -1), INT64), on_diagonal), x);
}

static Val tril(const Call *c) { return triangle(c, LessEqual); }
static Val triu(const Call *c) { return triangle(c, GreaterEqual); }

static Val diag_indices_from(const Call *c) {
  Val x = c->in[0];
  Shape cube = *shape_of(x);
  for (int axis = 1; axis < cube.ndim; axis++) cube.dim[axis] = cube.dim[0];
  if (!require_rank(c, 0, 2, MAX_DIMS) || !require_shape(c, 0, &cube)) return x;
  return BroadcastTo(Arange(c->scope, cube.dim[0], INT64), &SHAPE(cube.ndim, cube.dim[0]));
}

/* clang-format off */
OPERATORS(numpy_diagonals,
  TWINS(diagonal, "_np_diagonal", "data", &plane_attrs, diagonal, ANY_TYPE,
        DOC("A diagonal across two axes, as the last axis.")),
  TWINS(trace, "_np_trace", "data", &trace_attrs, trace, SUMMABLE, DOC("The sum of a diagonal across two axes.")),
  TWINS(diag, "_np_diag", "data", &offset_attrs, diag, ANY_TYPE,
        DOC("A matrix with a vector on a diagonal; or, of a matrix, that diagonal.")),
  TWINS(diagflat, "_np_diagflat", "data", &offset_attrs, diagflat, ANY_TYPE,
        DOC("A matrix with the flattened input on a diagonal.")),
  TWINS(tril, "_npi_tril", "data", &offset_attrs, tril, ANY_TYPE, DOC("Matrices with zeros above a diagonal.")),
  NUMPY_ONLY(triu, "data", &offset_attrs, triu, ANY_TYPE, DOC("Matrices with zeros below a diagonal.")),
  MXNET_ONLY("_npi_diag_indices_from", "data", NULL, diag_indices_from, ANY_TYPE, .index_outputs = AT(0),
             DOC("The positions of the main diagonal, with a row for each axis.")));
/* clang-format on */
