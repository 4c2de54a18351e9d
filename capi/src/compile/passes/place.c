/* Values that are computed over one another share a buffer, named after the first of them. A buffer is a port if it
 * ends up there, is saved if backward reads what forward wrote, and is otherwise scratch for as long as it is read. */
#include "compile/arena.h"
#include "compile/direct.h"
#include "compile/passes.h"

enum { UNREAD = -1, MAX_OPERANDS_COMPARED = 32 };

typedef struct {
  ValueId buffer;
  /* Instruction n runs at time 2n. A value that must outlast it, though nothing reads it later, lives until 2n + 1. */
  int32_t lives_until;
  bool is_saved;
} Lifetime;

static int32_t time_of(const Plan *plan, const Instruction *i) { return 2 * (int32_t)(i - plan->instructions.items); }

static bool is_sum_so_far(const Instruction *i, int k) { return i->accumulates && k == i->num_in - 1; }

static void find_lifetimes(const Plan *plan, Lifetime *lives) {
  for (size_t id = 0; id < plan->values.count; id++) lives[id] = (Lifetime){(ValueId)id, UNREAD, false};
  for (size_t n = 0; n < plan->instructions.count; n++) {
    const Instruction *i = &plan->instructions.items[n];
    for (int k = 0; k < i->num_in; k++) {
      ValueId root = root_of(plan, inputs_of(plan, i)[k]);
      const Instruction *producer = producer_of(plan, root);
      int32_t until = i->has_epilogue && !is_sum_so_far(i, k) ? time_of(plan, i + 1) + 1 : time_of(plan, i);
      lives[root].lives_until = MAX(lives[root].lives_until, until);
      lives[root].is_saved |= producer && producer->phase != i->phase;
    }
    for (int k = 0; k < i->num_out; k++) lives[outputs_of(plan, i)[k]].lives_until = time_of(plan, i);
  }
}

/* Whether the value has a buffer to itself that this phase wrote. */
static bool is_movable(const Plan *plan, const Lifetime *lives, const Instruction *i, ValueId id) {
  const Instruction *producer = producer_of(plan, id);
  return producer && producer->phase == i->phase && is_whole(plan, id) &&
         value_at(plan, lives[root_of(plan, id)].buffer)->base == NO_BASE;
}

static bool can_overwrite(const Plan *plan, const Lifetime *lives, const Instruction *i, int in, int out) {
  ValueId operand = inputs_of(plan, i)[in], root = root_of(plan, operand), result = outputs_of(plan, i)[out];
  bool is_allowed = i->program ? program_can_overwrite(i->program, in, out) &&
                                     value_at(plan, result)->size == value_at(plan, i->domain)->size
                    : i->accumulates ? is_sum_so_far(i, in)
                                     : i->op->shortcuts.in_place && i->num_out == 1;
  if (!is_allowed || lives[root].lives_until != time_of(plan, i) || !is_movable(plan, lives, i, operand) ||
      value_at(plan, operand)->size != value_at(plan, result)->size ||
      value_at(plan, operand)->dtype != value_at(plan, result)->dtype)
    return false;
  /* A layer that joins its channels to others does not add to those, so it may also read them. */
  if (i->accumulates && !i->op->shortcuts.accumulates) return true;
  for (int k = 0; k < i->num_in; k++)
    if (k != in && root_of(plan, inputs_of(plan, i)[k]) == root) return false;
  return true;
}

/* The input's lifetime passes to the buffer's new value, so no second output can claim it. */
static void compute_in_place(const Plan *plan, Lifetime *lives, const Instruction *i) {
  if (i->num_in + i->num_out > MAX_OPERANDS_COMPARED) return;
  for (int out = 0; out < i->num_out; out++)
    for (int in = 0; in < i->num_in; in++) {
      if (!can_overwrite(plan, lives, i, in, out)) continue;
      Lifetime *old = &lives[root_of(plan, inputs_of(plan, i)[in])];
      lives[outputs_of(plan, i)[out]].buffer = old->buffer;
      old->lives_until = UNREAD;
      break;
    }
}

static void share_buffers(Plan *plan, Lifetime *lives) {
  for (size_t n = 0; n < plan->instructions.count; n++) {
    const Instruction *i = &plan->instructions.items[n];
    if (i->op != &op_deliver)
      compute_in_place(plan, lives, i);
    else if (is_movable(plan, lives, i, inputs_of(plan, i)[0]))
      value_at(plan, lives[root_of(plan, inputs_of(plan, i)[0])].buffer)->base =
          value_at(plan, outputs_of(plan, i)[0])->base;
  }
  for (size_t id = 0; id < plan->values.count; id++) {
    Lifetime *buffer = &lives[lives[id].buffer];
    buffer->lives_until = MAX(buffer->lives_until, lives[id].lives_until);
    buffer->is_saved |= lives[id].is_saved;
  }
}

static void release_if_done(const Plan *plan, Lifetime *lives, const Instruction *i, ValueId id, Arena *scratch) {
  ValueId buffer = lives[root_of(plan, id)].buffer;
  const Value *value = value_at(plan, buffer);
  int32_t until = lives[buffer].lives_until;
  if (value->base != BASE_SCRATCH || until == UNREAD || until > time_of(plan, i) + 1) return;
  arena_give_back(scratch, value->at, value_bytes(value));
  lives[buffer].lives_until = UNREAD;
}

/* An instruction and its epilogue run together, so they let go of their operands together. */
static void release_operands(const Plan *plan, Lifetime *lives, const Instruction *i, Arena *scratch) {
  if (i->has_epilogue) return;
  for (const Instruction *user = i > plan->instructions.items && i[-1].has_epilogue ? i - 1 : i; user <= i; user++)
    for (int k = 0; k < user->num_in + user->num_out; k++)
      release_if_done(plan, lives, i, inputs_of(plan, user)[k], scratch);
}

static void place_buffers(Scope *s, Plan *plan, Lifetime *lives, bool reuse) {
  Arena *saved = ZEROED_SCRATCH(s, Arena, 1), *scratch = ZEROED_SCRATCH(s, Arena, PHASES);
  if (s->failed) return;
  for (size_t n = 0; n < plan->instructions.count; n++) {
    const Instruction *i = &plan->instructions.items[n];
    for (int k = 0; k < i->num_out; k++) {
      ValueId buffer = lives[outputs_of(plan, i)[k]].buffer;
      Value *value = value_at(plan, buffer);
      if (value->base != NO_BASE) continue;
      value->base = lives[buffer].is_saved ? BASE_SAVED : BASE_SCRATCH;
      value->at = arena_take(lives[buffer].is_saved ? saved : &scratch[i->phase], value_bytes(value));
    }
    if (reuse) release_operands(plan, lives, i, &scratch[i->phase]);
  }
  plan->saved_bytes = saved->bytes;
  for (Phase phase = FORWARD; phase < PHASES; phase++) plan->scratch_bytes[phase] = scratch[phase].bytes;
}

static Val new_kept_block(Scope *s, Plan *plan, size_t bytes) {
  Val block = new_array(s, &SHAPE((int64_t)bytes), UINT8);
  plan_retain(s, plan, block.t);
  return block;
}

static void place_constants(Scope *s, Plan *plan, const Lifetime *lives) {
  Arena *arena = ZEROED_SCRATCH(s, Arena, 1);
  for (size_t id = 0; arena && id < plan->values.count; id++) {
    Value *value = value_at(plan, (ValueId)id);
    if (!value->constant || lives[id].lives_until == UNREAD) continue;
    value->base = BASE_CONSTANTS;
    value->at = arena_take(arena, value_bytes(value));
  }
  plan->constants = new_kept_block(s, plan, arena ? arena->bytes : 0).t;
  for (size_t id = 0; id < plan->values.count && !s->failed; id++) {
    Value *value = value_at(plan, (ValueId)id);
    if (value->base == BASE_CONSTANTS)
      memcpy(plan->constants->data + value->at, value->constant->data, value_bytes(value));
    value->constant = NULL;
  }
}

static void locate_values(Plan *plan, const Lifetime *lives) {
  for (size_t id = 0; id < plan->values.count; id++) {
    Value *value = value_at(plan, (ValueId)id);
    const Value *buffer = value_at(plan, lives[value->root].buffer);
    value->base = buffer->base;
    value->at = buffer->at + (size_t)value->offset * dtype_bytes(value->dtype);
  }
}

static size_t attribute_bytes(const Instruction *i) { return i->op ? attrs_copy_bytes(i->op->attrs, i->attrs) : 0; }

/* Drops deliveries that have nothing to copy, and cuts the plan loose from the trace. */
static void finish_instructions(Scope *s, Plan *plan) {
  Instructions old = take_instructions(s, plan);
  size_t bytes = 0;
  for (size_t n = 0; n < old.count; n++) bytes += attribute_bytes(&old.items[n]);
  char *attributes = data_of(new_kept_block(s, plan, bytes));
  for (Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    if (i->op == &op_deliver &&
        value_at(plan, inputs_of(plan, i)[0])->base == value_at(plan, outputs_of(plan, i)[0])->base)
      continue;
    if (i->op) i->attrs = attrs_copy(i->op->attrs, attributes, i->attrs);
    if (i->op && attrs_graphs(i->op->attrs, i->attrs)) plan_retain(s, plan, attrs_graphs(i->op->attrs, i->attrs));
    attributes += attribute_bytes(i);
    for (int k = 0; i->phase == BACKWARD && k < i->num_in; k++)
      plan->read_in_backward.items[value_at(plan, inputs_of(plan, i)[k])->base] = true;
    plan->most_operands = MAX(plan->most_operands, i->num_in + i->num_out);
    emit(s, plan, i);
    for (int later = (int)i->phase + 1; later <= PHASES; later++) plan->first_instruction[later]++;
  }
}

void place(Scope *s, Plan *plan, bool reuse) {
  Lifetime *lives = SCRATCH(s, Lifetime, plan->values.count);
  if (!lives) return;
  find_lifetimes(plan, lives);
  place_constants(s, plan, lives);
  if (reuse) share_buffers(plan, lives);
  place_buffers(s, plan, lives, reuse);
  locate_values(plan, lives);
  finish_instructions(s, plan);
  make_direct_forms(s, plan);
  VECTOR_FREE(&plan->taken);
  plan->taken = (Instructions){0};
}
