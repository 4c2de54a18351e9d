/* Arrays such as (n, n, 3), of differences between points, are slow: every broadcast and sum works on runs of three.
 * If such arrays are made only by elementwise operators from smaller ones, and are only summed, each becomes one plane
 * for each position of its last axis. A sum over that axis is then elementwise too, and all of it fuses. */
#include "compile/passes.h"
#include "fuse/program.h"
#include "ops/array/joining.h"
#include "ops/elementwise/operators.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/window.h"

enum { LONGEST_AXIS = 4, LEAST_SIZE = 1 << 12, LEAST_ROW = 16 };

/* Per value. The arrays that elementwise operators join form a family, which is split as a whole or not at all. */
typedef struct {
  ValueId family;    /* the next link towards the family's head, which links to itself; or NO_VALUE */
  bool is_spoiled;   /* on the head: something needs a member whole */
  bool awaits_stack; /* a sum whose planes are joined only when it is read, which lets other sums share their pass */
  ValueId planes[LONGEST_AXIS];
} Note;

typedef struct {
  Scope *scope;
  Plan *plan;
  Note *notes;
  ValueId num_notes; /* the values that this pass adds have none */
} Splitter;

static int64_t last_size(const Shape *shape) { return shape->ndim > 0 ? shape->dim[shape->ndim - 1] : 1; }

static Shape without_last_axis(Shape shape) {
  shape.ndim = MAX(shape.ndim - 1, 0);
  return shape;
}

static bool has_short_axis(const Value *value) {
  const Shape *shape = &value->shape;
  return value->size >= LEAST_SIZE && shape->ndim > 1 && last_size(shape) > 1 && last_size(shape) <= LONGEST_AXIS &&
         shape->dim[shape->ndim - 2] >= LEAST_ROW && dtype_is_real(value->dtype);
}

static Note *family_of(Note *notes, ValueId id) {
  if (notes[id].family == NO_VALUE) return NULL;
  while (notes[id].family != id) id = notes[id].family = notes[notes[id].family].family;
  return &notes[id];
}

/* Returns whether there is any family. */
static bool find_families(const Plan *plan, Note *notes) {
  bool any = false;
  for (size_t n = 0; n < plan->instructions.count; n++) {
    const Instruction *i = &plan->instructions.items[n];
    ValueId out = is_fusable(plan, i) ? outputs_of(plan, i)[0] : NO_VALUE;
    bool is_member = out != NO_VALUE && has_short_axis(value_at(plan, out));
    if (is_member) notes[out].family = out;
    any |= is_member;
    for (int k = 0; k < i->num_in; k++) {
      const Value *operand = value_at(plan, inputs_of(plan, i)[k]);
      Note *family = family_of(notes, operand->root);
      bool is_as_made = family && shape_equal(&operand->shape, &value_at(plan, operand->root)->shape);
      bool is_full = is_member && operand->size == value_at(plan, out)->size;
      if (is_full && is_as_made && shape_equal(&operand->shape, &value_at(plan, out)->shape)) {
        notes[out].is_spoiled |= family->is_spoiled;
        family->family = out;
        continue;
      }
      if (is_full) notes[out].is_spoiled = true;
      if (family && !(is_as_made && i->op == &op_sum_to)) family->is_spoiled = true;
    }
  }
  return any;
}

static bool is_split(const Splitter *p, ValueId id) {
  ValueId root = root_of(p->plan, id);
  const Note *family = root < p->num_notes ? family_of(p->notes, root) : NULL;
  return family && !family->is_spoiled;
}

static ValueId emit_plane(const Splitter *p, const Instruction *like, const Op *op, const void *attrs,
                          const ValueId *in, int num_in, Shape shape, DType dtype) {
  ValueId out = add_root(p->scope, p->plan, shape, dtype);
  emit_like(p->scope, p->plan, like, op, attrs, in, num_in, out);
  return out;
}

/* Plane `k` of an operand. Those of an array outside the family are copied out. */
static ValueId plane_of(const Splitter *p, const Instruction *reader, ValueId id, int k) {
  Value value = *value_at(p->plan, id);
  if (is_split(p, id)) return p->notes[value.root].planes[k];
  Shape shape = without_last_axis(value.shape);
  if (last_size(&value.shape) == 1) return add_view(p->scope, p->plan, id, shape, 0);
  Window window = whole_window(&value.shape);
  narrow_window(&window, value.shape.ndim - 1, k, 1, 1);
  return add_view(p->scope, p->plan, emit_plane(p, reader, &op_window.op, &window, &id, 1, window.extent, value.dtype),
                  shape, 0);
}

static void split_elementwise(const Splitter *p, const Instruction *i) {
  ValueId out = outputs_of(p->plan, i)[0], in[MAX_ARITY];
  Value value = *value_at(p->plan, out);
  for (int k = 0; k < last_size(&value.shape); k++) {
    for (int j = 0; j < i->num_in; j++) in[j] = plane_of(p, i, inputs_of(p->plan, i)[j], k);
    p->notes[out].planes[k] =
        emit_plane(p, i, i->op, i->attrs, in, i->num_in, without_last_axis(value.shape), value.dtype);
  }
}

static ValueId summed_to(const Splitter *p, const Instruction *like, ValueId id, Shape shape) {
  if (shape_size(&shape) == value_at(p->plan, id)->size) return add_view(p->scope, p->plan, id, shape, 0);
  return emit_plane(p, like, &op_sum_to, &(ShapeAttrs){shape}, &id, 1, shape, value_at(p->plan, id)->dtype);
}

static void split_sum(const Splitter *p, const Instruction *i) {
  ValueId in = root_of(p->plan, inputs_of(p->plan, i)[0]), out = outputs_of(p->plan, i)[0];
  Value whole = *value_at(p->plan, in);
  Shape target = value_at(p->plan, out)->shape;
  const ValueId *planes = p->notes[in].planes;
  if ((p->notes[out].awaits_stack = last_size(&target) > 1)) {
    for (int k = 0; k < last_size(&target); k++)
      p->notes[out].planes[k] = summed_to(p, i, planes[k], without_last_axis(target));
    return;
  }
  ValueId total = planes[0];
  for (int k = 1; k < last_size(&whole.shape); k++)
    total =
        emit_plane(p, i, &op_add, NULL, (ValueId[]){total, planes[k]}, 2, without_last_axis(whole.shape), whole.dtype);
  total = summed_to(p, i, total, without_last_axis(target));
  if (!p->scope->failed) redirect_value(p->plan, out, total, 0);
}

static void stack_inputs(const Splitter *p, const Instruction *reader) {
  for (int k = 0; k < reader->num_in; k++) {
    ValueId sum = root_of(p->plan, inputs_of(p->plan, reader)[k]);
    if (sum >= p->num_notes || !p->notes[sum].awaits_stack) continue;
    int count = (int)last_size(&value_at(p->plan, sum)->shape);
    p->notes[sum].awaits_stack = false;
    emit_like(p->scope, p->plan, reader, &op_stack, &(JoinAttrs){count, -1}, p->notes[sum].planes, count, sum);
  }
}

void split_short_axis(Scope *s, Plan *plan) {
  Splitter p = {s, plan, ZEROED_SCRATCH(s, Note, plan->values.count), (ValueId)plan->values.count};
  for (size_t id = 0; p.notes && id < plan->values.count; id++) p.notes[id].family = NO_VALUE;
  if (!p.notes || !find_families(plan, p.notes)) return;
  Instructions old = take_instructions(s, plan);
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    stack_inputs(&p, i);
    if (i->op == &op_sum_to && is_split(&p, inputs_of(plan, i)[0]))
      split_sum(&p, i);
    else if (i->num_out == 1 && is_split(&p, outputs_of(plan, i)[0]))
      split_elementwise(&p, i);
    else
      emit(s, plan, i);
  }
  refresh_views(plan);
}
