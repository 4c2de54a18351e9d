/* An operator chooses its result's storage from its inputs' storage and never from their values. So running it on zeros
 * tells that choice, and no operator needs a second rule for it. */
#include "compile/storage_types.h"

#include "dispatch/apply.h"
#include "dispatch/mxnet_storage.h"

/* An operator that holds a graph is left out, since that may draw random numbers or call a client. */
static bool may_give_sparse(const GraphNode *node, const StorageType *types, const Shape *shapes, const DType *dtypes) {
  const Op *op = node->op;
  if (!op || !op->sparse.apply || op->effects.mutates || attrs_graphs(op->attrs, node->attrs)) return false;
  bool sees_sparse = op->sparse.from_dense;
  for (const int *value = node->in; value < node->in + node->num_in; value++) {
    if (!shape_is_known(&shapes[*value]) || dtypes[*value] == DTYPE_UNKNOWN) return false;
    sees_sparse |= types[*value] != DENSE;
  }
  return sees_sparse;
}

static void try_on_zeros(Scope *s, const GraphNode *node, StorageType *types, const Shape *shapes,
                         const DType *dtypes) {
  Val *in = SCRATCH(s, Val, node->num_in + node->num_out);
  if (!in) return;
  Val *out = in + node->num_in;
  for (int i = 0; i < node->num_in; i++)
    in[i] = new_zeros(s, types[node->in[i]], &shapes[node->in[i]], dtypes[node->in[i]]);
  apply_all(s, node->op, node->attrs, in, node->num_in, out);
  for (int i = 0; i < node->num_out && !s->failed; i++) types[node->first_out + i] = storage_type_of(out[i]);
}

const StorageType *infer_storage_types(Scope *s, const SymbolGraph *graph, const StorageType *given,
                                       const Shape *shapes, const DType *dtypes) {
  StorageType *types = ZEROED_SCRATCH(s, StorageType, graph->producers.count);
  if (!types || !follows_mxnet_storage(s)) return types;
  for (size_t i = 0; i < graph->inputs.count; i++)
    types[graph->nodes.items[graph->inputs.items[i]].first_out] = given[i];
  Mode mode = s->mode;
  s->mode.recording = s->mode.finds_anomalies = false;
  size_t mark = scope_mark(s);
  for (size_t n = 0; n < graph->nodes.count && !s->failed; n++) {
    if (may_give_sparse(&graph->nodes.items[n], types, shapes, dtypes))
      try_on_zeros(s, &graph->nodes.items[n], types, shapes, dtypes);
    scope_unwind(s, mark);
  }
  s->mode = mode;
  return s->failed ? NULL : types;
}
