/* Convolution and Deconvolution. Both take ConvolutionAttrs, and data, a weight and, unless `no_bias`, a bias. */
#pragma once

#include "dispatch/apply.h"
#include "ops/nn/convolution_shape.h"

extern const Op op_convolution, op_deconvolution;
