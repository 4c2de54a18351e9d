/* An array's elements as text for people to read: nested brackets, aligned columns, and of a large array the corners.
 */
#pragma once

#include "tensor/tensor.h"

typedef enum { STYLE_PLAIN, STYLE_EXACT, STYLE_COUNT } TextStyle;

/* As scratch. `x` is dense and has values. */
const char *array_text(Val x, TextStyle style);
