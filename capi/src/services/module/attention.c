/* Multi-head attention, and the transformer block around it. */
#include <math.h>

#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/linalg/matmul.h"
#include "ops/nn/dropout.h"
#include "ops/nn/softmax.h"
#include "ops/primitive/range.h"
#include "services/module/layer.h"

typedef struct {
  int64_t width, heads, dim_feedforward;
  double dropout, layer_norm_eps;
  int activation;
  bool bias, batch_first, norm_first, is_causal;
  DType dtype;
} AttentionOptions;

#define SIZE_OPTIONS(width_name, heads_name)                                                            \
  NAMED_ATTR(width_name, AttentionOptions, width, INT, REQUIRED, "The size of the inputs' last axis."), \
      NAMED_ATTR(heads_name, AttentionOptions, heads, INT, REQUIRED, "The number of heads, which share the features.")
#define DROPOUT_OPTION(fallback) ATTR(AttentionOptions, dropout, FLOAT, fallback, "The probability of dropout.")
#define BIAS_OPTION ATTR(AttentionOptions, bias, BOOL, "True", "Whether to add biases.")
#define BATCH_FIRST_OPTION                           \
  ATTR(AttentionOptions, batch_first, BOOL, "False", \
       "Whether sequences are (batch, length, features), not (length, batch, features).")
#define CAUSAL_OPTION \
  ATTR(AttentionOptions, is_causal, BOOL, "False", "Whether to keep each position from attending to later ones.")

static ATTRS(attention_options, AttentionOptions, SIZE_OPTIONS("embed_dim", "num_heads"), DROPOUT_OPTION("0"),
             BIAS_OPTION, BATCH_FIRST_OPTION, CAUSAL_OPTION, DTYPE_OPTION(AttentionOptions));
static ATTRS(block_options, AttentionOptions, SIZE_OPTIONS("d_model", "nhead"),
             ATTR(AttentionOptions, dim_feedforward, INT, "2048", "The width between the two dense layers."),
             DROPOUT_OPTION("0.1"),
             CHOICE_ATTR(AttentionOptions, activation, "relu,gelu", "relu",
                         "The activation between the two dense layers."),
             ATTR(AttentionOptions, layer_norm_eps, FLOAT, "1e-5",
                  "The number that each LayerNorm adds to the variance."),
             BATCH_FIRST_OPTION,
             ATTR(AttentionOptions, norm_first, BOOL, "False",
                  "Whether to normalise before each part, and not after its residual sum."),
             BIAS_OPTION, CAUSAL_OPTION, DTYPE_OPTION(AttentionOptions));

/* Each weight is followed by its bias. */
enum { IN_PROJ = 0, OUT_PROJ = 2, LINEAR1 = 4, LINEAR2 = 6, NORM1 = 8, NORM2 = 10 };

static void add_attention_arrays(Layout *l, const char *const names[4]) {
  const AttentionOptions *o = l->options;
  const Attr *options = l->type->options->attrs;
  int64_t width = input_size(l, options[0].name, o->width);
  if (!require_size(l->scope, options[1].name, o->heads) || !require_share(l->scope, "dropout", o->dropout) ||
      !REQUIRE(l->scope, width % o->heads == 0, "%s: expected a divisor of %lld, got %lld", options[1].name,
               (long long)width, (long long)o->heads))
    return;
  double glorot_bound = sqrt(6 / (4 * (double)width));
  add_array(l, (ArraySpec){names[0], SHAPE(3 * width, width), UNIFORMLY, .value = glorot_bound});
  add_array(l, (ArraySpec){o->bias ? names[1] : NULL, SHAPE(3 * width), .start = FILLED});
  add_array(l, (ArraySpec){names[2], SHAPE(width, width), UNIFORMLY, .value = 1 / sqrt((double)width)});
  add_array(l, (ArraySpec){o->bias ? names[3] : NULL, SHAPE(width), .start = FILLED});
}

#define ATTENTION_NAMES(prefix)                                                                    \
  ((const char *const[]){prefix "in_proj_weight", prefix "in_proj_bias", prefix "out_proj.weight", \
                         prefix "out_proj.bias"})

static void attention_describe(Layout *l) { add_attention_arrays(l, ATTENTION_NAMES("")); }

static void block_describe(Layout *l) {
  const AttentionOptions *o = l->options;
  add_attention_arrays(l, ATTENTION_NAMES("self_attn."));
  require_size(l->scope, "dim_feedforward", o->dim_feedforward);
  add_weight_and_bias(l, "linear1.weight", SHAPE(o->dim_feedforward, o->width), o->bias ? "linear1.bias" : NULL,
                      o->dim_feedforward);
  add_weight_and_bias(l, "linear2.weight", SHAPE(o->width, o->dim_feedforward), o->bias ? "linear2.bias" : NULL,
                      o->width);
  for (int k = 0; k < 2; k++) {
    add_array(l, (ArraySpec){k ? "norm2.weight" : "norm1.weight", SHAPE(o->width), FILLED, .value = 1});
    add_array(l, (ArraySpec){!o->bias ? NULL : k ? "norm2.bias" : "norm1.bias", SHAPE(o->width), .start = FILLED});
  }
}

/* A sequence without a batch axis, as under vmap, becomes a batch of one. */
static bool is_single(const LayerCall *c) { return ndim_of(c->in[0]) == 2; }
static bool has_batch_first(const LayerCall *c) {
  return is_single(c) || ((const AttentionOptions *)c->options)->batch_first;
}

/* The queries (0), keys (1) or values (2), with shape (batch, heads, length, depth). */
static Val projected(const LayerCall *c, Val x, int part) {
  const AttentionOptions *o = c->options;
  Val bias = c->arrays[IN_PROJ + 1];
  int64_t begin = part * o->width, end = begin + o->width;
  x = Linear(is_single(c) ? ExpandDims(x, 0) : x, SliceAxis(c->arrays[IN_PROJ], 0, begin, end),
             present(bias) ? SliceAxis(bias, 0, begin, end) : NO_VAL);
  x = OPERATE("Reshape", scope_print(c->scope, "shape=(0,0,%d,%d)", (int)o->heads, (int)(o->width / o->heads)), x);
  return Transpose(x, has_batch_first(c) ? &SHAPE(0, 2, 1, 3) : &SHAPE(1, 2, 0, 3));
}

static Val blocked(Val scores, Val mask) { return Where(mask, Like(scores, -INFINITY), scores); }

/* `scores` has shape (batch, heads, queries, keys). `padding` and `pairs` are positions among the inputs. */
static Val masked(const LayerCall *c, Val scores, int padding, int pairs) {
  Scope *s = c->scope;
  int64_t batch = dim_of(scores, 0), queries = dim_of(scores, 2), keys = dim_of(scores, 3);
  Val mask = c->in[pairs];
  if (present(mask)) {
    bool per_head = ndim_of(mask) == 3, is_added = dtype_is_float(dtype_of(mask));
    require_input_shape(c, pairs, per_head ? &SHAPE(batch * dim_of(scores, 1), queries, keys) : &SHAPE(queries, keys));
    if (is_added && mask.t->is_comparison)
      fail(s, "%s: floats are added to the scores, but these come from a comparison; convert them to bool",
           word_at(s, c->type->inputs, pairs));
    if (per_head) mask = OPERATE("reshape_like", NULL, mask, scores);
    scores = is_added ? Add(scores, mask) : blocked(scores, mask);
  }
  if (present(c->in[padding]) && require_input_shape(c, padding, is_single(c) ? &SHAPE(keys) : &SHAPE(batch, keys)))
    scores = blocked(scores, is_single(c) ? c->in[padding] : OPERATE("Reshape", "shape=(0,1,1,-1)", c->in[padding]));
  if (((const AttentionOptions *)c->options)->is_causal)
    scores =
        blocked(with_fixed_sizes(scores, 2), Greater(Arange(s, keys, INT32), ExpandDims(Arange(s, queries, INT32), 1)));
  return scores;
}

/* Sets `*weights` to each head's. */
static Val attend(const LayerCall *c, const Val sequences[3], int padding, int pairs, Val *weights) {
  const AttentionOptions *o = c->options;
  Val queries = projected(c, sequences[0], 0), keys = projected(c, sequences[1], 1);
  Val scores = BatchMatmul(MulScalar(queries, sqrt((double)o->heads / (double)o->width)), keys, false, true);
  *weights = Dropout(Softmax(masked(c, scores, padding, pairs), -1), o->dropout);
  Val y = BatchMatmul(*weights, projected(c, sequences[2], 2), false, false);
  y = OPERATE("Reshape", "shape=(0,0,-3)", Transpose(y, has_batch_first(c) ? &SHAPE(0, 2, 1, 3) : &SHAPE(2, 0, 1, 3)));
  return Linear(is_single(c) ? Squeeze(y, 0) : y, c->arrays[OUT_PROJ], c->arrays[OUT_PROJ + 1]);
}

static bool require_sequence(const LayerCall *c) {
  return require_input_rank(c, 2, 3, has_batch_first(c) ? "(batch, length, features)" : "(length, batch, features)");
}

static void attention_forward(const LayerCall *c) {
  enum { QUERY, KEY, VALUE, PADDING, PAIRS };
  Val key = present(c->in[KEY]) ? c->in[KEY] : c->in[QUERY], weights;
  Shape shape = *shape_of(c->in[QUERY]);
  int length_axis = !is_single(c) && has_batch_first(c);
  shape.dim[length_axis] = dim_of(key, length_axis);
  for (int k = KEY; k <= VALUE && require_sequence(c); k++)
    if (present(c->in[k])) require_input_shape(c, k, &shape);
  c->out[0] =
      attend(c, (Val[]){c->in[QUERY], key, present(c->in[VALUE]) ? c->in[VALUE] : key}, PADDING, PAIRS, &weights);
  c->out[1] = OPERATE("mean", is_single(c) ? "axis=(0,1)" : "axis=1", weights);
}

static Val self_attention(const LayerCall *c, Val x) {
  enum { PAIRS = 1, PADDING };
  Val weights;
  return attend(c, (Val[]){x, x, x}, PADDING, PAIRS, &weights);
}

static Val feed_forward(const LayerCall *c, Val x) {
  const AttentionOptions *o = c->options;
  x = Linear(x, c->arrays[LINEAR1], c->arrays[LINEAR1 + 1]);
  x = Dropout(o->activation == 0 ? Relu(x) : OPERATE("LeakyReLU", "act_type=gelu", x), o->dropout);
  return Linear(x, c->arrays[LINEAR2], c->arrays[LINEAR2 + 1]);
}

static Val with_residual(const LayerCall *c, Val x, Val (*part)(const LayerCall *, Val), int norm) {
  const AttentionOptions *o = c->options;
  Val weight = c->arrays[norm], bias = c->arrays[norm + 1];
  Val y =
      Add(x, Dropout(part(c, o->norm_first ? layer_normalized(x, weight, bias, o->layer_norm_eps) : x), o->dropout));
  return o->norm_first ? y : layer_normalized(y, weight, bias, o->layer_norm_eps);
}

static void block_forward(const LayerCall *c) {
  if (require_sequence(c))
    c->out[0] = with_residual(c, with_residual(c, c->in[0], self_attention, NORM1), feed_forward, NORM2);
}

#define MASKS_DOC(padding, pairs)                                                                          \
  " Keys are ignored where " padding ", of shape (batch, keys), is not 0. " pairs                          \
  " has shape (queries, keys) or "                                                                         \
  "(batch * heads, queries, keys). If it holds floats, they are added to the scores. Otherwise it blocks " \
  "attention where it is not 0."

const LayerType attention_layers[] = {
    {"MultiheadAttention",
     "Gives the attended values, and the weights averaged over the heads. Without key and value, it computes "
     "self-attention." MASKS_DOC("key_padding_mask", "attn_mask"),
     &attention_options, attention_forward, attention_describe, .sized_axis = -1,
     .inputs = "query,key,value,key_padding_mask,attn_mask", .num_optional = 4, .more_outputs = 1, .num_positional = 4},
    {"TransformerEncoderLayer",
     "Applies self-attention and two dense layers, each with a residual sum and a LayerNorm." MASKS_DOC(
         "src_key_padding_mask", "src_mask"),
     &block_options, block_forward, block_describe, .sized_axis = -1, .inputs = "src,src_mask,src_key_padding_mask",
     .num_optional = 2},
    {0},
};
