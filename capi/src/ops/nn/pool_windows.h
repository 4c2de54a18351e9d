/* The primitives behind pooling. All are linear once the maxima are chosen, and come in adjoint pairs. */
#pragma once

#include "dispatch/intrinsics.h"
#include "ops/nn/convolution_shape.h"

enum { POOL_MAX, POOL_AVG, POOL_SUM, POOL_LP };
enum { POOL_VALID, POOL_FULL, POOL_SAME };

typedef struct {
  Shape kernel, stride, pad;
  int pool_type, pooling_convention, layout, count_include_pad;
  bool global_pool;
  int64_t p_value;
  Shape shape; /* for the adjoints: that of the array that was pooled */
} PoolingAttrs;

#define POOL_KERNEL_ATTR ATTR(PoolingAttrs, kernel, TUPLE, "()", "The size of the window along each spatial axis.")
#define POOL_TYPE_ATTR(choices) CHOICE_ATTR(PoolingAttrs, pool_type, choices, "max", "How a window is summarised.")
#define GLOBAL_POOL_ATTR ATTR(PoolingAttrs, global_pool, BOOL, "False", "Use one window that covers the whole image.")
#define POOL_PLACEMENT_ATTRS(conventions)                                                                    \
  CHOICE_ATTR(PoolingAttrs, pooling_convention, conventions, "valid",                                        \
              "valid keeps the windows that fit; full adds one that overhangs if input is left; same keeps " \
              "all that start inside."),                                                                     \
      ATTR(PoolingAttrs, stride, TUPLE, "()", "The step between windows along each axis; 1 by default."),    \
      ATTR(PoolingAttrs, pad, TUPLE, "()", "The padding on both sides of each axis; 0 by default.")
#define POOLING_ATTRS                                                                                              \
  POOL_KERNEL_ATTR, POOL_TYPE_ATTR("max,avg,sum,lp"), GLOBAL_POOL_ATTR, IGNORED_ATTR("cudnn_off"),                 \
      POOL_PLACEMENT_ATTRS("valid,full,same"),                                                                     \
      ATTR(PoolingAttrs, p_value, OPTIONAL_INT, "None", "The power, for lp."),                                     \
      ATTR(PoolingAttrs, count_include_pad, OPTIONAL_BOOL, "None", "Padding counts in an average, unless False."), \
      CHOICE_ATTR(PoolingAttrs, layout, CONVOLUTION_LAYOUTS, "None", "The order of axes; channels second by default.")
extern const AttrTable pooling_attrs;

static inline int first_pooled_axis(const PoolingAttrs *a) { return a->layout >= LAYOUT_NWC ? 1 : 2; }

/* The windows along spatial axis `k`, of size `input`. The output's size is UNKNOWN if no window fits. */
ConvolutionAxis pooled_axis(const PoolingAttrs *a, int k, int64_t input);

/* Checks the attributes against the data's shape, in which sizes may be UNKNOWN. */
Shape pooled_shape(Scope *s, const PoolingAttrs *a, const Shape *data);

Val MaxPool(Val x, const PoolingAttrs *a);
/* Averages if the type is POOL_AVG. */
Val SumPool(Val x, const PoolingAttrs *a);
/* The adjoint of SumPool() on an array of `shape`. */
Val SumUnpool(Val y, const PoolingAttrs *a, const Shape *shape);
