/* Large values that only elementwise operators read in backward fall into families, joined by the elementwise
 * operators that made them. A family is stored or recomputed as a whole, whichever costs less. */
#include "compile/passes.h"
#include "fuse/elementwise.h"

enum { MIN_BYTES = 1 << 20 };           /* smaller values come back from a cache */
static const float STORING_COST = 0.6F; /* of writing an element and reading it back, like ElementLoops.cost */

typedef struct {
  bool is_needed;      /* backward reads it */
  bool is_kept;        /* backward will have it whatever is decided here */
  ValueId family;      /* the next link towards the family's head, which links to itself; or NO_VALUE */
  float gain;          /* on the head: what recomputing the family saves */
  int32_t first, next; /* the family's producers, in order, as a list that starts at the head */
  ValueId copy;        /* what backward reads instead, once that is emitted */
} Note;

static ValueId family_of(Note *notes, ValueId id) {
  while (notes[id].family != id) id = notes[id].family = notes[notes[id].family].family;
  return id;
}

static void note_readers(const Plan *plan, Note *notes) {
  for (size_t id = 0; id < plan->values.count; id++)
    notes[id] =
        (Note){.is_kept = !producer_of(plan, (ValueId)id), .family = NO_VALUE, .first = NO_PRODUCER, .copy = NO_VALUE};
  for (size_t n = 0; n < plan->instructions.count; n++) {
    const Instruction *i = &plan->instructions.items[n];
    for (int k = 0; k < i->num_in; k++) {
      Note *note = &notes[root_of(plan, inputs_of(plan, i)[k])];
      note->is_needed |= i->phase == BACKWARD;
      note->is_kept |= i->phase == BACKWARD ? !is_fusable(plan, i) : i->op == &op_deliver;
    }
  }
}

static bool can_recompute(const Plan *plan, const Note *notes, ValueId root) {
  const Instruction *producer = producer_of(plan, root);
  return !notes[root].is_kept && producer->phase == FORWARD && is_fusable(plan, producer) &&
         value_bytes(value_at(plan, root)) >= MIN_BYTES;
}

static void note_operand(const Plan *plan, Note *notes, ValueId family, ValueId root) {
  Note *note = &notes[root];
  if (!can_recompute(plan, notes, root)) {
    if (!note->is_kept && !note->is_needed && value_bytes(value_at(plan, root)) >= MIN_BYTES)
      notes[family].gain -= STORING_COST;
    note->is_kept = true;
    return;
  }
  ValueId other = note->family == NO_VALUE ? root : family_of(notes, root);
  if (other == family) return;
  notes[family].gain += notes[other].gain;
  notes[other].family = family;
}

static void find_families(const Plan *plan, Note *notes) {
  for (size_t n = plan->instructions.count; n-- > 0;) {
    const Instruction *i = &plan->instructions.items[n];
    if (!is_fusable(plan, i)) continue;
    ValueId out = outputs_of(plan, i)[0];
    if (notes[out].family == NO_VALUE && notes[out].is_needed && can_recompute(plan, notes, out))
      notes[out].family = out;
    if (notes[out].family == NO_VALUE) continue;
    ValueId family = family_of(notes, out);
    float cost = i->op->element ? i->op->element->loops->cost : COST_ARITHMETIC;
    notes[family].gain += (notes[out].is_needed ? STORING_COST : 0) - cost;
    for (int k = 0; k < i->num_in; k++) note_operand(plan, notes, family, root_of(plan, inputs_of(plan, i)[k]));
  }
  for (size_t n = plan->instructions.count; n-- > 0;) {
    const Instruction *i = &plan->instructions.items[n];
    ValueId out = i->num_out == 1 ? outputs_of(plan, i)[0] : NO_VALUE;
    if (out == NO_VALUE || notes[out].family == NO_VALUE) continue;
    Note *family = &notes[family_of(notes, out)];
    notes[out].next = family->first;
    family->first = (int32_t)n;
  }
}

static ValueId copy_or_self(Scope *s, Plan *plan, const Note *notes, ValueId id) {
  const Value *value = value_at(plan, id);
  ValueId copy = notes[value->root].copy;
  return copy == NO_VALUE ? id : add_view(s, plan, copy, value->shape, value->offset);
}

static void emit_family(Scope *s, Plan *plan, Note *notes, const Instruction *old, Note *family) {
  for (int32_t n = family->first; n != NO_PRODUCER && !s->failed;) {
    Instruction again = old[n];
    ValueId in[MAX_ARITY], out = outputs_of(plan, &again)[0];
    for (int k = 0; k < again.num_in; k++) in[k] = copy_or_self(s, plan, notes, inputs_of(plan, &again)[k]);
    notes[out].copy = add_root(s, plan, value_at(plan, out)->shape, value_at(plan, out)->dtype);
    again.phase = BACKWARD;
    set_operands(s, plan, &again, in, &notes[out].copy);
    emit(s, plan, &again);
    n = notes[out].next;
  }
  family->first = NO_PRODUCER;
}

void recompute(Scope *s, Plan *plan) {
  Note *notes = SCRATCH(s, Note, plan->values.count);
  if (!notes) return;
  note_readers(plan, notes);
  find_families(plan, notes);
  Instructions old = take_instructions(s, plan);
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    for (int k = 0; i->phase == BACKWARD && k < i->num_in && !s->failed; k++) {
      ValueId operand = inputs_of(plan, i)[k], root = root_of(plan, operand);
      Note *family = notes[root].family == NO_VALUE ? NULL : &notes[family_of(notes, root)];
      if (!family || family->gain <= 0) continue;
      emit_family(s, plan, notes, old.items, family);
      inputs_of(plan, i)[k] = copy_or_self(s, plan, notes, operand);
    }
    emit(s, plan, i);
  }
}
