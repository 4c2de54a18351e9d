/* The products of multi-head attention, on projections of shape (length, batch, heads * parts * depth) that keep each
 * head's queries, keys and values together. */
#include <math.h>

#include "dispatch/registry.h"
#include "ops/array/slicing.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/linalg/matmul.h"

typedef struct {
  int64_t heads;
} AttentionAttrs;
static ATTRS(attention_attrs, AttentionAttrs, ATTR(AttentionAttrs, heads, INT, REQUIRED, "The number of heads."));

/* One of the input's `parts`, with shape (batch * heads, length, depth). */
static Val projection(const Call *c, int input, int part, int parts) {
  Val x = c->in[input];
  long long heads = ((const AttentionAttrs *)c->attrs)->heads, features = dim_of(x, 2);
  if (!require_rank(c, input, 3, 3) ||
      !REQUIRE(c->scope, heads > 0 && heads <= features && features % (heads * parts) == 0,
               "heads: expected a number that divides %lld features into %d equal parts each, got %lld", features,
               parts, heads))
    return poison(c->scope);
  Val split =
      Reshape(x, &SHAPE(dim_of(x, 0), shape_size(&SHAPE(dim_of(x, 1), heads)), parts, features / (heads * parts)));
  return SwapAxes(Select(split, 2, part), 0, 1);
}

static Val over_root_of_depth(Val x) { return MulScalar(x, 1 / sqrt((double)dim_of(x, -1))); }
static Val scores(Val queries, Val keys) { return BatchMatmul(over_root_of_depth(queries), keys, false, true); }

static Val weighted_values(const Call *c, int parts) {
  Val heads = SwapAxes(BatchMatmul(c->in[1], projection(c, 0, parts - 1, parts), false, false), 0, 1);
  return Reshape(heads, &SHAPE(dim_of(heads, 0), dim_of(c->in[0], 1), dim_of(c->in[0], 2) / parts));
}

static void self_scores_body(const Call *c) { c->out[0] = scores(projection(c, 0, 0, 3), projection(c, 0, 1, 3)); }
static void cross_scores_body(const Call *c) { c->out[0] = scores(projection(c, 0, 0, 1), projection(c, 1, 0, 2)); }
static void self_values_body(const Call *c) { c->out[0] = weighted_values(c, 3); }
static void cross_values_body(const Call *c) { c->out[0] = weighted_values(c, 2); }
static void div_sqrt_dim_body(const Call *c) { c->out[0] = over_root_of_depth(c->in[0]); }

static const Op op_self_scores = {
    "_contrib_interleaved_matmul_selfatt_qk",
    .doc = "Each head's scaled products of queries and keys, with shape (batch * heads, length, length).",
    .attrs = &attention_attrs, .inputs = "queries_keys_values", .body = self_scores_body};
static const Op op_self_values = {
    "_contrib_interleaved_matmul_selfatt_valatt",
    .doc = "Each head's values, weighted by attention, with shape (length, batch, heads * depth).",
    .attrs = &attention_attrs, .inputs = "queries_keys_values,attention", .body = self_values_body};
static const Op op_cross_scores = {"_contrib_interleaved_matmul_encdec_qk",
                                   .doc = "Each head's scaled products of queries and the keys of another sequence.",
                                   .attrs = &attention_attrs, .inputs = "queries,keys_values",
                                   .body = cross_scores_body};
static const Op op_cross_values = {"_contrib_interleaved_matmul_encdec_valatt",
                                   .doc = "Each head's values from another sequence, weighted by attention.",
                                   .attrs = &attention_attrs, .inputs = "keys_values,attention",
                                   .body = cross_values_body};
static const Op op_div_sqrt_dim = {"_contrib_div_sqrt_dim",
                                   .doc = "Divides by the square root of the last axis's size.", .inputs = "data",
                                   .infer = infer_like_first, .body = div_sqrt_dim_body};

OPERATORS(attention, &op_self_scores, &op_self_values, &op_cross_scores, &op_cross_values, &op_div_sqrt_dim);
