#include "dispatch/sparse.h"

#include "dispatch/node.h"

bool is_recorded(const Call *c) { return c->scope->mode.recording && any_tracked(c->in, c->num_in); }

bool give_result(const Call *c, Val result) {
  c->out[0] = result;
  if (is_recorded(c)) record_node(c, c->op->saves, true, NULL);
  return true;
}

/* A dense copy may be a view of a sparse input's values, which a result must not give away. */
static void separate_from_values(const Call *c, const Val *dense) {
  for (int i = 0; i < c->num_in; i++)
    for (int k = 0; is_sparse(c->in[i]) && k < c->num_out; k++)
      if (overlaps(c->out[k], dense[i]))
        c->out[k] = with_history_of(converted_copy(c->out[k], dtype_of(c->out[k])), c->out[k]);
}

/* Some operators take their shape from `out`, so a sparse one gets a dense stand-in. */
static void apply_densified(const Call *c) {
  Scope *s = c->scope;
  Val *in = SCRATCH(s, Val, c->num_in + c->num_out);
  if (!in) return;
  Val *into = in + c->num_in;
  for (int i = 0; i < c->num_in; i++) in[i] = densified(c->in[i]);
  for (int i = 0; i < c->num_out; i++) {
    into[i] = c->into ? c->into[i] : NO_VAL;
    if (any_sparse(&into[i], 1)) into[i] = new_array(s, shape_of(into[i]), dtype_of(into[i]));
  }
  if (s->failed) return;
  apply_dense(&(Call){s, c->op, c->attrs, in, c->num_in, c->num_out, c->out, .into = c->into ? into : NULL});
  for (int i = 0; i < c->num_in; i++)
    if (is_sparse(c->in[i]) && has_position(c->op->effects.mutates, i)) copy_values(c->in[i], in[i]);
  separate_from_values(c, in);
}

bool give_result_as(const Call *c, StorageType type) {
  Call unplaced = *c;
  unplaced.into = NULL;
  apply_densified(&unplaced);
  if (type != DENSE) c->out[0] = with_history_of(copy_as(c->out[0], type, dtype_of(c->out[0])), c->out[0]);
  return true;
}

bool sparse_as_is(const Call *c) { return give_result(c, alias_of(c->in[0])); }

bool sparse_stays_csr(const Call *c) {
  for (int i = 0; i < c->num_in; i++)
    if (storage_type_of(c->in[i]) != CSR) return false;
  return give_result_as(c, CSR);
}

void apply_sparse(Call *c) {
  size_t mark = scope_mark(c->scope);
  for (int i = 0; i < c->num_out; i++) c->out[i] = poison(c->scope);
  if (!c->op->sparse.apply || !c->op->sparse.apply(c)) apply_densified(c);
  unwind_keeping(c->scope, mark, c->out, c->num_out);
}
