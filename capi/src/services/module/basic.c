/* Dense layers, embeddings, dropout and changes of shape. */
#include "ops/array/checked_indices.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/linalg/matmul.h"
#include "ops/nn/dropout.h"
#include "ops/primitive/copy.h"
#include "services/module/layer.h"

typedef struct {
  int64_t in_features, out_features;
  bool bias;
  DType dtype;
} DenseOptions;
static ATTRS(dense_options, DenseOptions,
             ATTR(DenseOptions, in_features, OPTIONAL_INT, "None", "The size of the input's last axis."),
             ATTR(DenseOptions, out_features, INT, REQUIRED, "The size of the output's last axis."),
             ATTR(DenseOptions, bias, BOOL, "True", "Whether to add a bias."), DTYPE_OPTION(DenseOptions));

static void dense_describe(Layout *l) {
  const DenseOptions *o = l->options;
  require_size(l->scope, "out_features", o->out_features);
  add_weight_and_bias(l, "weight", SHAPE(o->out_features, input_size(l, "in_features", o->in_features)),
                      o->bias ? "bias" : NULL, o->out_features);
}

static void dense_forward(const LayerCall *c) { c->out[0] = Linear(c->in[0], c->arrays[0], c->arrays[1]); }

typedef struct {
  int64_t num_embeddings, embedding_dim, padding_idx;
  DType dtype;
} EmbeddingOptions;
static ATTRS(embedding_options, EmbeddingOptions,
             ATTR(EmbeddingOptions, num_embeddings, INT, REQUIRED, "The number of vectors."),
             ATTR(EmbeddingOptions, embedding_dim, INT, REQUIRED, "The length of a vector."),
             ATTR(EmbeddingOptions, padding_idx, OPTIONAL_INT, "None",
                  "The index of a vector that starts as zeros and gets no gradient."),
             DTYPE_OPTION(EmbeddingOptions));

static void embedding_describe(Layout *l) {
  const EmbeddingOptions *o = l->options;
  long long count = o->num_embeddings;
  if (require_size(l->scope, "num_embeddings", count) && require_size(l->scope, "embedding_dim", o->embedding_dim) &&
      REQUIRE(l->scope, o->padding_idx == NONE || (o->padding_idx >= -count && o->padding_idx < count),
              "padding_idx: expected %lld to %lld, got %lld", -count, count - 1, (long long)o->padding_idx))
    add_array(l, (ArraySpec){"weight", SHAPE(count, o->embedding_dim), NORMALLY, 1,
                             .zero_row = o->padding_idx == NONE ? NULL : &o->padding_idx});
}

static void embedding_forward(const LayerCall *c) {
  const EmbeddingOptions *o = c->options;
  Val indices = CheckedIndices(c->in[0], o->num_embeddings, NONE, "input");
  Val rows = c->out[0] = OPERATE("take", NULL, c->arrays[0], indices);
  if (o->padding_idx == NONE) return;
  int64_t padding = o->padding_idx < 0 ? o->padding_idx + o->num_embeddings : o->padding_idx;
  Val is_padding = Equal(indices, Like(indices, (double)padding));
  c->out[0] = Where(OPERATE("expand_dims", "axis=-1", is_padding), StopGradient(rows), rows);
}

typedef struct {
  double p;
} DropoutOptions;
static ATTRS(dropout_options, DropoutOptions,
             ATTR(DropoutOptions, p, FLOAT, "0.5", "The probability of zeroing an element."));

static void dropout_describe(Layout *l) { require_share(l->scope, "p", ((const DropoutOptions *)l->options)->p); }
static void dropout_forward(const LayerCall *c) {
  c->out[0] = Dropout(c->in[0], ((const DropoutOptions *)c->options)->p);
}

typedef struct {
  int64_t start_dim, end_dim;
} FlattenOptions;
static ATTRS(flatten_options, FlattenOptions, ATTR(FlattenOptions, start_dim, INT, "1", "The first axis to merge."),
             ATTR(FlattenOptions, end_dim, INT, "-1", "The last axis to merge."));

static void flatten_forward(const LayerCall *c) {
  const FlattenOptions *o = c->options;
  Scope *s = c->scope;
  Val x = c->in[0];
  int first = resolve_axis(s, "start_dim", o->start_dim, ndim_of(x)),
      last = resolve_axis(s, "end_dim", o->end_dim, ndim_of(x));
  if (!REQUIRE(s, first <= last, "start_dim: expected an axis up to end_dim, %d, got %d", last, first)) return;
  /* In Reshape's codes, 0 keeps an axis, -3 merges two, and -2 keeps the rest. */
  Shape codes = {.ndim = first};
  if (first < last) shape_append(s, &codes, -3), shape_append(s, &codes, -2);
  if (first == 1 && last == ndim_of(x) - 1)
    x = OPERATE("Flatten", NULL, x);
  else
    for (int k = first; k < last; k++) x = OPERATE("Reshape", scope_print(s, "shape=%s", shape_text(&codes).text), x);
  c->out[0] = x;
}

static void identity_forward(const LayerCall *c) { c->out[0] = c->in[0]; }

const LayerType basic_layers[] = {
    {"Dense", "Computes input @ weight.T + bias, over the last axis.", &dense_options, dense_forward, dense_describe,
     .sized_axis = -1},
    {"Linear", "Is Dense, under PyTorch's name.", &dense_options, dense_forward, dense_describe, .sized_axis = -1},
    {"Embedding", "Gives the row of weight for each index. An index outside the table is an error.", &embedding_options,
     embedding_forward, .describe = embedding_describe},
    {"Dropout", "Zeroes each element with probability p while training, and divides the others by 1 - p.",
     &dropout_options, dropout_forward, .describe = dropout_describe},
    {"Flatten", "Merges a run of axes into one. By default it merges all but the first.", &flatten_options,
     .forward = flatten_forward},
    {"Identity", "Gives its input.", .forward = identity_forward},
    {0},
};
