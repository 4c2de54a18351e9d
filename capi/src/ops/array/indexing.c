#include "ops/array/indexing.h"

#include "dispatch/mxnet_storage.h"
#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/gather.h"
#include "tensor/sparse.h"

typedef struct {
  int64_t axis;
  int mode;
  bool keepdims;
} IndexAttrs;
static ATTRS(take_attrs, IndexAttrs, ATTR(IndexAttrs, axis, INT, "0", "The axis to index."),
             CHOICE_ATTR(IndexAttrs, mode, INDEX_MODES, "clip", "What to do with an index outside the axis."));

static Lookup take_lookup(const Val *in, const void *attrs) {
  Scope *s = in[0].scope;
  const IndexAttrs *a = attrs;
  return slice_lookup(s, shape_of(in[0]), resolve_axis(s, "axis", a->axis, ndim_of(in[0])), shape_of(in[1]), a->mode);
}

static bool take_sparse(const Call *c) {
  int64_t axis = ((const IndexAttrs *)c->attrs)->axis;
  if ((axis != 0 && axis != -2) || !gather_csr_rows(c)) return false;
  if (!follows_mxnet_storage(c->scope)) c->out[0] = densified(c->out[0]);
  return true;
}

static const GatherOp op_take = {{"take", "_npi_take", .attrs = &take_attrs, .inputs = "a,indices", GATHERS_BY(1),
                                  .sparse.apply = take_sparse, .doc = "The slices at the given positions of an axis."},
                                 take_lookup};

static ATTRS(pick_attrs, IndexAttrs, ATTR(IndexAttrs, axis, OPTIONAL_INT, "-1", "The axis to pick along."),
             ATTR(IndexAttrs, keepdims, BOOL, "False", "Keep that axis, with size 1."),
             CHOICE_ATTR(IndexAttrs, mode, "clip,wrap", "clip", "What to do with an index outside the axis."));

static Shape picked_shape(Scope *s, Shape shape, const IndexAttrs *a) {
  if (!REQUIRE(s, a->axis != NONE, "axis: expected an axis, got None")) return shape;
  int axis = resolve_axis(s, "axis", a->axis, shape.ndim);
  shape.dim[axis] = 1;
  if (!a->keepdims && shape.ndim > 1) shape_remove(&shape, axis);
  return shape;
}

static Lookup pick_lookup(const Val *in, const void *attrs) {
  Scope *s = in[0].scope;
  const IndexAttrs *a = attrs;
  Shape result = picked_shape(s, *shape_of(in[0]), a), lines = *shape_of(in[0]);
  int axis = resolve_axis(s, "axis", a->axis, lines.ndim);
  lines.dim[axis] = 1;
  Lookup lookup = line_lookup(shape_of(in[0]), axis, &lines, a->mode);
  lookup.values = result;
  return lookup;
}

/* The index may come with or without the axis, so it is inferred only when nothing is known of it. */
static void pick_infer(const Inference *i) {
  if (i->in[0].ndim == UNKNOWN) return;
  Shape shape = picked_shape(i->scope, i->in[0], i->attrs);
  unify_shapes(i->scope, "output", &i->out[0], &shape);
  if (i->in[1].ndim == UNKNOWN) i->in[1] = shape;
}

static const GatherOp op_pick = {
    {"pick", "choose_element_0index,_npx_pick", .attrs = &pick_attrs, .inputs = "data,index", GATHERS_BY(1),
     .infer = pick_infer, .doc = "One element of each line along an axis."},
    pick_lookup};

static Lookup row_lookup(const Val *in, const void *attrs UNUSED) {
  if (ndim_of(in[0]) != 2)
    fail(in[0].scope, "expected a matrix to index, got shape %s", shape_text(shape_of(in[0])).text);
  return pick_lookup(in, &(IndexAttrs){.axis = 1, .mode = INDEX_CLIP});
}

static const GatherOp op_batch_take = {
    {"batch_take", .inputs = "a,indices", GATHERS_BY(1), .doc = "a[i, indices[i]] for each row i."}, row_lookup};

static void fill_element_body(const Call *c) {
  Lookup lookup = row_lookup(c->in, NULL);
  if (require_shape(c, 1, &lookup.values)) scatter_over(c, c->in[0], c->in[1], c->in[2], &lookup);
}

static const Op op_fill_element = {
    "fill_element_0index",       .inputs = "lhs,mhs,rhs",
    .dtypes.free_inputs = AT(2), .infer = infer_like_first,
    .body = fill_element_body,   .doc = "`lhs`, with element rhs[i] of each row i set to mhs[i]."};

static void index_copy_body(const Call *c) {
  if (!require_rank(c, 0, 1, MAX_DIMS) || !require_rank(c, 1, 1, 1)) return;
  Lookup lookup = slice_lookup(c->scope, shape_of(c->in[0]), 0, shape_of(c->in[1]), INDEX_RAISE);
  if (require_shape(c, 2, &lookup.values)) scatter_over(c, c->in[0], c->in[2], c->in[1], &lookup);
}

static const Op op_index_copy = {
    "_contrib_index_copy",       .inputs = "old_tensor,index_vector,new_tensor",
    .dtypes.free_inputs = AT(1), .infer = infer_like_first,
    .body = index_copy_body,     .doc = "`old_tensor`, with the given rows replaced by those of `new_tensor`."};

typedef struct {
  int64_t input_dim, output_dim;
  DType dtype;
  bool sparse_grad;
} EmbeddingAttrs;
static ATTRS(embedding_attrs, EmbeddingAttrs,
             ATTR(EmbeddingAttrs, input_dim, INT, REQUIRED, "How many vectors there are."),
             ATTR(EmbeddingAttrs, output_dim, INT, REQUIRED, "The length of a vector."),
             ATTR(EmbeddingAttrs, dtype, DTYPE, "float32", "The type of `weight`, if nothing else tells it."),
             ATTR(EmbeddingAttrs, sparse_grad, BOOL, "False", "Whether the gradient of `weight` may be row-sparse."),
             IGNORED_ATTR("deterministic"));

static Shape weight_shape(Scope *s, const EmbeddingAttrs *a) {
  Shape shape = SHAPE(a->input_dim, a->output_dim);
  if (a->input_dim < 1 || a->output_dim < 1)
    fail(s, "input_dim and output_dim: expected 1 or more, got %s", shape_text(&shape).text);
  return shape;
}

static Lookup embedding_lookup(const Val *in, const void *attrs) {
  Shape weight = weight_shape(in[0].scope, attrs);
  return slice_lookup(in[0].scope, &weight, 0, shape_of(in[0]), INDEX_CLIP);
}

/* The output is shaped like in[0] with one more axis. */
static void infer_new_last_axis(const Inference *i, int64_t size) {
  Shape shape = i->out[0];
  if (shape.ndim > 0) shape.ndim--;
  if (!unify_input(i, 0, &shape) || shape.ndim == UNKNOWN) return;
  shape_append(i->scope, &shape, size);
  unify_shapes(i->scope, "output", &i->out[0], &shape);
}

static void embedding_infer(const Inference *i) {
  Shape weight = weight_shape(i->scope, i->attrs);
  if (unify_input(i, 1, &weight)) infer_new_last_axis(i, weight.dim[1]);
}

static const GatherOp op_sparse_embedding;

static Positions embedding_row_gradients(const Op *op, const void *attrs, bool first_is_csr UNUSED) {
  return op == &op_sparse_embedding.op || ((const EmbeddingAttrs *)attrs)->sparse_grad ? AT(1) : 0;
}

static void embedding_vjp(const Backward *b) {
  (embedding_row_gradients(b->op, b->attrs, false) ? gather_rows_sparse_vjp : gather_vjp)(b);
}

#define EMBEDS                                                                                                  \
  .attrs = &embedding_attrs, .inputs = "data,weight", GATHERS_WITH(0, embedding_vjp), .infer = embedding_infer, \
  .sparse = {gather_rows_sparse, .row_gradients = embedding_row_gradients}

static const GatherOp op_embedding = {
    {"Embedding", "_npx_embedding,_sparse_Embedding", EMBEDS,
     .doc = "The row of `weight` for each index in `data`. Indices are clipped to the table."},
    embedding_lookup};
static const GatherOp op_sparse_embedding = {
    {"_contrib_SparseEmbedding", EMBEDS, .doc = "Embedding, with a row_sparse gradient whatever `sparse_grad` says."},
    embedding_lookup};

Val TakeSparseRows(Val matrix, Val indices) {
  EmbeddingAttrs attrs = {dim_of(matrix, 0), dim_of(matrix, 1), dtype_of(matrix), true};
  return APPLY(&op_embedding.op, &attrs, indices, matrix);
}

typedef struct {
  int64_t depth;
  double on_value, off_value;
  DType dtype;
} OneHotAttrs;
static ATTRS(one_hot_attrs, OneHotAttrs, ATTR(OneHotAttrs, depth, INT, REQUIRED, "The size of the new axis."),
             ATTR(OneHotAttrs, on_value, FLOAT, "1", "The value at each index."),
             ATTR(OneHotAttrs, off_value, FLOAT, "0", "The value elsewhere."),
             ATTR(OneHotAttrs, dtype, DTYPE, "float32", "The type of the result."));

static void one_hot_shape(const Call *c, Shape *out) {
  int64_t depth = ((const OneHotAttrs *)c->attrs)->depth;
  out[0] = *shape_of(c->in[0]);
  if (REQUIRE(c->scope, depth >= 0, "depth: expected 0 or more, got %lld", (long long)depth))
    shape_append(c->scope, &out[0], depth);
}

static void one_hot_kernel(const Call *c) {
  const OneHotAttrs *a = c->attrs;
  Val out = c->out[0], indices = converted_copy(c->in[0], INT64);
  _Alignas(int64_t) char on[sizeof(int64_t)];
  size_t bytes = dtype_bytes(dtype_of(out));
  write_element(on, dtype_of(out), 0, a->on_value);
  fill_values(out, a->off_value);
  if (c->scope->failed) return;
  const int64_t *at = data_of(indices);
  for (int64_t i = 0; i < size_of(indices); i++)
    if (at[i] >= 0 && at[i] < a->depth)
      memcpy((char *)data_of(out) + (size_t)(i * a->depth + at[i]) * bytes, on, bytes);
}

static const Op op_one_hot = {"one_hot",
                              "_npx_one_hot",
                              .attrs = &one_hot_attrs,
                              .inputs = "indices",
                              .shape = one_hot_shape,
                              .dtypes.output = dtype_from_attr,
                              .dtypes.free_inputs = AT(0),
                              .kernel = one_hot_kernel,
                              .batch = batch_leading_axes,
                              .dtypes.kernel = ANY_DTYPE,
                              .doc = "Marks each index along a new last axis. One outside it marks nothing."};

static void onehot_encode_body(const Call *c) {
  if (require_rank(c, 1, 2, 2) && require_shape(c, 0, &SHAPE(dim_of(c->in[1], 0))))
    c->out[0] = OneHot(c->in[0], dim_of(c->in[1], 1), dtype_of(c->in[1]));
}

static const Op op_onehot_encode = {"_onehot_encode", .inputs = "lhs,rhs", .dtypes.free_inputs = AT(0),
                                    .body = onehot_encode_body,
                                    .doc = "one_hot of `lhs`, with the shape and dtype of `rhs`."};

Val Take(Val x, Val indices, int axis) {
  return APPLY(&op_take.op, (&(IndexAttrs){axis, INDEX_CLIP, false}), x, indices);
}

Val Pick(Val x, Val index, int axis, bool keepdims) {
  return APPLY(&op_pick.op, (&(IndexAttrs){axis, INDEX_CLIP, keepdims}), x, index);
}

Val OneHot(Val indices, int64_t depth, DType dtype) {
  return APPLY(&op_one_hot, (&(OneHotAttrs){depth, 1, 0, dtype}), indices);
}

OPERATORS(indexing, &op_take.op, &op_pick.op, &op_batch_take.op, &op_fill_element, &op_index_copy, &op_embedding.op,
          &op_sparse_embedding.op, &op_one_hot, &op_onehot_encode);
