/* Looking elements up by index along one axis. Gathering and scatter-adding are each other's gradient. */
#pragma once

#include "dispatch/batch.h"
#include "dispatch/forward.h"
#include "dispatch/intrinsics.h"

/* What to do with an index outside the axis. */
enum { INDEX_CLIP, INDEX_WRAP, INDEX_RAISE };
#define INDEX_MODES "clip,wrap,raise"

/* Whatever their shapes, the three arrays are read as
 *   table    (outer, length, lanes, run)
 *   indices  (outer, picks, lanes), without the first axis if `shared`
 *   values   (outer, picks, lanes, run)
 * and values[o, p, l] goes with table[o, indices[o, p, l], l]. Indices may have any dtype. */
typedef struct {
  Shape table, values;
  int64_t outer, length, picks, lanes, run;
  bool shared;
  int mode;
} Lookup;

/* Whole slices: the shape of the indices replaces the axis. */
Lookup slice_lookup(Scope *s, const Shape *table, int axis, const Shape *indices, int mode);
/* The indices have the table's leading axes, `axis` among them, and differ from it only in the size of that one. */
Lookup line_lookup(const Shape *table, int axis, const Shape *indices, int mode);

Val Gather(Val table, Val indices, const Lookup *lookup);
/* A table of zeros with the values added in. */
Val ScatterAdd(Val values, Val indices, const Lookup *lookup);
/* For bodies: sets the only output to the table with the values written in, in place if that is its destination. Of
 * equal indices, the last one wins. */
void scatter_over(const Call *c, Val table, Val values, Val indices, const Lookup *lookup);

/* An operator that gathers from one input at the indices in the other; compare WindowOp. */
typedef struct {
  Op op;
  Lookup (*plan)(const Val *in, const void *attrs);
} GatherOp;

void gather_shape(const Call *c, Shape *out);
void gather_kernel(const Call *c);
void gather_vjp(const Backward *b);
bool gather_batch(const Batch *b);

/* For such an operator that gathers whole rows: its `sparse.apply` hook, and a rule that gives a row_sparse gradient.
 */
bool gather_rows_sparse(const Call *c);
void gather_rows_sparse_vjp(const Backward *b);
/* The `sparse.apply` hook of one that gathers along the first axis of in[0]: rows of a csr matrix stay csr. */
bool gather_csr_rows(const Call *c);

#define GATHERS_BY(indices) GATHERS_WITH(indices, gather_vjp)
#define GATHERS_WITH(indices, rule)                                                                                 \
  .shape = gather_shape, .kernel = gather_kernel, .dtypes.kernel = ANY_DTYPE, .vjp = (rule), .batch = gather_batch, \
  .jvp = linear_jvp, .saves = {.inputs = AT(indices)}, .dtypes.free_inputs = AT(indices),                           \
  .gradient.never_for = AT(indices)
