/* A concatenation along the channels becomes a series of layers that each write some channels of one array. Each takes
 * the array so far as the sum that it accumulates into, so placement gives them all the same memory. A concatenation
 * that is the first part of a later one, as in a dense block, is made in the later one's array. */
#include "compile/layer_rewriting.h"
#include "compile/passes.h"

enum { IMAGE_AXES = 4, CHANNEL_AXIS = 3 };

/* Of a root. */
typedef struct {
  int32_t readers, data_readers; /* the latter are layers, which can read pixels that lie further apart */
  int64_t width;                 /* of a concatenation's result: the channels of the array that it is made in */
  ValueId array;                 /* that array once it holds this result, if it is wider; otherwise 0 */
} Use;

static int64_t channels_of(const Plan *plan, ValueId id) { return value_at(plan, id)->shape.dim[CHANNEL_AXIS]; }

static bool is_join(const Plan *plan, const Instruction *i) {
  return applies(i, "Concat") && i->num_in > 1 && value_at(plan, outputs_of(plan, i)[0])->shape.ndim == IMAGE_AXES &&
         *(int64_t *)attribute_of(i, "dim") == CHANNEL_AXIS && has_real_operands(plan, i);
}

static bool is_root_like(const Plan *plan, ValueId id) {
  return shape_equal(&value_at(plan, id)->shape, &value_at(plan, root_of(plan, id))->shape);
}

/* The layer that computes a part, if it could write it anywhere: nothing else reads it, and it has the part's shape. */
static const Instruction *private_layer(const Plan *plan, const Use *uses, ValueId part) {
  const Instruction *i = producer_of(plan, part);
  bool is_private =
      i && i->op == &op_layer && !i->accumulates && uses[root_of(plan, part)].readers == 1 && is_root_like(plan, part);
  return is_private && output_channels(&((const LayerAttrs *)i->attrs)->layer) == channels_of(plan, part) ? i : NULL;
}

/* Readers come after what they read, so going backward finds each array's final width first. */
static void find_widths(const Plan *plan, Use *uses) {
  for (size_t n = plan->instructions.count; n-- > 0;) {
    const Instruction *i = &plan->instructions.items[n];
    for (int k = 0; k < i->num_in; k++) uses[root_of(plan, inputs_of(plan, i)[k])].readers++;
    ValueId first = i->num_in > 0 ? inputs_of(plan, i)[0] : 0;
    Use *source = &uses[root_of(plan, first)];
    if (i->op == &op_layer) {
      const Layer *layer = &((const LayerAttrs *)i->attrs)->layer;
      source->data_readers += !layer->input_is_planar && is_root_like(plan, first) &&
                              value_at(plan, first)->shape.ndim == IMAGE_AXES &&
                              input_channels(layer) == channels_of(plan, first);
    } else if (is_join(plan, i)) {
      Use *result = &uses[outputs_of(plan, i)[0]];
      if (!result->width || result->readers != result->data_readers + 1)
        result->width = channels_of(plan, outputs_of(plan, i)[0]);
      /* The source must have no later reader: that would have to see the array as it was. */
      if (source->readers == 1 && is_root_like(plan, first)) source->width = result->width;
    }
  }
}

static LayerDraft copy_of(const Plan *plan, ValueId part) {
  const int64_t *dim = value_at(plan, part)->shape.dim;
  return draft_layer((Layer){LAYER_COPY, value_at(plan, part)->dtype, dim[0], dim[CHANNEL_AXIS], 1, 1,
                             .y = {dim[1], dim[1], 1, 1, 1, 0}, .x = {dim[2], dim[2], 1, 1, 1, 0}},
                     part);
}

static bool saves_copying(const Plan *plan, const Use *uses, const Instruction *i) {
  ValueId result = outputs_of(plan, i)[0];
  bool saves = uses[root_of(plan, inputs_of(plan, i)[0])].array || uses[result].width > channels_of(plan, result);
  for (int k = 0; k < i->num_in; k++) saves |= private_layer(plan, uses, inputs_of(plan, i)[k]) != NULL;
  return saves;
}

static void join(Scope *s, Plan *plan, Use *uses, const Instruction *i) {
  ValueId result = outputs_of(plan, i)[0], array = uses[root_of(plan, inputs_of(plan, i)[0])].array;
  Shape shape = value_at(plan, result)->shape;
  bool is_wider = uses[result].width > shape.dim[CHANNEL_AXIS];
  shape.dim[CHANNEL_AXIS] = uses[result].width;
  ValueId first_array = array;
  int64_t channel = array ? channels_of(plan, inputs_of(plan, i)[0]) : 0;
  for (int k = array ? 1 : 0; k < i->num_in && !s->failed; k++) {
    ValueId part = inputs_of(plan, i)[k];
    const Instruction *layer = private_layer(plan, uses, part);
    LayerDraft draft = layer ? draft_of(plan, layer) : copy_of(plan, part);
    if (draft.in[0] == first_array) draft.in[0] = array; /* it has the same channels, and the older one can then go */
    draft.attrs.layer.output.stride = uses[result].width;
    draft.attrs.first_channel = channel;
    draft.written_so_far = array;
    array = k + 1 < i->num_in || is_wider ? add_root(s, plan, shape, value_at(plan, result)->dtype) : result;
    emit_layer(s, plan, i, &draft, array);
    channel += channels_of(plan, part);
  }
  if (is_wider) uses[result].array = array;
}

void join_in_place(Scope *s, Plan *plan) {
  Use *uses = has_operator(plan, &op_layer) ? ZEROED_SCRATCH(s, Use, plan->values.count) : NULL;
  if (!uses) return;
  find_widths(plan, uses);
  Instructions old = take_instructions(s, plan);
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    const Use *data = i->op == &op_layer ? &uses[root_of(plan, inputs_of(plan, i)[0])] : NULL;
    if (data && data->array) {
      LayerDraft draft = draft_of(plan, i);
      draft.in[0] = data->array;
      draft.attrs.layer.input.stride = data->width;
      emit_layer(s, plan, i, &draft, outputs_of(plan, i)[0]);
    } else if (is_join(plan, i) && saves_copying(plan, uses, i)) {
      join(s, plan, uses, i);
    } else {
      emit(s, plan, i);
    }
  }
  prune(s, plan);
}
