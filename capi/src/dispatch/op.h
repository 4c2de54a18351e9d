/* The one definition of an operator. It serves eager calls, tapes, traces, Symbols, introspection and docs.
 *
 * An operator has a kernel, a body made of other operators, or both:
 *   kernel + vjp    a primitive. Its gradient is written once, out of operators, so it has every order.
 *   kernel alone    a primitive without a gradient: what lies behind it gets zeros.
 *   body alone      a composite, differentiated through its parts. Start here.
 *   body + kernel   the kernel stands in for the body only when nothing is recorded through it.
 *   body + vjp      the body is not recorded; for gradients that are by convention. It draws no random numbers.
 * A `view` stands in for a kernel when the result is a run of the first input's elements. */
#pragma once

#include "dispatch/attrs.h"
#include "tensor/tensor.h"

typedef struct Op Op;
struct Batch;
struct Forward;
struct Gemm;

/* One application of an operator. */
typedef struct Call {
  Scope *scope;
  const Op *op;
  const void *attrs;
  const Val *in;
  int num_in, num_out;
  Val *out;            /* a kernel fills their elements; a body sets them */
  const Val *into;     /* for a body: NULL, or per output the array (or NO_VAL) that it will end up in */
  uint64_t random_key; /* for the kernel of a `random` operator: the same key gives the same draws */
  bool accumulate;     /* for a kernel that `accumulates`: add to out[0] instead of overwriting it */
} Call;

/* A buffer that the sweep lets a rule write a gradient into. Rules use it through apply_as_gradient(). */
typedef struct {
  Tensor *buffer; /* NULL if there is no offer */
  bool holds_sum; /* it holds the gradients from other paths: add to it */
} Offer;

/* What a gradient rule sees. Rules branch on shapes and attributes, never on data. */
typedef struct Backward {
  Scope *scope;
  const Op *op;
  const void *attrs;
  Object *state;       /* what record_node() was given */
  const Val *in, *out; /* with values only if the operator `saves` them; shapes and dtypes are always there */
  int num_in, num_out;
  const Val *out_grad; /* absent for an output that does not reach the heads, so never for an only output */
  const bool *wanted;  /* per input */
  /* For the rule to set; one left absent is zero. It needs only to broadcast with its input: the sweep sums the axes
   * along which the input was broadcast, and repeats it along those where it has size 1. It may be sparse unless
   * the sweep is recorded or traced. */
  Val *in_grad;
  const Offer *offers;    /* per input */
  bool callback_training; /* the caller's is_train. Only callbacks use it; rules run in forward's mode. */
} Backward;

/* Partial shapes, for Symbols. A hook unifies whatever follows from what is known, in any direction. */
typedef struct {
  Scope *scope;
  const Op *op;
  const void *attrs;
  Shape *in, *out;
  int num_in, num_out;
} Inference;

/* A set of input or output positions. The last bit stands for every position from 31 on. */
typedef uint32_t Positions;
#define AT(position) ((Positions)1 << (position))
#define ALL_POSITIONS (~(Positions)0)
static inline bool has_position(Positions set, int position) { return (set >> MIN(position, 31)) & 1; }

typedef struct {
  Positions inputs, outputs;
} Saves;

enum { NOT_A_VIEW = -1, ANY_COUNT = -1, MAX_OPERANDS = 1 << 17 };

/* For an operator whose number of inputs or outputs is not just that of the names in Op.inputs and Op.outputs. */
typedef struct {
  bool variadic;      /* Op.inputs is one name, which stands for a list, unless `used_inputs` gives names */
  int hidden_outputs; /* how many of the last outputs users never see, such as Dropout's mask */
  const char *(*used_inputs)(const void *attrs); /* the inputs that these attributes call for, if not all */
  int (*count_inputs)(const void *attrs);        /* how long the list is, if not `num_args` or any length */
  int (*count_outputs)(const void *attrs);       /* hidden ones included */
  int (*count_visible)(const void *attrs);       /* if the attributes choose which outputs users see */
} OpArity;

/* The dtypes in which a kernel sees its operands, the free ones aside. Others are converted around it. */
typedef enum {
  IN_FLOATS,  /* all float32 or all float64 */
  IN_FLOAT64, /* for a kernel that is not worth writing twice */
  ANY_DTYPE,
} KernelDtypes;

/* By default the inputs share one dtype (float32 if there are none), which is also the outputs'. */
typedef struct {
  KernelDtypes kernel;
  Positions free_inputs;  /* may have any dtype: indices, labels, arrays that only lend their shape */
  Positions free_outputs; /* reach the kernel in their own dtype: indices, masks */
  DType (*output)(const Op *op, const void *attrs, DType input, int output);
  /* For Symbols, in place of `output`, if a body's inputs are all free and still decide its outputs' dtypes. */
  void (*choose)(Scope *s, const Op *op, const void *attrs, const DType *in, int num_in, DType *out);
} OpDtypes;

/* What the engine must know about a gradient beyond its rule. */
typedef struct {
  Positions never_for;                  /* inputs that never get a gradient, such as indices */
  bool takes_compact;                   /* out_grad[0] may come unexpanded, in a shape that broadcasts to out[0] */
  Saves (*choose_saves)(const Call *c); /* in place of Op.saves, if that depends on the call */
  /* True of a loss head, whose rule does not read out_grad: an Executor needs no head gradient for it. */
  bool (*ignores_head)(const void *attrs);
  /* For a node that stands for a whole graph, given Node.state. The node's first inputs are that graph's inputs, in
   * their order, and its first outputs are the graph's heads. */
  const struct SymbolGraph *(*inner_graph)(const Object *state);
} OpGradient;

/* How an operator differs from a pure function of its inputs' values that can be traced on their shapes. */
typedef struct {
  /* Inputs that it overwrites; Symbols list them as auxiliary states. Such an operator has a body that does so with
   * Assign(), and a trace uses that body in place of the kernel. */
  Positions mutates;
  bool random;       /* the kernel uses Call.random_key */
  bool needs_values; /* the body cannot run on shapes alone: it calls a client's code, for example */
} OpEffects;

/* What a kernel allows its callers, to save them a copy or a pass. */
typedef struct {
  bool in_place;    /* an output may be exactly one of the inputs */
  bool accumulates; /* see Call.accumulate */
  /* Set if the kernel is one batch of matrix products into out[0]: describes them and returns how many they are, so
   * that a caller can run them with an epilogue. */
  int64_t (*product)(const Call *c, struct Gemm *product);
} OpShortcuts;

/* See dispatch/sparse.h. Without these an operator runs on dense copies of sparse arrays. */
typedef struct {
  /* Is offered each call that has a sparse input or `out`. It checks the inputs, sets the outputs and returns true, or
   * declines. */
  bool (*apply)(const Call *c);
  bool from_dense; /* it may make a sparse array from dense ones, so it is offered every call */
  /* The inputs whose gradient is row_sparse, for an Executor that allocates gradients before anything has run. */
  Positions (*row_gradients)(const Op *op, const void *attrs, bool first_is_csr);
} OpSparse;

struct Op {
  /* A composite operator needs no more than these. */
  const char *name;
  const char *aliases; /* this and the other lists are comma-separated */
  const char *doc;
  const AttrTable *attrs;
  const char *inputs;  /* every input that it can have, in signature order */
  const char *outputs; /* NULL for one called "output" */
  void (*body)(const Call *c);

  /* A primitive has these. */
  /* Checks the inputs' shapes and the attributes, and gives the outputs' shapes. A kernel relies on these checks. */
  void (*shape)(const Call *c, Shape *out);
  /* Is not called if all outputs are empty. It fails, if at all, before it writes. */
  void (*kernel)(const Call *c);
  int64_t (*view)(const Call *c); /* the offset of the only output within in[0], or NOT_A_VIEW to run the kernel */
  void (*vjp)(const Backward *b);
  Saves saves; /* the values that `vjp` reads */

  /* Optional: vmap and forward mode work without these, only more slowly. A composite needs neither. */
  bool (*batch)(const struct Batch *b); /* see dispatch/batch.h */
  void (*jvp)(const struct Forward *f); /* see dispatch/forward.h */

  /* The rest is for exceptions; left out, each has the usual meaning. */
  /* Symbols infer forwards anyway, from `shape` or the body, once all inputs are known. This hook works sooner. */
  void (*infer)(const Inference *i);
  /* Set if the parameters choose another Op of this name, which is used in its place. That one is NULL on failure. */
  const Op *(*specialize)(Scope *s, int count, const char *const *keys, const char *const *values);
  OpArity arity;
  OpDtypes dtypes;
  OpGradient gradient;
  OpEffects effects;
  OpShortcuts shortcuts;
  OpSparse sparse;

  /* The macros of fuse/elementwise.h set these. */
  const struct ElementFunction *element;
  bool scalar_first; /* the scalar attribute is the first operand, not the last */
};

/* Whether a plan can hold the operator. Plans are dense, and are made before any value is known. */
static inline bool op_can_be_planned(const Op *op) { return !op->effects.needs_values && !op->sparse.from_dense; }

/* ANY_COUNT if the attributes leave it open. */
int op_input_count(const Op *op, const void *attrs);
/* As scratch. The inputs of a variadic operator are arg0, arg1... */
const char *op_input_name(Scope *s, const Op *op, const void *attrs, int position);
int op_output_count(const Op *op, const void *attrs);
int op_visible_count(const Op *op, const void *attrs);

/* Fails unless the attributes fit `count` inputs and ask for a sane number of outputs. Whatever takes an operator
 * and its attributes from a user calls this first; apply() trusts its callers. */
bool check_arity(Scope *s, const Op *op, const void *attrs, int count);

/* Hooks that many operators share. */
void shape_like_first(const Call *c, Shape *out); /* out[0] is shaped like in[0] */
void infer_like_first(const Inference *i);
void shape_all_same(const Call *c, Shape *out); /* all inputs and outputs have one shape */
void infer_all_same(const Inference *i);
int64_t whole_view(const Call *c);
/* The first input gets the output's gradient as it is. The sweep sums or repeats it if their shapes differ. */
void identity_vjp(const Backward *b);
int no_outputs(const void *attrs);
Saves saves_for_bilinear(const Call *c); /* the gradient of each of the first two inputs reads only the other */
DType always_bool(const Op *op, const void *attrs, DType input, int output);
DType always_int64(const Op *op, const void *attrs, DType input, int output);
DType always_float32(const Op *op, const void *attrs, DType input, int output);
/* The operator's first DTYPE attribute, or the input's dtype if that is None. */
DType dtype_from_attr(const Op *op, const void *attrs, DType input, int output);
/* For `count_inputs` and `count_outputs`: an attribute's value, within what an int holds. */
static inline int as_count(int64_t value) { return (int)MAX(0, MIN(value, INT32_MAX)); }

/* For `shape` hooks and bodies. Each fails, naming the input, unless it holds. */
bool require_shape(const Call *c, int input, const Shape *expected);
bool require_dtype(const Call *c, int input, DType expected);
bool require_rank(const Call *c, int input, int lowest, int highest);
bool require_float(Scope *s, const char *argument, DType dtype);

/* For `infer` hooks: unifies an input's shape with `*expected`, which may be partly known and learns in return. */
bool unify_input(const Inference *i, int input, Shape *expected);
