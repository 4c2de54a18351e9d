/* The attributes and shapes that Convolution, Deconvolution and the weight's gradient share.
 *
 * All three relate the same arrays: a convolution's input, weight and output. Deconvolution takes the output as its
 * data and gives the input. */
#pragma once

#include "dispatch/op.h"
#include "kernels/convolution.h"

#define CONVOLUTION_LAYOUTS "None,NCW,NCHW,NCDHW,NWC,NHWC,NDHWC"
enum { LAYOUT_DEFAULT, LAYOUT_NCW, LAYOUT_NWC = LAYOUT_NCW + SPATIAL_AXES };

typedef struct {
  Shape kernel, stride, dilate, pad;
  Shape adj, target_shape; /* Deconvolution alone */
  int64_t num_filter, num_group;
  bool no_bias;
  int layout;
} ConvolutionAttrs;

static inline bool has_channels_last(const ConvolutionAttrs *a) { return a->layout >= LAYOUT_NWC; }
static inline int channel_axis(const ConvolutionAttrs *a) { return has_channels_last(a) ? a->kernel.ndim + 1 : 1; }
static inline int spatial_axis(const ConvolutionAttrs *a, int k) { return k + (has_channels_last(a) ? 1 : 2); }

/* An attribute that is empty, or has one value of at least `lowest` for each of the kernel's axes. */
bool check_per_axis(Scope *s, const char *name, const Shape *values, int axes, int lowest);
static inline int64_t value_or(const Shape *values, int k, int64_t fallback) {
  return values->ndim > 0 ? values->dim[k] : fallback;
}
bool check_layout(Scope *s, int layout, int axes);

/* For shapes that a `shape` hook has accepted. */
Convolution describe_convolution(const ConvolutionAttrs *a, Val input, Val output);

/* The attributes of a Convolution from `input` to `output`, and of the Deconvolution back. Neither has a bias. */
ConvolutionAttrs convolution_between(const ConvolutionAttrs *a, Val input, Val output);
ConvolutionAttrs deconvolution_between(const ConvolutionAttrs *a, Val input, Val output);

void convolution_shape(const Call *c, Shape *out);
void convolution_infer(const Inference *i);
void deconvolution_shape(const Call *c, Shape *out);
void deconvolution_infer(const Inference *i);
void convolution_weight_shape(const Call *c, Shape *out);
