#pragma once

#include "dispatch/op.h"

/* Among how many elements a call of argmax or one of its kin chooses each position. 0 for any other operator. */
int64_t searched_length(const Call *c);
