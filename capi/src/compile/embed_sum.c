#include "compile/embed_sum.h"

#include "base/parallel.h"
#include "fuse/row_runner.h"
#include "kernels/arithmetic.h"

static const double NANOSECONDS_PER_BYTE = 0.03;

/* Adds what lies of part `k` in `slabs` slabs, from slab `top` on. */
static void add_part(const Call *c, int k, int64_t top, int64_t slabs) {
  const EmbedSumAttrs *a = c->attrs;
  DType dtype = dtype_of(c->out[0]);
  StridedWalk walk = a->parts[k].walk;
  int64_t bytes = (int64_t)dtype_bytes(dtype), above = top - a->parts[k].offset / a->slab, first = MAX(above, 0);
  walk.extent[0] = MIN(above + slabs, walk.extent[0]) - first;
  if (walk.extent[0] > 0)
    add_strided(walk, (char *)data_of(c->out[0]) + (a->parts[k].offset + first * a->slab) * bytes,
                (const char *)data_of(c->in[k]) + first * walk.from_stride[0] * bytes, dtype);
}

static int64_t slabs_per_band(const Call *c) {
  return MAX(1, BAND_BYTES / (int64_t)dtype_bytes(dtype_of(c->out[0])) / ((const EmbedSumAttrs *)c->attrs)->slab);
}

static void add_bands(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Call *c = context;
  const EmbedSumAttrs *a = c->attrs;
  Val sum = c->out[0];
  int64_t bytes = (int64_t)dtype_bytes(dtype_of(sum)), slabs = slabs_per_band(c);
  for (int64_t top = begin * slabs; top < end * slabs; top += slabs) {
    int64_t start = top * a->slab, count = MIN(slabs * a->slab, size_of(sum) - start);
    if (!c->accumulate) memset((char *)data_of(sum) + start * bytes, 0, (size_t)(count * bytes));
    for (int k = 0; k < c->num_in; k++) add_part(c, k, top, slabs);
  }
}

static double adding_nanoseconds(const Call *c) {
  return (double)bytes_of(c->out[0]) * c->num_in * NANOSECONDS_PER_BYTE;
}

static void embed_sum_kernel(const Call *c) {
  int64_t bands = CEIL_DIV(size_of(c->out[0]), slabs_per_band(c) * ((const EmbedSumAttrs *)c->attrs)->slab);
  parallel_for(parallel_workers(adding_nanoseconds(c)), bands, add_bands, (Call *)c);
}

static const AttrTable embed_sum_attrs = {.bytes = sizeof(EmbedSumAttrs)};
const Op op_embed_sum = {"_embed_all",
                         .attrs = &embed_sum_attrs,
                         .inputs = "parts",
                         .arity.variadic = true,
                         .kernel = embed_sum_kernel,
                         .shortcuts.accumulates = true,
                         .doc = "The sum of several embedded parts."};

/* ---- With a program that feeds it ---- */

/* A worker keeps the latest steps of each output in a ring of cells. A cell is two slabs: zeros, and then the step laid
 * out as in the sum, with zeros in its gaps. So a part's share of a slab is one run, wherever in the slab it starts. */
typedef struct {
  RowRunner *runner;
  char *cells;
  char **latest; /* per output: where its next step goes, or NULL if it feeds nothing */
} Feeder;

typedef struct {
  int output;
  int64_t first_slab;
  size_t ring_at; /* of the output's first step, in a feeder's cells */
  size_t indent;  /* the bytes of a slab that come before the part */
} FedPart;

typedef struct {
  const Call *call;
  int64_t steps; /* along the first axis of the fed parts */
  int64_t ring;  /* how many cells each output has, a power of two */
  size_t cell_bytes;
  int num_fed;
  FedPart parts[MOST_PARTS];
  Feeder *feeders;
} Feed;

ALWAYS_INLINE char *step_in_ring(const Feed *f, const Feeder *feeder, const FedPart *part, int64_t step) {
  return feeder->cells + part->ring_at + (size_t)(step & (f->ring - 1)) * f->cell_bytes;
}

/* A worker first repeats the few steps before its own, to fill its rings. For those it must not store the outputs that
 * feed nothing, because the worker that owns the steps does. */
ALWAYS_INLINE void compute_step(const Feed *f, const Feeder *feeder, int64_t step, bool own) {
  if (step < 0 || step >= f->steps) return;
  for (const FedPart *part = f->parts; part < f->parts + f->num_fed; part++)
    feeder->latest[part->output] = step_in_ring(f, feeder, part, step);
  run_rows(feeder->runner, step, feeder->latest, own);
}

/* Lists the runs that the fed parts add to a slab, and returns how many there are. */
static int list_terms(const Feed *f, const Feeder *feeder, int64_t slab, const char **terms) {
  int count = 0;
  for (const FedPart *part = f->parts; part < f->parts + f->num_fed; part++) {
    int64_t step = slab - part->first_slab;
    if (step >= 0 && step < f->steps) terms[count++] = step_in_ring(f, feeder, part, step) - part->indent;
  }
  return count;
}

static void add_fed_slabs(void *context, int64_t begin, int64_t end, int worker) {
  const Feed *f = context;
  const Call *c = f->call;
  const EmbedSumAttrs *a = c->attrs;
  const Feeder *feeder = &f->feeders[worker];
  DType dtype = dtype_of(c->out[0]);
  ElementLoop add_two = choose_loop(&add_loops, dtype),
              add_three = choose_loop(paired_loops(&add_loops, &add_loops, 0), dtype);
  size_t bytes = dtype_bytes(dtype);
  int64_t total = size_of(c->out[0]);
  int old_terms = c->accumulate;
  char *sum = (char *)data_of(c->out[0]) + (size_t)(begin * a->slab) * bytes;
  for (int64_t step = begin - a->farthest; step < begin - a->nearest; step++) compute_step(f, feeder, step, false);
  for (int64_t slab = begin; slab < end; slab++) {
    compute_step(f, feeder, slab - a->nearest, true);
    size_t size = (size_t)MIN(a->slab, total - slab * a->slab);
    const char *terms[MOST_PARTS + 1];
    terms[0] = sum;
    int count = old_terms + list_terms(f, feeder, slab, terms + old_terms);
    if (count == 0) memset(sum, 0, size * bytes);
    if (count == 1 && !old_terms) memcpy(sum, terms[0], size * bytes);
    for (int k = 1; k < count; k += 2)
      (k + 1 < count ? add_three : add_two)(size, sum, k == 1 ? terms[0] : sum, terms[k], terms[MIN(k + 1, count - 1)]);
    for (int k = 0; f->num_fed < c->num_in && k < c->num_in; k++)
      if (a->parts[k].source == NOT_FED) add_part(c, k, slab, 1);
    sum += size * bytes;
  }
}

static Feed feed_for(const Call *c) {
  const EmbedSumAttrs *a = c->attrs;
  size_t bytes = dtype_bytes(dtype_of(c->out[0])), slab_bytes = ROUND_UP((size_t)a->slab * bytes, CACHE_LINE_BYTES);
  Feed f = {c, a->parts[a->first_fed].walk.extent[0], 1, .cell_bytes = 2 * slab_bytes};
  while (f.ring <= a->farthest - a->nearest) f.ring *= 2;
  for (const EmbeddedPart *part = a->parts; part < a->parts + c->num_in; part++)
    if (part->source != NOT_FED)
      f.parts[f.num_fed++] =
          (FedPart){part->source, part->offset / a->slab, (size_t)(part->source * f.ring) * f.cell_bytes + slab_bytes,
                    (size_t)(part->offset % a->slab) * bytes};
  return f;
}

void run_fed_embed_sum(const Call *c, const Program *program, const Operand *in, const Result *out) {
  Scope *s = c->scope;
  const EmbedSumAttrs *a = c->attrs;
  Val sum = c->out[0];
  int workers = parallel_workers(adding_nanoseconds(c) + (double)size_of(c->in[a->first_fed]) * program->cost);
  Feed feed = feed_for(c);
  feed.feeders = SCRATCH(s, Feeder, workers);
  for (int worker = 0; worker < workers && !s->failed; worker++) {
    Feeder *feeder = &feed.feeders[worker];
    feeder->runner = new_row_runner(s, program, &a->parts[a->first_fed].walk, in, out);
    feeder->cells = scope_alloc_zeroed(s, (size_t)(program->num_outputs * feed.ring), feed.cell_bytes);
    feeder->latest = ZEROED_SCRATCH(s, char *, program->num_outputs);
  }
  if (!s->failed) parallel_for(workers, CEIL_DIV(size_of(sum), a->slab), add_fed_slabs, &feed);
}
