/* Each instruction that is rewritten computes a twin of its result, with the channels last, and is followed by a
 * conversion back. Its readers take the twin if they can, so pruning leaves conversions only at the edges. */
#include "compile/layer_rewriting.h"
#include "compile/passes.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pool_windows.h"
#include "ops/primitive/reduction.h"

enum {
  IMAGE_AXES = 4,
  MAX_PLANES = 4, /* an input with so few channels, such as a picture, is interleaved by the layer that reads it */
};

typedef struct {
  ValueId value;    /* 0 for none */
  bool is_original; /* an instruction computes it with the channels last, so it is no converted copy */
} Twin;

typedef struct {
  Scope *scope;
  Plan *plan;
  Twin *twins; /* per root that the plan had at the start */
  const int32_t *readers;
} Rewriter;

static Shape with_channels_last(const Shape *shape) {
  return SHAPE(shape->dim[0], shape->dim[2], shape->dim[3], shape->dim[1]);
}

static bool is_same_either_way(const Shape *shape) { return shape->dim[1] == 1 || shape->dim[2] * shape->dim[3] == 1; }

/* With leading axes of 1, as broadcasting adds them: (5, 7) becomes (1, 1, 5, 7). */
static Shape as_image(const Shape *shape) {
  Shape image = SHAPE(1, 1, 1, 1);
  for (int axis = 0; axis < shape->ndim; axis++) image.dim[IMAGE_AXES - shape->ndim + axis] = shape->dim[axis];
  return image;
}

/* NULL for a view that has another shape than its root. */
static Twin *twin_slot(const Rewriter *r, ValueId id) {
  const Value *value = value_at(r->plan, id);
  return shape_equal(&value->shape, &value_at(r->plan, value->root)->shape) ? &r->twins[value->root] : NULL;
}

static bool is_computed_last(const Rewriter *r, ValueId id) {
  const Twin *twin = twin_slot(r, id);
  return twin && twin->is_original;
}

static ValueId twin_of(const Rewriter *r, const Instruction *reader, ValueId id) {
  Twin *slot = twin_slot(r, id);
  if (slot && slot->value) return slot->value;
  Shape image = as_image(&value_at(r->plan, id)->shape), shape = with_channels_last(&image);
  if (is_same_either_way(&image)) return add_view(r->scope, r->plan, id, shape, 0);
  ValueId source = add_view(r->scope, r->plan, id, image, 0);
  ValueId twin = add_root(r->scope, r->plan, shape, value_at(r->plan, id)->dtype);
  emit_like(r->scope, r->plan, reader, &op_channels_last, NULL, &source, 1, twin);
  if (slot) slot->value = twin;
  return twin;
}

/* Emits `op` in place of the instruction, to compute the twin of its first result. */
static void replace(const Rewriter *r, const Instruction *i, const Op *op, const void *attrs, const ValueId *in,
                    int num_in) {
  ValueId out = outputs_of(r->plan, i)[0];
  Shape shape = value_at(r->plan, out)->shape;
  ValueId twin = add_root(r->scope, r->plan, with_channels_last(&shape), value_at(r->plan, out)->dtype);
  emit_like(r->scope, r->plan, i, op, attrs, in, num_in, twin);
  r->twins[out] = (Twin){twin, .is_original = true};
  emit_like(r->scope, r->plan, i, &op_channels_first, NULL, &twin, 1, out);
}

static ValueId input(const Rewriter *r, const Instruction *i, int k) { return inputs_of(r->plan, i)[k]; }
static Shape input_shape(const Rewriter *r, const Instruction *i) { return value_at(r->plan, input(r, i, 0))->shape; }
static Shape output_shape(const Rewriter *r, const Instruction *i) {
  return value_at(r->plan, outputs_of(r->plan, i)[0])->shape;
}

/* A layer in which each channel is a group, and each window is one pixel. */
static Layer plain_layer(const Rewriter *r, const Instruction *i, LayerMethod method) {
  Shape in = input_shape(r, i), out = output_shape(r, i);
  return (Layer){method,
                 value_at(r->plan, input(r, i, 0))->dtype,
                 in.dim[0],
                 in.dim[1],
                 .channels = 1,
                 .filters = 1,
                 .y = {in.dim[2], out.dim[2], 1, 1, 1, 0},
                 .x = {in.dim[3], out.dim[3], 1, 1, 1, 0}};
}

/* The instruction's inputs after its data take the roles from `first_role` on. */
static void replace_with_layer(const Rewriter *r, const Instruction *i, Layer layer, LayerRole first_role, double eps) {
  LayerDraft draft = draft_layer(layer, layer.input_is_planar ? input(r, i, 0) : twin_of(r, i, input(r, i, 0)));
  draft.attrs.eps = eps;
  for (int k = 1; k < i->num_in; k++) give_operand(r->plan, &draft, first_role + k - 1, input(r, i, k));
  replace(r, i, &op_layer, &draft.attrs, draft.in, draft.num_in);
}

/* A few filters, such as those that end a detector, fill a vector better with pixels in its lanes than with filters. */
static bool mix_to_planes(const Rewriter *r, const Instruction *i, const Layer *layer) {
  if (layer->groups > 1 || layer->filters >= MIN_LAYER_FILTERS || !is_pointwise(&layer->y) ||
      !is_pointwise(&layer->x) || !is_computed_last(r, input(r, i, 0)))
    return false;
  ValueId in[] = {twin_of(r, i, input(r, i, 0)), input(r, i, 1), input(r, i, i->num_in - 1)};
  emit_like(r->scope, r->plan, i, &op_mix_to_planes, NULL, in, i->num_in, outputs_of(r->plan, i)[0]);
  return true;
}

static bool rewrite_convolution(const Rewriter *r, const Instruction *i) {
  const ConvolutionAttrs *a = i->attrs;
  if (has_channels_last(a)) return false;
  Layer layer = plain_layer(r, i, LAYER_DIRECT);
  layer.channels = layer.groups / a->num_group;
  layer.filters = a->num_filter / a->num_group;
  layer.groups = a->num_group;
  for (int k = 0; k < 2; k++) {
    ConvolutionAxis *axis = k == 0 ? &layer.y : &layer.x;
    axis->kernel = a->kernel.dim[k];
    axis->stride = value_or(&a->stride, k, 1);
    axis->dilation = value_or(&a->dilate, k, 1);
    axis->pad = value_or(&a->pad, k, 0);
  }
  if (mix_to_planes(r, i, &layer)) return true;
  if (!choose_convolution_method(&layer, is_computed_last(r, input(r, i, 0)))) return false;
  Shape shape = input_shape(r, i);
  layer.input_is_planar = layer.method == LAYER_DIRECT && shape.dim[1] <= MAX_PLANES && !is_same_either_way(&shape) &&
                          !is_computed_last(r, input(r, i, 0));
  replace_with_layer(r, i, layer, LAYER_WEIGHT, 0);
  return true;
}

static bool rewrite_pooling(const Rewriter *r, const Instruction *i) {
  const PoolingAttrs *a = i->attrs;
  bool choices_are_read = i->num_out > 1 && r->readers[outputs_of(r->plan, i)[1]] > 0;
  if (first_pooled_axis(a) == 1 || choices_are_read) return false;
  Layer layer = plain_layer(r, i,
                            i->num_out > 1                  ? LAYER_MAX_POOL
                            : a->pool_type != POOL_AVG      ? LAYER_SUM_POOL
                            : a->count_include_pad == false ? LAYER_AVERAGE_INSIDE_POOL
                                                            : LAYER_AVERAGE_POOL);
  layer.y = pooled_axis(a, 0, layer.y.input);
  layer.x = pooled_axis(a, 1, layer.x.input);
  if (!windows_suit(&layer)) return false;
  replace_with_layer(r, i, layer, LAYER_ROLES, 0);
  return true;
}

static bool rewrite_normalization(const Rewriter *r, const Instruction *i) {
  if (*(int64_t *)attribute_of(i, "axis") != 1) return false;
  replace_with_layer(r, i, plain_layer(r, i, LAYER_FINISH_ONLY), LAYER_GAMMA, *(double *)attribute_of(i, "eps"));
  return true;
}

/* A sum or mean of each whole image, which is how global pooling is spelled. */
static bool rewrite_reduction(const Rewriter *r, const Instruction *i) {
  if (chosen_axes(r->scope, i->attrs, IMAGE_AXES) != axis_range(2, IMAGE_AXES)) return false;
  ReduceAttrs attrs = keeping_axes(axis_range(1, IMAGE_AXES - 1));
  replace(r, i, i->op, &attrs, (ValueId[]){twin_of(r, i, input(r, i, 0))}, 1);
  return true;
}

/* Applies the same operator to the inputs' twins, with these attributes. An addition, say, does not mind the layout. */
static bool rewrite_alike(const Rewriter *r, const Instruction *i, const void *attrs) {
  ValueId *in = SCRATCH(r->scope, ValueId, i->num_in);
  for (int k = 0; in && k < i->num_in; k++) in[k] = twin_of(r, i, input(r, i, k));
  if (in) replace(r, i, i->op, attrs, in, i->num_in);
  return true;
}

static bool rewrite_concatenation(const Rewriter *r, const Instruction *i) {
  static const int64_t moved_to[IMAGE_AXES] = {0, 3, 1, 2};
  Instruction moved = *i;
  void *attrs = scope_alloc(r->scope, attrs_copy_bytes(i->op->attrs, i->attrs), 1);
  if (!attrs) return false;
  moved.attrs = attrs_copy(i->op->attrs, attrs, i->attrs);
  int64_t *axis = attribute_of(&moved, "dim");
  *axis = moved_to[(*axis + IMAGE_AXES) % IMAGE_AXES];
  return rewrite_alike(r, i, attrs);
}

/* Whether at least as many elements arrive with the channels last as would have to be converted. */
static bool inputs_are_mostly_last(const Rewriter *r, const Instruction *i) {
  double last = 0, first = 0;
  for (int k = 0; k < i->num_in; k++) {
    const Value *value = value_at(r->plan, input(r, i, k));
    if (value->shape.ndim > IMAGE_AXES || value->size == 0) return false;
    *(is_computed_last(r, input(r, i, k)) ? &last : &first) += (double)value->size;
  }
  return last > 0 && last >= first;
}

static bool rewrite(const Rewriter *r, const Instruction *i) {
  if (i->num_in == 0 || i->num_out == 0 || output_shape(r, i).ndim != IMAGE_AXES) return false;
  if (i->op->element) return is_fusable(r->plan, i) && inputs_are_mostly_last(r, i) && rewrite_alike(r, i, i->attrs);
  if (input_shape(r, i).ndim != IMAGE_AXES || !has_real_operands(r->plan, i)) return false;
  if (i->op == &op_convolution) return rewrite_convolution(r, i);
  if (applies(i, "Concat")) return inputs_are_mostly_last(r, i) && rewrite_concatenation(r, i);
  if (!is_computed_last(r, input(r, i, 0))) return false;
  if (applies(i, "_max_pool") || applies(i, "_sum_pool")) return rewrite_pooling(r, i);
  if (applies(i, "_standardize_with")) return rewrite_normalization(r, i);
  return (i->op == &op_mean || i->op == &op_sum) && rewrite_reduction(r, i);
}

void put_channels_last(Scope *s, Plan *plan) {
  if (!has_operator(plan, &op_convolution) || !only_predicts(plan)) return;
  Rewriter r = {s, plan, .twins = ZEROED_SCRATCH(s, Twin, plan->values.count)};
  r.readers = count_readers(s, plan);
  Instructions old = take_instructions(s, plan);
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++)
    if (!rewrite(&r, i)) emit(s, plan, i);
  prune(s, plan);
}
