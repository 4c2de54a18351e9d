/* A plan: what a graph does for one set of shapes, as a flat list of kernels and fused programs, forward and then
 * backward. Passes rewrite it; once placed it never changes, so any number of threads may run it. */
#pragma once

#include "base/vector.h"
#include "dispatch/op.h"
#include "fuse/program.h"

typedef enum { FORWARD, BACKWARD, PHASES } Phase;

/* An index into Plan.values. */
typedef int32_t ValueId;
enum { NO_VALUE = -1, NO_PRODUCER = -1, NO_BASE = -1 };

/* Every value lies in a base: one of three blocks, or the array that the caller gives for a port. */
enum { BASE_CONSTANTS, BASE_SAVED, BASE_SCRATCH, FIRST_PORT };

/* A root has elements of its own. Any other value is a view: a run of its root's elements, which costs nothing. */
typedef struct {
  int32_t base;
  DType dtype;
  size_t at; /* in bytes from the start of the base */
  int64_t size;
  Shape shape;
  ValueId root;
  int32_t producer; /* of a root: an index into Plan.instructions */
  int64_t offset;   /* in elements from the start of the root */
  Tensor *constant; /* of a root that is known while compiling; the compiling scope keeps it alive */
  /* Of a view that only programs read, whose elements are evenly spaced along each axis but are not one run. */
  const Shape *strides;
  SinkMode sink; /* of a program's output: whether it is stored or summed */
} Value;

typedef struct {
  const Op *op; /* NULL for a program */
  const void *attrs;
  const Program *program;
  ValueId domain;        /* of a program: a value with the shape that it runs over. */
  int32_t first_operand; /* in Plan.operands: the inputs, then the outputs, which are roots */
  int32_t num_in, num_out;
  uint32_t random_ordinal; /* how many random operators the graph applies before this one */
  Phase phase;
  bool training;
  bool accumulates;            /* the last input is not the kernel's: the result is added to it */
  bool has_epilogue;           /* a product or a program that runs the next instruction on each part of its result */
  const struct Direct *direct; /* of a small instruction, once placed; see direct.h */
} Instruction;

typedef VECTOR(Instruction) Instructions;

typedef struct Plan {
  Object object;
  int num_in, num_out; /* of the graph */
  VECTOR(Value) values;
  Instructions instructions; /* producers first */
  Instructions taken;        /* see take_instructions() */
  VECTOR(ValueId) operands;
  VECTOR(ValueId) ports;     /* per base; NO_VALUE for a gradient that the plan does not take, or that is absent */
  VECTOR(Object *) retained; /* programs, and the memory of attributes and constants */
  VECTOR(bool) wanted;       /* per input: whether a gradient was asked for. It has a port only if one arrives. */
  uint32_t random_draws;

  /* Set by placement. */
  VECTOR(bool) read_in_backward; /* per base */
  Tensor *constants;
  size_t saved_bytes, scratch_bytes[PHASES];
  size_t first_instruction[PHASES + 1];
  int32_t most_operands;
  size_t direct_bytes; /* the working memory of the direct forms */
} Plan;

static inline int input_port(int input) { return FIRST_PORT + input; }
static inline int output_port(const Plan *plan, int output) { return input_port(plan->num_in) + output; }
static inline int head_gradient_port(const Plan *plan, int output) { return output_port(plan, plan->num_out) + output; }
static inline int gradient_port(const Plan *plan, int input) { return head_gradient_port(plan, plan->num_out) + input; }
static inline int base_count(const Plan *plan) { return gradient_port(plan, plan->num_in); }
static inline bool has_port(const Plan *plan, int port) { return plan->ports.items[port] != NO_VALUE; }

/* These pointers last until a value or an operand is added. */
static inline Value *value_at(const Plan *plan, ValueId id) { return &plan->values.items[id]; }
static inline ValueId *inputs_of(const Plan *plan, const Instruction *i) {
  return plan->operands.items + i->first_operand;
}
static inline ValueId *outputs_of(const Plan *plan, const Instruction *i) { return inputs_of(plan, i) + i->num_in; }

static inline ValueId root_of(const Plan *plan, ValueId id) { return value_at(plan, id)->root; }
static inline size_t value_bytes(const Value *value) { return (size_t)value->size * dtype_bytes(value->dtype); }

/* Whether the value has all the elements of its root. */
static inline bool is_whole(const Plan *plan, ValueId id) {
  return value_at(plan, id)->size == value_at(plan, root_of(plan, id))->size && !value_at(plan, id)->strides;
}

/* What computes the value's root; NULL for a port that is read, or a constant. */
static inline Instruction *producer_of(const Plan *plan, ValueId id) {
  int32_t producer = value_at(plan, root_of(plan, id))->producer;
  return producer == NO_PRODUCER ? NULL : &plan->instructions.items[producer];
}

/* Copies a result to its port. Placement drops it if the result can be computed there. */
extern const Op op_deliver;

/* Whether the instruction matters even if nothing reads its outputs. */
static inline bool has_effect(const Instruction *i) {
  return i->op && (i->op == &op_deliver || i->op->effects.mutates);
}

/* Whether a program can do the instruction's work: it is elementwise or a cast, and not empty. */
bool is_fusable(const Plan *plan, const Instruction *i);

/* How a program could give the instruction's result as a sum of its input; SINK_STORE if it could not. */
SinkMode sum_sink(const Plan *plan, const Instruction *i);

/* The length of the rows that such a sum sees in `size` elements; 0 for a total. */
static inline int64_t summed_row(SinkMode sink, int64_t size, int64_t sums) {
  return sink == SINK_ROW_SUMS ? size / sums : sink == SINK_COLUMN_SUMS ? sums : 0;
}

/* Whether the value is one float32 or float64 number that is known while compiling. */
bool is_known_scalar(const Plan *plan, ValueId id, double *number);

/* Owned by the scope; NULL on failure. */
Plan *new_plan(Scope *s, int num_in, int num_out);

/* Keeps an object alive as long as the plan. */
void plan_retain(Scope *s, Plan *plan, const void *object);

/* After a failure these return value 0, which always exists. */
ValueId add_root(Scope *s, Plan *plan, Shape shape, DType dtype);
ValueId add_view(Scope *s, Plan *plan, ValueId source, Shape shape, int64_t offset);

/* Makes the root `id`, which no instruction will compute, a view of `source` from `offset` on. */
void redirect_value(Plan *plan, ValueId id, ValueId source, int64_t offset);

/* Brings views of redirected roots up to date: those that an instruction reads, or all. */
void refresh_inputs(Plan *plan, const Instruction *i);
void refresh_views(Plan *plan);

/* A pass takes the instructions out of the plan, and emits those that it keeps. They last until the next pass does. */
Instructions take_instructions(Scope *s, Plan *plan);
void emit(Scope *s, Plan *plan, const Instruction *i);

/* Gives an instruction operands of its own, as many as it says. The lists may be part of Plan.operands. */
void set_operands(Scope *s, Plan *plan, Instruction *i, const ValueId *in, const ValueId *out);

/* Emits `op`, with one output, in the phase and mode of `like`. */
void emit_like(Scope *s, Plan *plan, const Instruction *like, const Op *op, const void *attrs, const ValueId *in,
               int num_in, ValueId out);

/* Per root, how many operands read it; as scratch. */
int32_t *count_readers(Scope *s, const Plan *plan);
