#include "compile/layer_op.h"

#include "kernels/gemm.h"
#include "tensor/packed.h"

static const void *operand(const Call *c, const LayerAttrs *a, LayerRole role) {
  return a->position[role] ? data_of(c->in[a->position[role]]) : NULL;
}

/* The layer with the addresses of all but its input and its output. */
static Layer prepared_layer(const Call *c, const LayerAttrs *a) {
  Layer layer = a->layer;
  layer.finish.addend = operand(c, a, LAYER_ADDEND);
  if (a->position[LAYER_WEIGHT]) {
    WeightLayout layout = weight_layout(&layer);
    Packing packing = {
        {layout.groups, layout.filters, layout.channels, layout.taps}, packed_weight_bytes(&layout), pack_weight};
    layer.packed_weight = packed_copy(c->in[a->position[LAYER_WEIGHT]], &packing, &layout, a->weight_is_input);
  }
  prepare_layer(c->scope, &layer,
                &(ChannelParameters){operand(c, a, LAYER_BIAS), operand(c, a, LAYER_GAMMA), operand(c, a, LAYER_BETA),
                                     operand(c, a, LAYER_MEAN), operand(c, a, LAYER_VARIANCE),
                                     operand(c, a, LAYER_SLOPES), a->eps, a->slope});
  return layer;
}

static void run_layers(const Call *c, const LayerAttrs *attrs, int count) {
  Layer layers[MAX_CHAINED_LAYERS], *first = layers, *last = layers + count - 1;
  for (int k = 0; k < count; k++) layers[k] = prepared_layer(c, &attrs[k]);
  first->input.data = data_of(c->in[0]);
  first->input.stride = MAX(first->input.stride, input_channels(first));
  last->output.data = (char *)data_of(c->out[0]) + (size_t)attrs[count - 1].first_channel * dtype_bytes(last->dtype);
  last->output.stride = MAX(last->output.stride, output_channels(last));
  run_chain(c->scope, layers, count);
}

static void layer_kernel(const Call *c) { run_layers(c, c->attrs, 1); }

static void chain_kernel(const Call *c) {
  const ChainAttrs *a = c->attrs;
  run_layers(c, a->layers, a->count);
}

/* These list no fields, so any two layers would compare equal. merge_repeats() must run before layers are made. */
static const AttrTable layer_attrs = {.bytes = sizeof(LayerAttrs)}, chain_attrs = {.bytes = sizeof(ChainAttrs)};

const Op op_layer = {"_layer",
                     .attrs = &layer_attrs,
                     .inputs = "data",
                     .arity.variadic = true,
                     .kernel = layer_kernel,
                     .doc = "A layer for prediction, with the channels last."};

const Op op_layer_chain = {
    "_layer_chain",         .attrs = &chain_attrs,
    .inputs = "data",       .arity.variadic = true,
    .kernel = chain_kernel, .doc = "Layers for prediction that run together, a few rows at a time."};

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

static void mix_to_planes_kernel(const Call *c) {
  const Shape *shape = shape_of(c->out[0]);
  int64_t filters = shape->dim[1], pixels = shape->dim[2] * shape->dim[3], channels = shape_of(c->in[1])->dim[1];
  Gemm product = {.dtype = dtype_of(c->out[0]),
                  .m = filters,
                  .n = pixels,
                  .k = channels,
                  .a = matrix_at(data_of(c->in[1]), channels, false),
                  .b = matrix_at(data_of(c->in[0]), channels, true),
                  .c = data_of(c->out[0]),
                  .c_row_stride = pixels,
                  .c_batch_stride = filters * pixels,
                  .row_bias = c->num_in > 2 ? data_of(c->in[2]) : NULL};
  product.b.batch_stride = pixels * channels;
  gemm_batch(c->scope, &product, shape->dim[0]);
}

const Op op_mix_to_planes = {"_mix_to_planes", .inputs = "data", .arity.variadic = true, .kernel = mix_to_planes_kernel,
                             .doc = "A pointwise convolution that moves the channels back to axis 1."};
