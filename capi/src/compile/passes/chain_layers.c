/* A layer whose data comes from a layer or a chain, and has no other reader, is replaced by a chain of them all.
 * Pruning then drops the shorter one. */
#include "compile/layer_rewriting.h"
#include "compile/passes.h"

static ChainAttrs as_chain(const Instruction *i) {
  return i->op == &op_layer ? (ChainAttrs){1, {*(const LayerAttrs *)i->attrs}} : *(const ChainAttrs *)i->attrs;
}

static bool extend_chain(Scope *s, Plan *plan, const int32_t *readers, const Instruction *i) {
  if (i->op != &op_layer) return false;
  ValueId data = inputs_of(plan, i)[0];
  const Instruction *before = producer_of(plan, data);
  if (!before || (before->op != &op_layer && before->op != &op_layer_chain) || before->accumulates ||
      readers[root_of(plan, data)] != 1 || !is_whole(plan, data))
    return false;
  ChainAttrs chain = as_chain(before);
  LayerAttrs next = *(const LayerAttrs *)i->attrs;
  const Layer *last = &chain.layers[chain.count - 1].layer;
  if (chain.count == MAX_CHAINED_LAYERS || last->output.stride || !is_worth_chaining(last, &next.layer)) return false;
  for (LayerRole role = 0; role < LAYER_ROLES; role++)
    if (next.position[role]) next.position[role] += before->num_in - 1;
  chain.layers[chain.count++] = next;
  ValueId in[MAX_CHAINED_LAYERS * LAYER_ROLES + 2];
  memcpy(in, inputs_of(plan, before), (size_t)before->num_in * sizeof(ValueId));
  memcpy(in + before->num_in, inputs_of(plan, i) + 1, (size_t)(i->num_in - 1) * sizeof(ValueId));
  emit_like(s, plan, i, &op_layer_chain, &chain, in, before->num_in + i->num_in - 1, outputs_of(plan, i)[0]);
  if (!s->failed) producer_of(plan, outputs_of(plan, i)[0])->accumulates = i->accumulates;
  return true;
}

void chain_layers(Scope *s, Plan *plan) {
  if (has_operator(plan, &op_layer)) rewrite_instructions(s, plan, extend_chain);
}
