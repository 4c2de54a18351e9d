/* Picks a method by the shape of the problem alone. */
#include "kernels/convolution.h"

#include "kernels/conv/method.h"
#include "kernels/gemm.h"

static const ConvolutionMethod *method_for(const Convolution *conv) {
  if (depthwise_suits(conv)) return &depthwise_convolution;
  if (pointwise_suits(conv)) return &pointwise_convolution;
  return winograd_suits(conv) ? &winograd_convolution : &convolution_by_patches;
}

static bool has_no_terms(const Convolution *conv) {
  bool empty = conv->batch == 0 || conv->channels == 0 || conv->filters == 0;
  for (int a = 0; a < SPATIAL_AXES; a++) empty |= conv->axis[a].input == 0;
  return empty;
}

/* With no input channels, say, each sum is empty. A matrix product of depth 0 writes the bias, or zeros. */
static bool write_empty_sums(Scope *s, const Convolution *conv, ConvolutionResult result, int64_t images,
                             int64_t channels, int64_t positions) {
  Gemm product = {.dtype = conv->dtype,
                  .m = channels,
                  .n = positions,
                  .a = matrix_at(result.data, 0, false),
                  .b = matrix_at(result.data, 0, false),
                  .c = result.data,
                  .c_row_stride = positions,
                  .c_batch_stride = channels * positions,
                  .accumulate = result.accumulate,
                  .row_bias = result.bias};
  return gemm_batch(s, &product, images);
}

static bool finish(Scope *s, size_t mark) {
  scope_unwind(s, mark);
  return !s->failed;
}

bool convolve(Scope *s, const Convolution *conv, const void *input, const void *weight, ConvolutionResult output) {
  if (s->failed || conv->batch == 0 || conv->filters == 0) return !s->failed;
  if (has_no_terms(conv))
    return write_empty_sums(s, conv, output, conv->batch, conv->groups * conv->filters, output_positions(conv));
  size_t mark = scope_mark(s);
  method_for(conv)->to_output(s, conv, input, weight, output);
  return finish(s, mark);
}

bool convolve_to_input(Scope *s, const Convolution *conv, const void *output, const void *weight,
                       ConvolutionResult input) {
  if (s->failed || conv->batch == 0 || conv->channels == 0) return !s->failed;
  if (has_no_terms(conv))
    return write_empty_sums(s, conv, input, conv->batch, conv->groups * conv->channels, input_positions(conv));
  size_t mark = scope_mark(s);
  method_for(conv)->to_input(s, conv, output, weight, input);
  return finish(s, mark);
}

bool convolve_to_weight(Scope *s, const Convolution *conv, const void *input, const void *output,
                        ConvolutionResult weight) {
  if (s->failed || conv->filters == 0 || conv->channels == 0) return !s->failed;
  if (has_no_terms(conv))
    return write_empty_sums(s, conv, weight, 1, conv->groups * conv->filters, conv->channels * kernel_taps(conv));
  size_t mark = scope_mark(s);
  method_for(conv)->to_weight(s, conv, input, output, weight);
  return finish(s, mark);
}
