/* Maps a function over an axis of its arrays: captures it for one item, and runs the graph on all of them at once. */
#pragma once

#include "autograd/segment.h"

/* As in the ABI: an input that the items share, or an output that they must. */
enum { NO_AXIS = INT32_MIN };

/* Where the items lie in each array of a list. */
typedef struct {
  int count;                /* that of the list; or 1 for one axis in all, or 0 for axis 0 in all */
  const int *axes;          /* negative ones count from the end */
  const char *const *names; /* for messages, with `count` entries; may be NULL */
} MappedAxes;

/* A function that has been captured for one item. */
typedef struct Mapping Mapping;

/* Scratch; NULL on failure. It refers to `in`. */
const Mapping *capture_for_one_item(Scope *s, Segment *function, const Val *in, int num_in, MappedAxes in_axes);

/* Returns the outputs as scratch, and sets their count; on failure that is 0. */
Val *run_for_all_items(Scope *s, const Mapping *mapping, MappedAxes out_axes, int *num_out);
