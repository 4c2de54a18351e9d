/* The error function, the gamma function and their kin. */
#pragma once

#include "dispatch/intrinsics.h"

Val Gammaln(Val x);
/* Of the standard normal distribution. */
Val NormalCdf(Val x);
Val NormalPdf(Val x);
