/* Mathematical constants under their POSIX names, which ISO C's <math.h> lacks. */
#pragma once

#include <math.h>

#ifndef M_PI
#define M_PI 3.14159265358979323846
#define M_2_PI 0.63661977236758134308     /* 2 / pi */
#define M_2_SQRTPI 1.12837916709551257390 /* 2 / sqrt(pi) */
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440 /* sqrt(1 / 2) */
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.43429448190325182765
#endif
