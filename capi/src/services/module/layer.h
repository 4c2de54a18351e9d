/* The one definition of a layer or a loss. It serves calls, initialisation, loading, introspection and docs.
 *
 * Names, layouts, defaults and initialisers are PyTorch's. Spell `forward` with public operators whose parameters do
 * not hold the batch's size: an exported checkpoint keeps them as they are, and then serves any batch. */
#pragma once

#include "dispatch/intrinsics.h"
#include "services/module/module.h"

typedef struct LayerType LayerType;

typedef enum { FILLED, UNIFORMLY, NORMALLY } Start;

/* One of a layer's arrays. Its shape has UNKNOWN for what follows from an input that has not been seen. */
typedef struct {
  const char *name; /* NULL for one that the options leave out, which keeps its position in LayerCall.arrays */
  Shape shape;
  Start start;
  double value; /* the number to fill with, the bound on either side of 0, or the standard deviation */
  bool is_state;
  const int64_t *zero_row; /* NULL, or a row that starts as zeros */
} ArraySpec;

/* What `describe` is given, and adds to. */
typedef struct {
  Scope *scope;
  const LayerType *type;
  const void *options;
  int64_t seen_size; /* of the first input along LayerType.sized_axis; UNKNOWN outside a call */
  bool is_open;      /* the arrays cannot be made yet */
  int count, capacity;
  ArraySpec *specs;
} Layout;

typedef struct {
  Scope *scope;
  const LayerType *type;
  const void *options;
  Module *module;
  const Val *in;     /* one for each of LayerType.inputs; an optional one may be absent */
  const Val *arrays; /* one for each ArraySpec */
  Val *out;
} LayerCall;

struct LayerType {
  const char *name;
  const char *doc; /* starts with a verb, as in "Computes x * x.", so that the reference can put the name before it */
  const AttrTable *options; /* in PyTorch's order. If the first is an OPTIONAL_INT, positional options may skip it. */
  void (*forward)(const LayerCall *c);
  void (*describe)(Layout *l); /* checks the options and lists the arrays; NULL if there is nothing to do */
  int sized_axis;              /* the axis of the first input that the arrays' shapes depend on, unless it is 0 */
  int input_rank;              /* the number of axes that the first input must have, unless it is 0 */
  const char *inputs;          /* comma-separated; NULL for "input" alone */
  int num_optional;            /* how many of the last inputs may be left out */
  int more_outputs;            /* beyond the first */
  int num_positional;          /* unless it is 0, later options need their names: PyTorch has others in their places */
  int variant;                 /* tells apart rows that share their functions, such as by their spatial axes */
  const char *op, *settings;   /* for rows that are one operator */
};

/* Each family's rows end with one that has no name. */
extern const LayerType basic_layers[], convolution_layers[], pooling_layers[], normalization_layers[],
    activation_layers[], recurrent_layers[], attention_layers[], loss_layers[];

/* Layers and losses by position; NULL past the last. The containers are not among them. */
const LayerType *layer_type_at(int index);
/* Fails if there is none. */
const LayerType *find_layer_type(Scope *s, const char *name);
ModuleInputs layer_inputs(Scope *s, const LayerType *type);

#define DTYPE_OPTION(Struct) ATTR(Struct, dtype, DTYPE, "float32", "The type of the parameters.")
DType layer_dtype(const Module *layer);

/* Runs the row's `describe`. It lists no arrays on failure. */
Layout layout_of(Scope *s, const LayerType *type, const ParsedAttrs *options, int64_t seen_size);
/* The first values of the declared array at `position`, as a variable unless it is a state. */
Val initial_array(Scope *s, const Module *layer, int position, const ArraySpec *spec);
/* The shape that a layer wants for a declared array that does not exist yet. */
Shape open_shape(Scope *s, const Module *layer, const char *name);

/* For a checkpoint, whose `network` they read. */
ModuleInputs network_inputs(const Module *module);
Val *call_network(Scope *s, const Module *module, const Val *in, const Val *arrays, int *num_out);

/* ---- For `describe` ---- */

void add_array(Layout *l, ArraySpec spec);
/* The input's size: `option` if that was given, else the size of the input at hand, else UNKNOWN. */
int64_t input_size(Layout *l, const char *name, int64_t option);
/* A weight and, if wanted, a bias, both within 1 / sqrt(fan in). The fan in is the size of one row of the weight. */
void add_weight_and_bias(Layout *l, const char *weight, Shape shape, const char *bias, int64_t bias_size);

/* Each fails, naming the option, unless it holds. */
bool require_size(Scope *s, const char *name, int64_t value);
bool require_share(Scope *s, const char *name, double value);
/* An option that has one number for all axes or one for each, with one for each. None may be below `lowest`. */
Shape per_axis(Scope *s, const char *name, const Shape *option, int axes, int lowest);

/* ---- For `forward` ---- */

/* Applies an operator by name, with parameters such as "axis=1;keepdims=True". Absent inputs are left out. It sets at
 * most MAX_NAMED_OUTPUTS of `out`, which may be NULL, and returns the first. */
enum { MAX_NAMED_OUTPUTS = 4 };
Val apply_named(const char *name, const char *settings, const Val *in, int count, Val *out);
#define OPERATE(name, settings, ...) \
  apply_named(name, settings, (const Val[]){__VA_ARGS__}, COUNT_OF(((const Val[]){__VA_ARGS__})), NULL)

/* Fails unless the first input has that many axes. `layout` names them, as in "(batch, channels, ...)". */
bool require_input_rank(const LayerCall *c, int lowest, int highest, const char *layout);
bool require_input_shape(const LayerCall *c, int input, const Shape *shape);

/* For a layer that computes with the sizes of `x` from `first_axis` on: an exported graph then refuses other sizes. */
Val with_fixed_sizes(Val x, int first_axis);

/* Normalises over the last axis. `weight` and `bias` may be absent. */
Val layer_normalized(Val x, Val weight, Val bias, double eps);
