/* A client's function, as code that the library can run, record or capture. */
#pragma once

#include "abi/api.h"
#include "autograd/segment.h"

typedef struct {
  Segment segment;
  MXAGForwardCallback forward;
  MXAGReleaseCallback release; /* NULL, unless a call that succeeded and keeps the function sets it */
  void *context;
} ClientSegment;

/* Owned by the scope. Fails and returns NULL if there is no function; `name` is that argument's. */
ClientSegment *arg_segment(Scope *s, MXAGForwardCallback forward, void *context, const char *name);
