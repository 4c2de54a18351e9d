#include "compile/layer_op.h"

#include "tensor/packed.h"

static const void *operand(const Call *c, LayerRole role) {
  int position = ((const LayerAttrs *)c->attrs)->position[role];
  return position ? data_of(c->in[position]) : NULL;
}

static void layer_kernel(const Call *c) {
  const LayerAttrs *a = c->attrs;
  Layer layer = a->layer;
  layer.input = data_of(c->in[0]);
  layer.output = data_of(c->out[0]);
  layer.finish.addend = operand(c, LAYER_ADDEND);
  if (a->position[LAYER_WEIGHT]) {
    WeightLayout layout = weight_layout(&layer);
    Packing packing = {
        {layout.groups, layout.filters, layout.channels, layout.taps}, packed_weight_bytes(&layout), pack_weight};
    layer.packed_weight = packed_copy(c->in[a->position[LAYER_WEIGHT]], &packing, &layout, a->weight_is_input);
  }
  run_layer(c->scope, layer,
            &(ChannelParameters){operand(c, LAYER_BIAS), operand(c, LAYER_GAMMA), operand(c, LAYER_BETA),
                                 operand(c, LAYER_MEAN), operand(c, LAYER_VARIANCE), operand(c, LAYER_SLOPES), a->eps,
                                 a->slope});
}

/* It names no fields, so any two layers' attributes compare equal: merge_repeats() must run before layers are made. */
static const AttrTable layer_attrs = {.bytes = sizeof(LayerAttrs)};

const Op op_layer = {"_layer",
                     .attrs = &layer_attrs,
                     .inputs = "data",
                     .arity.variadic = true,
                     .kernel = layer_kernel,
                     .doc = "A layer for prediction, with the channels last."};

/* Each image of the input is a matrix, whose columns start at `axis`. */
static void transpose_images(const Call *c, int axis) {
  const Shape *shape = shape_of(c->in[0]);
  int64_t rows = shape_product(shape, 1, axis), columns = shape_product(shape, axis, shape->ndim);
  StridedWalk walk = {3, {shape->dim[0], columns, rows}, {rows * columns, rows, 1}, {rows * columns, 1, columns}};
  copy_strided(walk, data_of(c->out[0]), data_of(c->in[0]), dtype_of(c->in[0]));
}

static void channels_last_kernel(const Call *c) { transpose_images(c, 2); }
static void channels_first_kernel(const Call *c) { transpose_images(c, 3); }

const Op op_channels_last = {"_channels_last", .inputs = "data", .kernel = channels_last_kernel,
                             .dtypes.kernel = ANY_DTYPE, .doc = "Moves the channels of images to the last axis."};
const Op op_channels_first = {"_channels_first", .inputs = "data", .kernel = channels_first_kernel,
                              .dtypes.kernel = ANY_DTYPE, .doc = "Moves the channels of images back to axis 1."};

void give_operand(const Plan *plan, LayerDraft *draft, LayerRole role, ValueId operand) {
  if (role == LAYER_WEIGHT) {
    int base = value_at(plan, root_of(plan, operand))->base;
    draft->attrs.weight_is_input = base >= input_port(0) && base < input_port(plan->num_in);
  }
  draft->attrs.position[role] = draft->num_in;
  draft->in[draft->num_in++] = operand;
}

void emit_layer(Scope *s, Plan *plan, const Instruction *like, const LayerDraft *draft, ValueId out) {
  emit_like(s, plan, like, &op_layer, &draft->attrs, draft->in, draft->num_in, out);
}

bool has_operator(const Plan *plan, const Op *op) {
  for (size_t n = 0; n < plan->instructions.count; n++)
    if (plan->instructions.items[n].op == op) return true;
  return false;
}

bool only_predicts(const Plan *plan) {
  for (size_t n = 0; n < plan->instructions.count; n++) {
    const Instruction *i = &plan->instructions.items[n];
    if (i->phase != FORWARD || i->training || (i->op && i->op->effects.mutates)) return false;
  }
  return true;
}

bool has_real_operands(const Plan *plan, const Instruction *i) {
  DType dtype = value_at(plan, outputs_of(plan, i)[0])->dtype;
  for (int k = 0; k <= i->num_in; k++) {
    const Value *value = value_at(plan, inputs_of(plan, i)[k]);
    if (value->dtype != dtype || value->size == 0) return false;
  }
  return dtype_is_real(dtype);
}

bool applies(const Instruction *i, const char *name) { return i->op && strcmp(i->op->name, name) == 0; }
void *attribute_of(const Instruction *i, const char *name) {
  return attr_field(find_attr(i->op->attrs, name), i->attrs);
}
