/* What every call that gives users the results of a computation has in common. */
#pragma once

#include "abi/api.h"
#include "services/results.h"

/* After `result` was written into `out`, or if that held no array, points the handle at what it now stands for. */
void rebind_destination(NDArrayHandle handle, Val out, Val result);

/* How many of the live handles are prepared operators. */
int64_t prepared_handle_count(void);
