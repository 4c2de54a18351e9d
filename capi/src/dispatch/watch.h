/* Watching operators as they run, for the profiler and for anomaly mode. Only the outermost ones are watched: the parts
 * of a body or of a gradient rule count as that operator. */
#pragma once

#include "base/profile.h"
#include "dispatch/op.h"

static inline bool is_watched(const Scope *s) {
  return UNLIKELY(s->mode.finds_anomalies | is_profiling()) && !s->mode.trace;
}

/* Call `run`, or the operator's rule, under watch. */
void watch_forward(Call *c, void (*run)(Call *c));
void watch_backward(const Backward *b, void (*rule)(const Backward *b));
