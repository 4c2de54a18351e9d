/* Whole matrices of derivatives. One sweep is captured, and is then batched over the rows of an identity matrix. */
#pragma once

#include "transforms/linearize.h"

/* As in the ABI. Forward mode makes a pass for each element of the inputs, and reverse mode for each of the outputs. */
typedef enum { CHEAPER_MODE, FORWARD_MODE, REVERSE_MODE } JacobianMode;

/* As scratch: the derivative of output k by input i is block k * num_in + i. It has the output's axes and then the
 * input's, and the input's dtype. NULL on failure. */
Val *jacobian(Scope *s, const GraphPart *part, JacobianMode mode);

/* The Jacobian of the gradient of the part's only output, which has one element. */
Val *hessian(Scope *s, const GraphPart *part);
