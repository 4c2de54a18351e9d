/* With one tap, no stride and no padding, each image is already the matrix of patches. */
#include "kernels/conv/method.h"
#include "kernels/gemm.h"

/* A smaller image would leave lanes idle. The method of patches puts several such images side by side. */
enum { MIN_POSITIONS = 128 };

bool pointwise_suits(const Convolution *conv) {
  for (const ConvolutionAxis *axis = conv->axis; axis < conv->axis + SPATIAL_AXES; axis++)
    if (!is_pointwise(axis)) return false;
  return conv->groups == 1 && (conv->batch == 1 || output_positions(conv) >= MIN_POSITIONS);
}

static void mix_channels(Scope *s, const Convolution *conv, const void *images, const void *weight, bool adjoint,
                         ConvolutionResult result) {
  int64_t positions = output_positions(conv);
  Gemm product = {.dtype = conv->dtype,
                  .m = adjoint ? conv->channels : conv->filters,
                  .n = positions,
                  .k = adjoint ? conv->filters : conv->channels,
                  .a = matrix_at(weight, conv->channels, adjoint),
                  .b = matrix_at(images, positions, false),
                  .c = result.data,
                  .c_row_stride = positions,
                  .accumulate = result.accumulate,
                  .row_bias = result.bias};
  product.b.batch_stride = product.k * positions;
  product.c_batch_stride = product.m * positions;
  gemm_batch(s, &product, conv->batch);
}

static void to_output(Scope *s, const Convolution *conv, const void *input, const void *weight,
                      ConvolutionResult output) {
  mix_channels(s, conv, input, weight, false, output);
}

static void to_input(Scope *s, const Convolution *conv, const void *output, const void *weight,
                     ConvolutionResult input) {
  mix_channels(s, conv, output, weight, true, input);
}

static void to_weight(Scope *s, const Convolution *conv, const void *input, const void *output,
                      ConvolutionResult weight) {
  int64_t positions = output_positions(conv);
  for (int64_t image = 0; image < conv->batch; image++)
    gemm(s, &(Gemm){.dtype = conv->dtype,
                    .m = conv->filters,
                    .n = conv->channels,
                    .k = positions,
                    .a = matrix_at(element_at(conv, output, image * conv->filters * positions), positions, false),
                    .b = matrix_at(element_at(conv, input, image * conv->channels * positions), positions, true),
                    .c = weight.data,
                    .c_row_stride = conv->channels,
                    .accumulate = weight.accumulate || image > 0});
}

const ConvolutionMethod pointwise_convolution = {to_output, to_input, to_weight};
