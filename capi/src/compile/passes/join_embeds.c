/* The gradient of several slices of one array is a sum of embedded parts. Added one after another, each part takes the
 * whole sum through the cache again. Here they are added band by band. */
#include "base/parallel.h"
#include "compile/layer_rewriting.h"
#include "compile/passes.h"
#include "ops/primitive/window.h"

enum { MOST_PARTS = 9, BAND_BYTES = 8 << 10, LEAST_BANDS = 4 };
static const double NANOSECONDS_PER_BYTE = 0.03;

/* The sum is cut into slabs of `slab` elements. Each step along a part's first axis lies within the next slab. */
typedef struct {
  int64_t slab;
  struct {
    StridedWalk walk;
    int64_t offset;
  } parts[MOST_PARTS];
} JoinedAttrs;

static int64_t slabs_per_band(const Call *c) {
  return MAX(1, BAND_BYTES / (int64_t)dtype_bytes(dtype_of(c->out[0])) / ((const JoinedAttrs *)c->attrs)->slab);
}

static void add_bands(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Call *c = context;
  const JoinedAttrs *a = c->attrs;
  Val sum = c->out[0];
  int64_t bytes = (int64_t)dtype_bytes(dtype_of(sum)), slabs = slabs_per_band(c);
  for (int64_t top = begin * slabs; top < end * slabs; top += slabs) {
    int64_t start = top * a->slab, count = MIN(slabs * a->slab, size_of(sum) - start);
    if (!c->accumulate) memset((char *)data_of(sum) + start * bytes, 0, (size_t)(count * bytes));
    for (int k = 0; k < c->num_in; k++) {
      StridedWalk walk = a->parts[k].walk;
      int64_t above = top - a->parts[k].offset / a->slab, first = MAX(above, 0);
      walk.extent[0] = MIN(above + slabs, walk.extent[0]) - first;
      if (walk.extent[0] > 0)
        add_strided(walk, (char *)data_of(sum) + (a->parts[k].offset + first * a->slab) * bytes,
                    (const char *)data_of(c->in[k]) + first * walk.from_stride[0] * bytes, dtype_of(sum));
    }
  }
}

static void joined_kernel(const Call *c) {
  int64_t bands = CEIL_DIV(size_of(c->out[0]), slabs_per_band(c) * ((const JoinedAttrs *)c->attrs)->slab);
  parallel_for(parallel_workers((double)bytes_of(c->out[0]) * c->num_in * NANOSECONDS_PER_BYTE), bands, add_bands,
               (Call *)c);
}

static const AttrTable joined_attrs = {.bytes = sizeof(JoinedAttrs)};
static const Op op_joined = {"_embed_all",
                             .attrs = &joined_attrs,
                             .inputs = "parts",
                             .arity.variadic = true,
                             .kernel = joined_kernel,
                             .shortcuts.accumulates = true,
                             .doc = "The sum of several embedded parts."};

/* Makes the instruction's window part `k`. False unless it embeds in zeros, and fits the slabs of the other parts. */
static bool take_part(JoinedAttrs *a, int k, const Instruction *i) {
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
  a->parts[k].walk = walk;
  a->parts[k].offset = offset;
  return offset % a->slab + reach < a->slab;
}

/* Emits one instruction that does the work of `i` and of the one that gives its sum so far, which pruning then drops.
 */
static bool absorb(Scope *s, Plan *plan, const int32_t *readers, const Instruction *i) {
  if (!i->accumulates || !applies(i, "_embed")) return false;
  ValueId so_far = inputs_of(plan, i)[1], in[MOST_PARTS + 1];
  const Value *sum = value_at(plan, so_far);
  const Instruction *earlier = producer_of(plan, so_far);
  if (!earlier || earlier->phase != i->phase || readers[sum->root] != 1 || !is_whole(plan, so_far) ||
      value_bytes(sum) < (size_t)LEAST_BANDS * BAND_BYTES)
    return false;
  int parts = earlier->num_in - earlier->accumulates;
  JoinedAttrs attrs = earlier->op == &op_joined ? *(const JoinedAttrs *)earlier->attrs : (JoinedAttrs){0};
  if (parts == MOST_PARTS || (earlier->op != &op_joined && !take_part(&attrs, 0, earlier)) ||
      !take_part(&attrs, parts, i))
    return false;
  JoinedAttrs *kept = SCRATCH(s, JoinedAttrs, 1);
  if (!kept) return false;
  *kept = attrs;
  memcpy(in, inputs_of(plan, earlier), (size_t)parts * sizeof *in);
  in[parts] = inputs_of(plan, i)[0];
  in[parts + 1] = inputs_of(plan, earlier)[earlier->num_in - 1];
  Instruction joined = {&op_joined,
                        kept,
                        .num_in = earlier->num_in + 1,
                        .num_out = 1,
                        .phase = i->phase,
                        .accumulates = earlier->accumulates};
  set_operands(s, plan, &joined, in, outputs_of(plan, i));
  emit(s, plan, &joined);
  return true;
}

void join_embeds(Scope *s, Plan *plan) {
  const int32_t *readers = count_readers(s, plan);
  Instructions old = take_instructions(s, plan);
  bool any = false;
  for (const Instruction *i = old.items; i < old.items + old.count && !s->failed; i++) {
    if (absorb(s, plan, readers, i))
      any = true;
    else
      emit(s, plan, i);
  }
  if (any) prune(s, plan);
}
