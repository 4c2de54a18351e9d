/* The gradient of several slices of one array is a sum of embedded parts. Added one after another, each part takes the
 * whole sum through the cache again. Here they are added band by band, and if they can be, computed so too. */
#include "compile/embed_sum.h"
#include "compile/passes.h"
#include "compile/rewriting.h"
#include "fuse/row_runner.h"

enum { LEAST_BYTES = 4 * BAND_BYTES };

/* Makes the instruction's window part `k`. False unless it embeds in zeros, and fits the slabs of the other parts. */
static bool take_part(EmbedSumAttrs *a, int k, const Instruction *i) {
  if (!applies(i, "_embed") || *(const double *)attribute_of(i, "background") != 0) return false;
  const Shape *extent = attribute_of(i, "extent"), *stride = attribute_of(i, "stride");
  int64_t offset = *(const int64_t *)attribute_of(i, "offset"), reach = 0, dense[MAX_DIMS];
  StridedWalk walk = {0};
  shape_strides(extent, dense);
  for (int axis = 0; axis < extent->ndim; axis++) {
    if (extent->dim[axis] == 1) continue;
    if (extent->dim[axis] == 0 || stride->dim[axis] <= 0) return false;
    if (walk.ndim > 0) reach += (extent->dim[axis] - 1) * stride->dim[axis];
    walk.extent[walk.ndim] = extent->dim[axis];
    walk.to_stride[walk.ndim] = stride->dim[axis];
    walk.from_stride[walk.ndim++] = dense[axis];
  }
  if (walk.ndim == 0 || (k > 0 && walk.to_stride[0] != a->slab)) return false;
  a->slab = walk.to_stride[0];
  a->parts[k] = (EmbeddedPart){walk, offset, NOT_FED};
  return offset % a->slab + reach < a->slab;
}

/* The parts of a sum of embeds, or a lone embed as its one part. False for any other instruction. */
static bool read_parts(EmbedSumAttrs *a, const Instruction *i) {
  *a = i->op == &op_embed_sum ? *(const EmbedSumAttrs *)i->attrs : (EmbedSumAttrs){0};
  return i->op == &op_embed_sum || take_part(a, 0, i);
}

/* Emits one instruction that does the work of `i` and of the one that gives its sum so far. Pruning then drops that
 * earlier instruction. */
static bool absorb(Scope *s, Plan *plan, const int32_t *readers, const Instruction *i) {
  if (!i->accumulates || !applies(i, "_embed")) return false;
  ValueId so_far = inputs_of(plan, i)[1], in[MOST_PARTS + 1];
  const Value *sum = value_at(plan, so_far);
  const Instruction *earlier = producer_of(plan, so_far);
  if (!earlier || earlier->phase != i->phase || readers[sum->root] != 1 || !is_whole(plan, so_far) ||
      value_bytes(sum) < LEAST_BYTES)
    return false;
  int parts = earlier->num_in - earlier->accumulates;
  EmbedSumAttrs attrs;
  if (parts == MOST_PARTS || !read_parts(&attrs, earlier) || !take_part(&attrs, parts, i)) return false;
  EmbedSumAttrs *kept = SCRATCH(s, EmbedSumAttrs, 1);
  if (!kept) return false;
  *kept = attrs;
  memcpy(in, inputs_of(plan, earlier), (size_t)parts * sizeof *in);
  in[parts] = inputs_of(plan, i)[0];
  in[parts + 1] = inputs_of(plan, earlier)[earlier->num_in - 1];
  Instruction joined = {&op_embed_sum,
                        kept,
                        .num_in = earlier->num_in + 1,
                        .num_out = 1,
                        .phase = i->phase,
                        .accumulates = earlier->accumulates};
  set_operands(s, plan, &joined, in, outputs_of(plan, i));
  emit(s, plan, &joined);
  return true;
}

void join_embeds(Scope *s, Plan *plan) { rewrite_instructions(s, plan, absorb); }

static bool same_walk(const StridedWalk *a, const StridedWalk *b) {
  return a->ndim == b->ndim && memcmp(a->extent, b->extent, sizeof a->extent) == 0 &&
         memcmp(a->to_stride, b->to_stride, sizeof a->to_stride) == 0;
}

/* Makes each part that is an output of the program say so. False if anything else needs such an output in memory. */
static bool find_sources(const Plan *plan, const int32_t *readers, const Instruction *program, EmbedSumAttrs *a) {
  const Instruction *sum = program + 1;
  const ValueId *in = inputs_of(plan, sum);
  for (int output = 0; output < program->num_out; output++) {
    ValueId root = outputs_of(plan, program)[output];
    int fed = 0;
    for (int k = 0; k < sum->num_in; k++) {
      if (root_of(plan, in[k]) != root) continue;
      if (k == sum->num_in - sum->accumulates || !is_whole(plan, in[k])) return false;
      a->parts[k].source = output;
      fed++;
    }
    if (value_at(plan, root)->sink != SINK_STORE || (fed > 0 && fed != readers[root])) return false;
  }
  return true;
}

/* Whether the parts that are fed have one walk, with long runs, and start close enough for a ring to fit the cache. */
static bool fits_rings(EmbedSumAttrs *a, int parts, size_t element_bytes) {
  enum { LEAST_RUN = 32, MOST_RING_BYTES = 64 << 10 };
  const StridedWalk *walk = NULL;
  for (int k = 0; k < parts; k++) {
    const EmbeddedPart *part = &a->parts[k];
    if (part->source == NOT_FED) continue;
    int64_t shift = part->offset / a->slab;
    if (!walk) walk = &part->walk, a->first_fed = k, a->nearest = a->farthest = shift;
    if (!same_walk(walk, &part->walk)) return false;
    a->nearest = MIN(a->nearest, shift);
    a->farthest = MAX(a->farthest, shift);
  }
  return walk && walk->ndim > 1 && walk->to_stride[walk->ndim - 1] == 1 && walk->extent[walk->ndim - 1] >= LEAST_RUN &&
         writes_each_once(walk) &&
         (size_t)((a->farthest - a->nearest + 1) * a->slab) * element_bytes <= MOST_RING_BYTES;
}

static bool suits_row_runner(const Plan *plan, const Instruction *i, const StridedWalk *box, DType dtype) {
  const Program *p = i->program;
  for (int slot = 0; slot < p->num_inputs + p->num_constants + p->num_outputs; slot++)
    if (p->dtypes[slot] != dtype) return false;
  for (int k = 0; k < i->num_in + i->num_out; k++) {
    const Value *value = value_at(plan, inputs_of(plan, i)[k]);
    if (value->dtype != dtype || !lies_along(box, &value->shape, value->strides)) return false;
  }
  return p->element_bytes == dtype_bytes(dtype);
}

static void feed(Scope *s, const Plan *plan, const int32_t *readers, Instruction *program) {
  Instruction *sum = program + 1;
  if (!sum->op || sum->phase != program->phase || (sum->op != &op_embed_sum && !applies(sum, "_embed"))) return;
  const Value *result = value_at(plan, outputs_of(plan, sum)[0]);
  EmbedSumAttrs attrs;
  if (value_bytes(result) < LEAST_BYTES || !dtype_is_real(result->dtype) || !read_parts(&attrs, sum) ||
      !find_sources(plan, readers, program, &attrs) ||
      !fits_rings(&attrs, sum->num_in - sum->accumulates, dtype_bytes(result->dtype)) ||
      !suits_row_runner(plan, program, &attrs.parts[attrs.first_fed].walk, result->dtype))
    return;
  EmbedSumAttrs *kept = SCRATCH(s, EmbedSumAttrs, 1);
  if (!kept) return;
  *kept = attrs;
  sum->op = &op_embed_sum;
  sum->attrs = kept;
  program->has_epilogue = true;
}

void feed_embeds(Scope *s, Plan *plan) {
  const int32_t *readers = count_readers(s, plan);
  Instruction *all = plan->instructions.items;
  for (size_t n = 0; n + 1 < plan->instructions.count && !s->failed; n += 1 + all[n].has_epilogue)
    if (all[n].program) feed(s, plan, readers, &all[n]);
}
