/* A summary node stands for many operators: a checkpoint, or a call of a compiled function. To act as they would, it
 * must know which of its outputs depend on which inputs. Otherwise a backward pass from `a` in `a, b = f(x), g(u)`
 * would reach `u` too, and overwrite its gradient with zeros. */
#pragma once

#include "dispatch/walk.h"

/* The shape of a graph, without its operators or values. The first vertices are the inputs. Nothing changes it. */
typedef struct {
  Object object;
  int32_t num_vertices;
  VECTOR(struct Link) links; /* producers first */
  VECTOR(int32_t) outputs;   /* the vertex of each; NOT_FOUND for a constant */
} Skeleton;

/* The first member of the state of a node that `is_summary`. */
typedef struct {
  Object object;
  Skeleton *skeleton;   /* NULL if every output counts as depending on every input */
  uint64_t fingerprint; /* of all that its gradient depends on; set only inside a checkpoint */
} Summary;

static inline const Skeleton *skeleton_of(const Visit *visit) {
  return visit->node->is_summary && !visit->consumed ? ((const Summary *)visit->node->state)->skeleton : NULL;
}

/* The skeleton of what `walk` lists between `in` and `out`, all of whose tracked entries it was started from. Owned by
 * the scope. NULL on failure, or if there is one output and it depends on every input. */
Skeleton *new_skeleton(Scope *s, const Walk *walk, const Val *in, int num_in, const Val *out, int num_out);

/* What a backward pass from some of a summary node's outputs would do to the operators that it stands for. */
typedef struct {
  bool *reaches_input;
  bool *passes_output; /* another output leads through this one, so the node cannot give this one's whole gradient */
  bool *spares_output; /* it has a history that the pass does not come to, and so would not free */
} Passage;

/* The lists are scratch; NULL on failure. */
Passage find_passage(Scope *s, const Visit *visit, const bool *starts_at_output);
