/* Loops for erfinv and the gamma functions. They compute in double, so a float32 result is off by half an ulp.
 *
 *              vectorised for     largest error there in float64, in ulp
 *   erfinv     |x| < 0.999        5
 *   gamma      0 < x < 24         7; factorials are exact
 *   gammaln    x > 0              7
 *   polygamma  x > 0, order 0     7
 *
 * Other elements go one at a time, through kernels/special.h or libm. */
#pragma once

#include "kernels/element_loops.h"

/* The operands of polygamma_loops are x and the order. */
extern const ElementLoops erfinv_loops, gamma_loops, gammaln_loops, polygamma_loops;
