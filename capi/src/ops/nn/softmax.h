/* Softmax along one axis. A negative axis counts from the end. */
#pragma once

#include "dispatch/intrinsics.h"

Val Softmax(Val x, int axis);
Val LogSoftmax(Val x, int axis);
