/* Activation functions. */
#pragma once

#include "dispatch/intrinsics.h"

Val Relu(Val x);
Val Sigmoid(Val x);
/* log(1 + exp(x)), without overflow. */
Val Softplus(Val x);
