#include <math.h>

#include "fuse/program.h"
#include "kernels/arithmetic.h"

EXACT_UNARY_LOOPS(copy_loops, x, x);
const ElementLoops *const identity_loops = &copy_loops;

enum { UNASSIGNED = -1 };

typedef struct ProgramValue {
  enum { VALUE_INPUT, VALUE_CONSTANT, VALUE_STEP } kind;
  const ElementLoops *loops; /* NULL for a step that converts its operand */
  DType dtype;
  int32_t converted; /* the latest conversion of this value, or UNASSIGNED */
  int32_t operands[MAX_ARITY];
  double constant;
  int32_t position;  /* among the inputs, or the outputs; UNASSIGNED for neither */
  int32_t last_user; /* the last live value that reads this one, or NEVER */
  int32_t slot, readers;
} ProgramValue;

static int add_value(ProgramBuilder *builder, ProgramValue value) {
  value.last_user = NEVER;
  value.converted = UNASSIGNED;
  if (builder->scope->failed || !VECTOR_PUSH(builder->scope, &builder->values, value)) return 0;
  return (int)builder->values.count - 1;
}

int program_input(ProgramBuilder *builder) {
  return add_value(builder, (ProgramValue){VALUE_INPUT, .dtype = builder->dtype, .position = builder->num_inputs++});
}

/* Each constant is a block to fill and to keep in cache, so one that was seen lately is used again. */
int program_constant(ProgramBuilder *builder, double value) {
  if (builder->scope->failed) return 0;
  for (int i = 0; i < MIN(builder->num_constants, RECENT_CONSTANTS); i++) {
    const ProgramValue *known = &builder->values.items[builder->recent_constants[i]];
    if (known->dtype == builder->dtype && known->constant == value && signbit(known->constant) == signbit(value))
      return builder->recent_constants[i];
  }
  return builder->recent_constants[builder->num_constants++ % RECENT_CONSTANTS] = add_value(
             builder,
             (ProgramValue){VALUE_CONSTANT, .dtype = builder->dtype, .constant = value, .position = UNASSIGNED});
}

static int add_conversion(ProgramBuilder *builder, int value, DType dtype) {
  return add_value(
      builder, (ProgramValue){VALUE_STEP, .dtype = dtype, .operands = {value, value, value}, .position = UNASSIGNED});
}

int program_convert(ProgramBuilder *builder, int value, DType dtype) {
  if (builder->scope->failed || builder->values.items[value].dtype == dtype) return value;
  int known = builder->values.items[value].converted;
  if (known != UNASSIGNED && builder->values.items[known].dtype == dtype) return known;
  int converted = add_conversion(builder, value, dtype);
  return builder->values.items[value].converted = converted;
}

int program_step(ProgramBuilder *builder, const ElementLoops *loops, const int *operands) {
  ProgramValue value = {VALUE_STEP, loops, builder->dtype, .position = UNASSIGNED};
  for (int i = 0; i < MAX_ARITY; i++)
    value.operands[i] = program_convert(builder, operands[MIN(i, loops->arity - 1)], builder->dtype);
  return add_value(builder, value);
}

int program_output(ProgramBuilder *builder, int value) {
  Scope *s = builder->scope;
  if (s->failed) return 0;
  const ProgramValue *chosen = &builder->values.items[value];
  if (chosen->kind != VALUE_STEP || chosen->position != UNASSIGNED)
    value = add_conversion(builder, value, chosen->dtype);
  if (s->failed || !VECTOR_PUSH(s, &builder->outputs, value)) return 0;
  return builder->values.items[value].position = (int32_t)builder->outputs.count - 1;
}

static bool is_output(const ProgramValue *value) { return value->kind == VALUE_STEP && value->position != UNASSIGNED; }
static bool is_live(const ProgramValue *value) { return value->last_user != NEVER || is_output(value); }

/* Makes a step do the work of an operand that nothing else reads, which saves storing and loading that operand. */
static void absorb_operand(ProgramValue *values, ProgramValue *step) {
  int later = step->operands[1] > step->operands[0];
  for (int turn = 0, position = later; turn < 2; turn++, position = !position) {
    const ProgramValue *operand = &values[step->operands[position]];
    const ElementLoops *pair = paired_loops(operand->loops, step->loops, position);
    if (!pair || operand->readers != 1 || is_output(operand)) continue;
    step->operands[2] = step->operands[!position];
    step->operands[0] = operand->operands[0];
    step->operands[1] = operand->operands[1];
    step->loops = pair;
    return;
  }
}

static void pair_steps(ProgramBuilder *builder) {
  ProgramValue *values = builder->values.items, *end = values + builder->values.count;
  for (size_t v = builder->values.count; v-- > 0;) {
    const ProgramValue *value = &values[v];
    if (value->kind != VALUE_STEP || (value->readers == 0 && !is_output(value))) continue;
    for (int i = 0; i < (value->loops ? value->loops->arity : 1); i++) values[value->operands[i]].readers++;
  }
  for (ProgramValue *value = values; value < end; value++)
    if (dtype_is_real(value->dtype)) absorb_operand(values, value);
}

static void mark_live_values(ProgramBuilder *builder, Program *counts) {
  ProgramValue *values = builder->values.items;
  for (int32_t v = (int32_t)builder->values.count - 1; v >= 0; v--) {
    if (!is_live(&values[v])) continue;
    counts->num_constants += values[v].kind == VALUE_CONSTANT;
    counts->element_bytes = MAX(counts->element_bytes, dtype_bytes(values[v].dtype));
    if (values[v].kind != VALUE_STEP) continue;
    counts->num_steps++;
    counts->cost +=
        (values[v].loops ? values[v].loops->cost : COST_ARITHMETIC) * (values[v].dtype == FLOAT32 ? 1.0F : 2.0F);
    for (int i = 0; i < MAX_ARITY; i++) {
      ProgramValue *operand = &values[values[v].operands[i]];
      operand->last_user = MAX(operand->last_user, v);
    }
  }
}

static void program_destroy(void *self) { mem_free(self, ((Program *)self)->bytes); }
static const ObjectType program_type = {"a fused program", program_destroy};

static Program *allocate(Scope *s, const Program *counts) {
  size_t bytes = sizeof(Program) + (size_t)counts->num_steps * sizeof(Step) +
                 (size_t)counts->num_constants * sizeof(double) +
                 (size_t)(counts->num_inputs + counts->num_outputs) * sizeof(int32_t) +
                 (size_t)(counts->num_inputs + counts->num_constants + counts->num_outputs) * sizeof(DType);
  Program *program = scope_new_object(s, &program_type, bytes);
  if (!program) return NULL;
  *program = *counts;
  object_init(&program->object, &program_type);
  program->bytes = bytes;
  program->steps = (Step *)(program + 1);
  program->constants = (double *)(program->steps + program->num_steps);
  program->last_read = (int32_t *)(program->constants + program->num_constants);
  program->written_at = program->last_read + program->num_inputs;
  program->dtypes = (DType *)(program->written_at + program->num_outputs);
  for (int i = 0; i < program->num_inputs; i++) program->last_read[i] = NEVER;
  return program;
}

/* A loop may write over an operand that it is the last to read, so those are freed first. A conversion may not, since
 * its elements may grow. */
static void emit_steps(ProgramBuilder *builder, Program *program, int32_t *free_slots) {
  ProgramValue *values = builder->values.items;
  int32_t first_output = program->num_inputs + program->num_constants,
          first_temporary = first_output + program->num_outputs;
  int32_t steps = 0, constants = 0, num_free = 0;
  for (int32_t v = 0; v < (int32_t)builder->values.count; v++) {
    ProgramValue *value = &values[v];
    if (!is_live(value)) continue;
    if (value->kind != VALUE_STEP) {
      value->slot = value->kind == VALUE_INPUT ? value->position : program->num_inputs + constants;
      program->dtypes[value->slot] = value->dtype;
      if (value->kind == VALUE_CONSTANT) program->constants[constants++] = value->constant;
      continue;
    }
    Step *step = &program->steps[steps];
    *step = (Step){value->loops ? choose_loop(value->loops, value->dtype) : NULL,
                   .from = values[value->operands[0]].dtype, .to = value->dtype};
    int32_t free_before = num_free;
    for (int i = 0; i < MAX_ARITY; i++) {
      ProgramValue *operand = &values[value->operands[i]];
      step->in[i] = operand->slot;
      if (operand->kind == VALUE_INPUT) program->last_read[operand->position] = steps;
      if (operand->last_user != v || operand->slot < first_temporary) continue;
      free_slots[num_free++] = operand->slot;
      operand->last_user = NEVER;
    }
    if (is_output(value)) program->written_at[value->position] = steps;
    int32_t usable = value->loops ? num_free : free_before;
    step->out = value->slot = is_output(value) ? first_output + value->position
                              : usable > 0     ? free_slots[usable - 1]
                                               : first_temporary + program->num_temporaries++;
    if (is_output(value))
      program->dtypes[value->slot] = value->dtype;
    else if (usable > 0)
      free_slots[usable - 1] = free_slots[--num_free];
    steps++;
  }
}

Program *program_finish(ProgramBuilder *builder) {
  Scope *s = builder->scope;
  Program counts = {
      .element_bytes = sizeof(float), .num_inputs = builder->num_inputs, .num_outputs = (int)builder->outputs.count};
  if (!s->failed && builder->values.count > 0) pair_steps(builder);
  if (!s->failed) mark_live_values(builder, &counts);
  int32_t *free_slots = SCRATCH(s, int32_t, counts.num_steps);
  Program *program = allocate(s, &counts);
  if (program) emit_steps(builder, program, free_slots);
  VECTOR_FREE(&builder->values);
  VECTOR_FREE(&builder->outputs);
  return program;
}
