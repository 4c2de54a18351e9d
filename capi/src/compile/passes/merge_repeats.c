#include "base/index_map.h"
#include "compile/passes.h"

/* Attributes are not hashed, so instructions that differ only there share a list, of which the latest are tried. */
enum { CANDIDATES_TRIED = 8 };

/* Equal numbers count as one value, wherever they come from. */
typedef struct {
  int64_t root, position;
} Identity;

static Identity identity_of(const Plan *plan, ValueId id) {
  const Value *value = value_at(plan, id);
  Identity identity = {value->root, value->offset};
  double number;
  if (is_known_scalar(plan, id, &number)) {
    identity.root = NO_VALUE;
    memcpy(&identity.position, &number, sizeof number);
  }
  return identity;
}

static bool same_value(const Plan *plan, ValueId a, ValueId b) {
  Identity x = identity_of(plan, a), y = identity_of(plan, b);
  return x.root == y.root && x.position == y.position && value_at(plan, a)->dtype == value_at(plan, b)->dtype &&
         shape_equal(&value_at(plan, a)->shape, &value_at(plan, b)->shape);
}

static bool same_work(const Plan *plan, const Instruction *a, const Instruction *b) {
  if (a->op != b->op || a->num_in != b->num_in || a->num_out != b->num_out ||
      (a->training != b->training && !a->op->element) || !attrs_equal(a->op->attrs, a->attrs, b->attrs))
    return false;
  for (int k = 0; k < a->num_in; k++)
    if (!same_value(plan, inputs_of(plan, a)[k], inputs_of(plan, b)[k])) return false;
  return true;
}

static const void *key_of(const Plan *plan, const Instruction *i) {
  uint64_t hash = (uintptr_t)i->op;
  for (int k = 0; k < i->num_in; k++) {
    Identity identity = identity_of(plan, inputs_of(plan, i)[k]);
    hash = mix_bits(mix_bits(hash + (uint64_t)identity.root) + (uint64_t)identity.position);
  }
  return (const void *)(uintptr_t)(hash | 1);  // NOLINT(performance-no-int-to-ptr): a key, never read through
}

/* `earlier` links each emitted instruction to the one before it with the same key. */
static const Instruction *find_twin(const Plan *plan, const Instruction *i, int64_t latest, const int64_t *earlier) {
  for (int tried = 0; latest != NOT_FOUND && tried < CANDIDATES_TRIED; tried++, latest = earlier[latest])
    if (same_work(plan, i, &plan->instructions.items[latest])) return &plan->instructions.items[latest];
  return NULL;
}

void merge_repeats(Scope *s, Plan *plan) {
  Instructions old = take_instructions(s, plan);
  int64_t *earlier = SCRATCH(s, int64_t, old.count);
  PointerMap latest_with_key = {0};
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    refresh_inputs(plan, i);
    const void *key = key_of(plan, i);
    int64_t latest = pointer_map_get(&latest_with_key, key), position = (int64_t)plan->instructions.count;
    const Instruction *twin = has_effect(i) || i->op->effects.random ? NULL : find_twin(plan, i, latest, earlier);
    for (int k = 0; twin && k < i->num_out; k++)
      redirect_value(plan, outputs_of(plan, i)[k], outputs_of(plan, twin)[k], 0);
    if (twin) continue;
    earlier[position] = latest;
    pointer_map_put(s, &latest_with_key, key, position);
    emit(s, plan, i);
  }
  pointer_map_free(&latest_with_key);
  refresh_views(plan);
}
