/* MXNet gives sparse results in four places where programs written for this library rely on dense ones, to reshape or
 * index them: an Executor's outputs, `take` of a csr matrix, `_square_sum` and `_contrib_quadratic`. So those are
 * sparse only for MXNet's own Python frontend. */
#pragma once

#include "base/scope.h"

/* For MXNetFuncGetGlobal, which that frontend calls when it is imported, and which no other client needs. */
void note_mxnet_frontend(void);

/* Whether the process has that frontend, and the scope's call is one of MXNet's rather than one of our MXAG ones. */
bool follows_mxnet_storage(const Scope *s);
