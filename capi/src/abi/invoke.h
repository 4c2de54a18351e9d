/* What every call that gives users the results of a computation has in common. */
#pragma once

#include "abi/api.h"
#include "services/results.h"

/* After `result` was written into `out`, or if that held no array, points the handle at what it now stands for. */
void rebind_destination(NDArrayHandle handle, Val out, Val result);

/* Publishes results in MXNet's convention: new handles, unless `*outputs` lists the caller's own already. Both pointers
 * have been checked, and `out_stypes` may be NULL. */
void ret_outputs(Scope *s, const Val *results, int count, int *num_outputs, NDArrayHandle **outputs,
                 const int **out_stypes);

/* How many of the live handles are prepared operators. */
int64_t prepared_handle_count(void);
