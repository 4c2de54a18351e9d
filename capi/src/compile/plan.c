#include "compile/plan.h"

#include "kernels/convert.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"

static void deliver_kernel(const Call *c) { copy_values(c->out[0], c->in[0]); }

const Op op_deliver = {"_deliver", .inputs = "data", .kernel = deliver_kernel, .dtypes.kernel = ANY_DTYPE,
                       .doc = "Copies a result to where the caller wants it."};

/* A program's constants are doubles, which would round such a scalar. */
static bool has_large_integer(const Instruction *i) {
  for (int k = 0; i->op->attrs && k < i->op->attrs->count; k++)
    if (attr_exact(&i->op->attrs->attrs[k], i->attrs)) return true;
  return false;
}

bool is_fusable(const Plan *plan, const Instruction *i) {
  return i->op && (i->op->element || is_copy(i->op)) && value_at(plan, outputs_of(plan, i)[0])->size > 0 &&
         !has_large_integer(i);
}

SinkMode sum_sink(const Plan *plan, const Instruction *i) {
  enum { LEAST_SIDE = 64, LEAST_BYTES = 256 << 10 }; /* a smaller array is summed as quickly from a cache */
  if (i->op != &op_sum_to || i->accumulates) return SINK_STORE;
  const Value *in = value_at(plan, inputs_of(plan, i)[0]), *out = value_at(plan, outputs_of(plan, i)[0]);
  if (!dtype_is_real(out->dtype) || in->size <= 1) return SINK_STORE;
  if (out->size == 1) return SINK_SUM;
  if (value_bytes(in) < LEAST_BYTES || in->size / out->size < LEAST_SIDE) return SINK_STORE;
  bool seen_summed = false, seen_kept = false, keeps_leading = true, keeps_trailing = true;
  for (int axis = 0; axis < in->shape.ndim; axis++) {
    if (in->shape.dim[axis] == 1) continue;
    int own = axis - (in->shape.ndim - out->shape.ndim);
    bool is_summed = own < 0 || out->shape.dim[own] == 1;
    keeps_leading &= is_summed || !seen_summed;
    keeps_trailing &= !is_summed || !seen_kept;
    *(is_summed ? &seen_summed : &seen_kept) = true;
  }
  return keeps_leading ? SINK_ROW_SUMS : keeps_trailing && out->size >= LEAST_SIDE ? SINK_COLUMN_SUMS : SINK_STORE;
}

bool is_known_scalar(const Plan *plan, ValueId id, double *number) {
  const Value *value = value_at(plan, id);
  const Tensor *constant = value_at(plan, value->root)->constant;
  if (!constant || value->size != 1 || !dtype_is_real(value->dtype)) return false;
  *number = read_element(constant->data, value->dtype, value->offset);
  return true;
}

static void plan_destroy(void *self) {
  Plan *plan = self;
  for (size_t i = 0; i < plan->retained.count; i++) object_release(plan->retained.items[i]);
  VECTOR_FREE(&plan->values);
  VECTOR_FREE(&plan->instructions);
  VECTOR_FREE(&plan->taken);
  VECTOR_FREE(&plan->operands);
  VECTOR_FREE(&plan->ports);
  VECTOR_FREE(&plan->retained);
  VECTOR_FREE(&plan->wanted);
  VECTOR_FREE(&plan->read_in_backward);
  mem_free(plan, sizeof *plan);
}

static const ObjectType plan_type = {"a plan", plan_destroy};

Plan *new_plan(Scope *s, int num_in, int num_out) {
  Plan *plan = scope_new_object(s, &plan_type, sizeof(Plan));
  if (!plan) return NULL;
  plan->num_in = num_in;
  plan->num_out = num_out;
  add_root(s, plan, SCALAR_SHAPE, FLOAT32);
  for (int base = 0; base < base_count(plan) && !s->failed; base++)
    if (VECTOR_PUSH(s, &plan->ports, NO_VALUE)) (void)VECTOR_PUSH(s, &plan->read_in_backward, false);
  return s->failed ? NULL : plan;
}

void plan_retain(Scope *s, Plan *plan, const void *object) {
  if (!s->failed) (void)VECTOR_PUSH(s, &plan->retained, object_retain((void *)object));
}

static bool has_room(Scope *s, size_t count, size_t extra) {
  return REQUIRE(s, count + extra < INT32_MAX / 2, "the graph is too large to compile");
}

ValueId add_root(Scope *s, Plan *plan, Shape shape, DType dtype) {
  ValueId id = (ValueId)plan->values.count;
  Value value = {NO_BASE, dtype, .size = shape_size(&shape), .shape = shape, .root = id, .producer = NO_PRODUCER};
  return has_room(s, plan->values.count, 1) && VECTOR_PUSH(s, &plan->values, value) ? id : 0;
}

static void refresh(Plan *plan, ValueId id) {
  Value *value = value_at(plan, id);
  for (const Value *root; (root = value_at(plan, value->root))->root != value->root;) {
    value->offset += root->offset;
    value->root = root->root;
  }
}

void redirect_value(Plan *plan, ValueId id, ValueId source, int64_t offset) {
  refresh(plan, source);
  value_at(plan, id)->root = root_of(plan, source);
  value_at(plan, id)->offset = value_at(plan, source)->offset + offset;
}

ValueId add_view(Scope *s, Plan *plan, ValueId source, Shape shape, int64_t offset) {
  ValueId id = add_root(s, plan, shape, value_at(plan, source)->dtype);
  if (!s->failed) redirect_value(plan, id, source, offset);
  return id;
}

void refresh_inputs(Plan *plan, const Instruction *i) {
  for (int k = 0; k < i->num_in; k++) refresh(plan, inputs_of(plan, i)[k]);
}

void refresh_views(Plan *plan) {
  for (size_t id = 0; id < plan->values.count; id++) refresh(plan, (ValueId)id);
}

Instructions take_instructions(Scope *s, Plan *plan) {
  Instructions taken = plan->instructions;
  plan->taken.count = 0;
  if (s->failed || !VECTOR_RESERVE(s, &plan->taken, taken.count)) return (Instructions){0};
  plan->instructions = plan->taken;
  plan->taken = taken;
  for (const Instruction *i = taken.items; i < taken.items + taken.count; i++)
    for (int k = 0; k < i->num_out; k++) value_at(plan, outputs_of(plan, i)[k])->producer = NO_PRODUCER;
  return taken;
}

void emit(Scope *s, Plan *plan, const Instruction *i) {
  int32_t position = (int32_t)plan->instructions.count;
  if (!has_room(s, plan->instructions.count, 1) || !VECTOR_PUSH(s, &plan->instructions, *i)) return;
  for (int k = 0; k < i->num_out; k++) value_at(plan, outputs_of(plan, i)[k])->producer = position;
}

void set_operands(Scope *s, Plan *plan, Instruction *i, const ValueId *in, const ValueId *out) {
  size_t mark = scope_mark(s), count = (size_t)i->num_in + (size_t)i->num_out;
  ValueId *staged = SCRATCH(s, ValueId, count);
  for (int k = 0; staged && k < i->num_in; k++) staged[k] = in[k];
  for (int k = 0; staged && k < i->num_out; k++) staged[i->num_in + k] = out[k];
  if (has_room(s, plan->operands.count, count) && VECTOR_RESERVE(s, &plan->operands, count)) {
    i->first_operand = (int32_t)plan->operands.count;
    for (size_t k = 0; k < count; k++) plan->operands.items[plan->operands.count++] = staged[k];
  }
  scope_unwind(s, mark);
}

void emit_like(Scope *s, Plan *plan, const Instruction *like, const Op *op, const void *attrs, const ValueId *in,
               int num_in, ValueId out) {
  Instruction i = {op, attrs, .num_in = num_in, .num_out = 1, .phase = like->phase, .training = like->training};
  if (op->attrs) {
    void *copy = scope_alloc(s, attrs_copy_bytes(op->attrs, attrs), 1);
    i.attrs = copy ? attrs_copy(op->attrs, copy, attrs) : NULL;
  }
  set_operands(s, plan, &i, in, &out);
  emit(s, plan, &i);
}

int32_t *count_readers(Scope *s, const Plan *plan) {
  int32_t *readers = ZEROED_SCRATCH(s, int32_t, plan->values.count);
  for (size_t n = 0; readers && n < plan->instructions.count; n++) {
    const Instruction *i = &plan->instructions.items[n];
    for (int k = 0; k < i->num_in; k++) readers[root_of(plan, inputs_of(plan, i)[k])]++;
  }
  return readers;
}
