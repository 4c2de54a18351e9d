/* Diagonals and triangles of matrices. */
#include <math.h>
#include <stdlib.h>

#include "dispatch/forward.h"
#include "dispatch/registry.h"
#include "ops/elementwise/exponential.h"
#include "ops/linalg/matrices.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/window.h"

typedef struct {
  int64_t offset;
  bool lower;
} PartAttrs;

#define OFFSET_ATTR \
  ATTR(PartAttrs, offset, INT, "0", "The diagonal: above the main one if positive, below if negative.")
static ATTRS(diagonal_attrs, PartAttrs, OFFSET_ATTR);
static ATTRS(triangle_attrs, PartAttrs, OFFSET_ATTR,
             ATTR(PartAttrs, lower, BOOL, "True", "Use the lower triangle. The sign of an offset overrides this."));

/* Square matrices in place of the last axis of `x`. */
static Shape square_shape(Val x, int64_t n) {
  Shape shape = *shape_of(x);
  shape.dim[shape.ndim - 1] = n;
  shape_append(x.scope, &shape, n);
  return shape;
}

Val Diagonal(Val x, int64_t offset) {
  if (x.scope->failed) return poison(x.scope);
  Window window = diagonal_window(x.scope, shape_of(x), ndim_of(x) - 2, ndim_of(x) - 1, offset);
  return ReadWindow(x, &window);
}

static bool require_offset_inside(const Call *c) {
  long long offset = ((const PartAttrs *)c->attrs)->offset, n = dim_of(c->in[0], -1);
  return require_square(c) &&
         REQUIRE(c->scope, llabs(offset) <= n, "offset: expected %lld to %lld, got %lld", -n, n, offset);
}

static void extractdiag_body(const Call *c) {
  if (require_offset_inside(c)) c->out[0] = Diagonal(c->in[0], ((const PartAttrs *)c->attrs)->offset);
}

static const Op op_extractdiag = {LINALG_NAMES("extractdiag"), .doc = "One diagonal of each square matrix.",
                                  .attrs = &diagonal_attrs, .inputs = "A", .body = extractdiag_body};

static void makediag_body(const Call *c) {
  if (require_floats(c, 1)) c->out[0] = DiagonalMatrix(c->in[0], ((const PartAttrs *)c->attrs)->offset);
}

static const Op op_makediag = {LINALG_NAMES("makediag"),
                               .doc = "Square matrices that have the last axis on one diagonal, and zeros elsewhere.",
                               .attrs = &diagonal_attrs, .inputs = "A", .body = makediag_body};

static void sumlogdiag_body(const Call *c) {
  if (!require_square(c)) return;
  Val logs = Log(Diagonal(c->in[0], 0));
  Shape shape = batch_shape(c->in[0], 2);
  c->out[0] = Reshape(Sum(logs, last_axis(logs)), &shape);
}

static const Op op_sumlogdiag = {LINALG_NAMES("sumlogdiag"),
                                 .doc = "The sum of the logarithms of each square matrix's diagonal.", .inputs = "A",
                                 .body = sumlogdiag_body};

static const Op op_extracttrian, op_maketrian;

/* A lower triangle is packed by rows, and an upper one by columns. */
static void copy_triangles(const PartAttrs *a, Val square, Val packed, bool packing) {
  bool lower = a->offset == 0 ? a->lower : a->offset < 0;
  size_t n = (size_t)dim_of(square, -1), skipped = (size_t)llabs(a->offset), bytes = dtype_bytes(dtype_of(square));
  char *run = data_of(packed), *end = run + bytes_of(packed);
  for (char *matrix = data_of(square); run < end; matrix += n * n * bytes)
    for (size_t line = skipped; line < n; line++) {
      size_t count = line - skipped + 1, length = (lower ? count : 1) * bytes;
      for (size_t k = 0; k < (lower ? 1 : count); k++, run += length) {
        char *part = matrix + (lower ? line * n : k * n + line) * bytes;
        memcpy(packing ? run : part, packing ? part : run, length);
      }
    }
}

static void extracttrian_shape(const Call *c, Shape *out) {
  if (!require_offset_inside(c)) return;
  int64_t side = dim_of(c->in[0], -1) - llabs(((const PartAttrs *)c->attrs)->offset);
  *out = batch_shape(c->in[0], 1);
  out->dim[out->ndim - 1] = shape_size(&SHAPE(side, side + 1)) / 2;
}

static void extracttrian_kernel(const Call *c) { copy_triangles(c->attrs, c->in[0], c->out[0], true); }
static void extracttrian_vjp(const Backward *b) { b->in_grad[0] = APPLY(&op_maketrian, b->attrs, b->out_grad[0]); }

static const Op op_extracttrian = {
    LINALG_NAMES("extracttrian"),
    .doc = "The triangle of each square matrix that a diagonal bounds, packed by rows if lower, else by columns.",
    .attrs = &triangle_attrs,
    .inputs = "A",
    .shape = extracttrian_shape,
    .kernel = extracttrian_kernel,
    .dtypes.kernel = ANY_DTYPE,
    .vjp = extracttrian_vjp,
    .batch = batch_leading_axes,
    .jvp = linear_jvp};

static void maketrian_shape(const Call *c, Shape *out) {
  int64_t count = dim_of(c->in[0], -1), side = (int64_t)sqrt(2 * (double)count);
  if (require_floats(c, 1) && REQUIRE(c->scope, side * (side + 1) / 2 == count,
                                      "A: expected a last axis of size n (n + 1) / 2, got %lld", (long long)count))
    *out = square_shape(c->in[0], side + llabs(((const PartAttrs *)c->attrs)->offset));
}

static void maketrian_kernel(const Call *c) {
  memset(data_of(c->out[0]), 0, bytes_of(c->out[0]));
  copy_triangles(c->attrs, c->out[0], c->in[0], false);
}

static void maketrian_vjp(const Backward *b) { b->in_grad[0] = APPLY(&op_extracttrian, b->attrs, b->out_grad[0]); }

static const Op op_maketrian = {
    LINALG_NAMES("maketrian"),
    .doc =
        "Square matrices with the last axis unpacked into a triangle, as extracttrian packs it, and zeros elsewhere.",
    .attrs = &triangle_attrs,
    .inputs = "A",
    .shape = maketrian_shape,
    .kernel = maketrian_kernel,
    .dtypes.kernel = ANY_DTYPE,
    .vjp = maketrian_vjp,
    .batch = batch_leading_axes,
    .jvp = linear_jvp};

Val Triangle(Val x, bool lower) {
  PartAttrs attrs = {.lower = lower};
  return APPLY(&op_maketrian, &attrs, APPLY(&op_extracttrian, &attrs, x));
}

OPERATORS(matrix_parts, &op_extractdiag, &op_makediag, &op_sumlogdiag, &op_extracttrian, &op_maketrian);
