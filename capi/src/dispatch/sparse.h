/* Operators on sparse arrays. One with a `sparse.apply` hook may take the call; otherwise it runs on dense copies.
 *
 * Storage is no part of a graph: a node sees only shapes and dense saved values, so every gradient rule serves sparse
 * arrays as it is. */
#pragma once

#include "dispatch/apply.h"
#include "tensor/sparse.h"

static inline bool involves_sparse(const Call *c) {
  return any_sparse(c->in, c->num_in) || (c->into && any_sparse(c->into, c->num_out)) || c->op->sparse.from_dense;
}

/* Sets the outputs of such a call, which is not being traced. The caller delivers them. */
void apply_sparse(Call *c);

/* ---- For hooks. Those that give a bool give true ---- */

bool is_recorded(const Call *c);

/* Makes `result`, a new tensor, the only output, with a node of this operator if the call is recorded. The operator's
 * rule must read no sparse input, and no output. */
bool give_result(const Call *c, Val result);

/* Computes the only output from dense copies, and stores it as `type`. */
bool give_result_as(const Call *c, StorageType type);

/* Hooks: the output is the first input itself, or has the storage type of all the inputs if that is csr. */
bool sparse_as_is(const Call *c);
bool sparse_stays_csr(const Call *c);
