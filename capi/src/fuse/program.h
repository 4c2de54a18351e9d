/* A Program is a list of elementwise loops, run as one pass over blocks that stay in the first-level cache.
 * Single operators, gradient rules and the compiler's fused groups all run as programs. */
#pragma once

#include "base/vector.h"
#include "kernels/element_loops.h"
#include "tensor/shape.h"

enum { MAX_ARITY = 3, NEVER = -1, RECENT_CONSTANTS = 16 };

/* A step reads and writes slots, numbered: the inputs, the constants, the outputs, the temporaries. */
typedef struct {
  ElementLoop loop; /* NULL for a step that converts in[0] */
  int32_t out, in[MAX_ARITY];
  DType from, to; /* of such a conversion */
} Step;

typedef struct Program {
  Object object;
  size_t bytes;
  size_t element_bytes; /* of the widest dtype that a slot holds */
  int num_inputs, num_constants, num_outputs, num_temporaries, num_steps;
  float cost; /* rough nanoseconds per element */
  Step *steps;
  double *constants;
  DType *dtypes;       /* per slot that is no temporary */
  int32_t *last_read;  /* per input: the last step that reads it, or NEVER */
  int32_t *written_at; /* per output: the step that writes it */
} Program;

/* Whether an output may be stored over an input of the same shape and dtype. */
static inline bool program_can_overwrite(const Program *program, int input, int output) {
  return program->last_read[input] <= program->written_at[output];
}

/* Building. Values are numbers that the calls below hand out; after a failure they are harmless. Start with
 * {.scope = s, .dtype = what to compute in}, and always call program_finish(). New inputs, constants and steps have
 * the builder's dtype, which may change between calls. For a step it is FLOAT32, FLOAT64 or INT64. */
typedef struct {
  Scope *scope;
  DType dtype;
  VECTOR(struct ProgramValue) values;
  VECTOR(int32_t) outputs;
  int num_inputs, num_constants;
  int32_t recent_constants[RECENT_CONSTANTS];
} ProgramBuilder;

int program_input(ProgramBuilder *builder);
int program_constant(ProgramBuilder *builder, double value);
/* Operands of another dtype are converted first. */
int program_step(ProgramBuilder *builder, const ElementLoops *loops, const int *operands);
/* The value itself if it has that dtype already. */
int program_convert(ProgramBuilder *builder, int value, DType dtype);
/* Returns the output's position. */
int program_output(ProgramBuilder *builder, int value);
/* Drops dead steps and assigns temporaries. The scope owns the program; NULL on failure. */
Program *program_finish(ProgramBuilder *builder);

/* Running. Operands and results of another dtype than their slot's are converted block by block. */
typedef struct {
  const void *data;
  const Shape *shape; /* broadcasts to the domain */
  DType dtype;
  const Shape *strides; /* NULL if it is contiguous; otherwise it has as many elements as the domain */
} Operand;

typedef enum {
  SINK_STORE, /* an array with the domain's shape */
  SINK_ADD,   /* the same, added to. It has its slot's dtype, a real one, and overlaps no operand. */
  SINK_SUM,   /* one element: the sum over the domain. Its slot's dtype is a real one. */
  /* The same, seeing the domain as rows of one length, which all the results of a run agree on. */
  SINK_ROW_SUMS,    /* one sum for each row */
  SINK_COLUMN_SUMS, /* one row: the sum of them all */
} SinkMode;

typedef struct {
  void *data;
  DType dtype;
  SinkMode sink;
  int64_t row; /* that length, for those two */
} Result;

/* An input that the program never reads needs no data. */
void program_run(Scope *s, const Program *program, const Shape *domain, const Operand *in, const Result *out);

/* For a caller that shares the domain among `workers` threads itself. No result is a sum. The run is scratch, and
 * refers to the lists. Operands that are broadcast may be read at once. NULL on failure. */
typedef struct ProgramRun ProgramRun;
const ProgramRun *program_prepare(Scope *s, const Program *program, const Shape *domain, const Operand *in,
                                  const Result *out, int workers);
void program_run_range(const ProgramRun *run, int worker, int64_t start, int64_t count);

/* The loop that copies its operand. */
extern const ElementLoops *const identity_loops;

static inline ElementLoop choose_loop(const ElementLoops *loops, DType dtype) {
  return dtype == INT64 ? loops->integer : loops->real[active_isa][dtype == FLOAT64];
}
