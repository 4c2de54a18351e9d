#include "autograd/forward.h"

#include "autograd/sweep.h"
#include "autograd/variable.h"
#include "dispatch/trace.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/broadcast.h"
#include "tensor/sparse.h"

Val fresh_variable(Val x) {
  return x.scope->mode.trace ? mark_variable(Detach(x), NO_VAL, GRAD_NULL) : new_leaf(x, true, NULL);
}

/* ---- Rules made from gradient rules ---- */

/* A call of the gradient rule that wants no gradient yet. Its lists are scratch. */
static Backward backward_like(const Forward *f, const Val *out_grad, bool **wanted) {
  Scope *s = f->scope;
  *wanted = ZEROED_SCRATCH(s, bool, f->num_in);
  return (Backward){.scope = s,
                    .op = f->op,
                    .attrs = f->attrs,
                    .state = f->state,
                    .in = f->in,
                    .out = f->out,
                    .num_in = f->num_in,
                    .num_out = f->num_out,
                    .out_grad = out_grad,
                    .wanted = *wanted,
                    .in_grad = ZEROED_SCRATCH(s, Val, f->num_in),
                    .offers = ZEROED_SCRATCH(s, Offer, f->num_in),
                    .callback_training = s->mode.training};
}

/* The Jacobian is diagonal, so it is its own transpose. */
static void elementwise_jvp(const Forward *f) {
  Scope *s = f->scope;
  bool recording = s->mode.recording, *wanted;
  Backward b = backward_like(f, NULL, &wanted);
  for (int i = 0; i < f->num_in && !s->failed; i++) {
    if (!present(f->in_tangent[i])) continue;
    b.out_grad = &f->in_tangent[i];
    wanted[i] = true;
    /* The fused rule sums the gradient of a single number over the result, and the recorded rule does not. */
    s->mode.recording |= !s->mode.trace && size_of(f->in[i]) == 1;
    f->op->vjp(&b);
    s->mode.recording = recording;
    wanted[i] = false;
    if (present(b.in_grad[i]))
      f->out_tangent[0] = present(f->out_tangent[0]) ? Add(f->out_tangent[0], b.in_grad[i]) : b.in_grad[i];
  }
}

/* Whether elementwise_jvp() would compute in float16, because it runs the rule operator by operator. */
static bool needs_float32(const Forward *f) {
  if (!f->op->element || dtype_of(f->out[0]) != FLOAT16) return false;
  for (int i = 0; i < f->num_in; i++)
    if (present(f->in_tangent[i]) && size_of(f->in[i]) == 1) return true;
  return !is_plain(f->scope);
}

/* For the reason that run_in_float32() in backward.c gives. */
static void elementwise_jvp_in_float32(const Forward *narrow) {
  Forward f = *narrow;
  Val *in = SCRATCH(f.scope, Val, 2 * f.num_in), out = widened(f.out[0]);
  if (f.scope->failed) return;
  for (int i = 0; i < f.num_in; i++) in[i] = widened(f.in[i]), in[f.num_in + i] = widened(f.in_tangent[i]);
  f.in = in;
  f.in_tangent = in + f.num_in;
  f.out = &out;
  elementwise_jvp(&f);
  if (present(f.out_tangent[0])) f.out_tangent[0] = Cast(f.out_tangent[0], FLOAT16);
}

/* A rule's gradient only broadcasts with its input, and the reverse sweep fits it. This is the transpose of that. */
static Val fit_tangent(Val tangent, Val gradient) {
  Shape both;
  if (!broadcast_shapes(shape_of(tangent), shape_of(gradient), &both)) return tangent;
  return SumTo(BroadcastTo(tangent, &both), shape_of(gradient));
}

void transpose_rule(const Forward *f, void (*vjp)(const Backward *b)) {
  Scope *s = f->scope;
  Val *cotangents = SCRATCH(s, Val, f->num_out), *seeds = ZEROED_SCRATCH(s, Val, f->num_in);
  bool *all = SCRATCH(s, bool, f->num_out), *wanted, recording = s->mode.recording;
  Backward b = backward_like(f, cotangents, &wanted);
  if (s->failed) return;
  for (int k = 0; k < f->num_out; k++) cotangents[k] = fresh_variable(ZerosLike(f->out[k]));
  for (int i = 0; i < f->num_in; i++) wanted[i] = present(f->in_tangent[i]);
  memset(all, true, (size_t)f->num_out);
  s->mode.recording = true;
  if (!s->failed) vjp(&b);
  s->mode.recording = recording;
  for (int i = 0; i < f->num_in; i++)
    if (wanted[i] && present(b.in_grad[i])) seeds[i] = fit_tangent(f->in_tangent[i], b.in_grad[i]);
  differentiate_part(s, &(GraphPart){cotangents, b.in_grad, f->num_out, .num_out = f->num_in}, all, seeds,
                     f->out_tangent);
}

static void transposed_vjp(const Forward *f) { transpose_rule(f, f->op->vjp); }

void refuse_loss_head(Scope *s, const Op *op) {
  fail(s,
       "forward mode cannot pass through %s, whose gradient is a convention and not its derivative; use reverse mode",
       op->name);
}

static void run_rule(const Forward *f) {
  const Op *op = f->op;
  if (is_loss_head(op, f->attrs)) refuse_loss_head(f->scope, op);
  if (f->scope->failed) return;
  if (needs_float32(f))
    elementwise_jvp_in_float32(f);
  else
    (op->jvp ? op->jvp : op->element ? elementwise_jvp : transposed_vjp)(f);
}

/* ---- The sweep ---- */

typedef struct {
  size_t first_tangent; /* of its outputs, in ForwardSweep.tangents */
  size_t readers;       /* edges and heads that have yet to read them */
} ForwardNote;

typedef struct {
  Scope *scope;
  Walk walk;
  ForwardNote *notes; /* per visit */
  Tensor **tangents;  /* per output of each visit; retained, and NULL for zero */
  size_t num_tangents;
} ForwardSweep;

Walk walk_part(Scope *s, const GraphPart *part) {
  Walk walk = {.tracked_only = true, .earliest_birth = UINT64_MAX};
  for (int i = 0; i < part->num_in && !s->failed; i++) {
    if (!is_tracked(part->in[i])) continue;
    walk_stop_at(s, &walk, part->in[i].t->node);
    walk.earliest_birth = MIN(walk.earliest_birth, part->in[i].t->node->birth + 1);
  }
  walk.earliest_birth = MAX(walk.earliest_birth, part->earliest_birth);
  for (int k = 0; k < part->num_out; k++)
    if (is_tracked(part->out[k])) walk_from(s, &walk, part->out[k].t->node);
  return walk;
}

static Tensor **tangent_slot(const ForwardSweep *sweep, int32_t visit, uint32_t output) {
  return &sweep->tangents[sweep->notes[visit].first_tangent + output];
}

static Val tangent_of(const ForwardSweep *sweep, int32_t visit, uint32_t output) {
  Tensor *tangent = visit == NOT_FOUND ? NULL : *tangent_slot(sweep, visit, output);
  return tangent ? hold(sweep->scope, tangent) : NO_VAL;
}

static int32_t visit_of(const ForwardSweep *sweep, Val x) {
  return is_tracked(x) ? walk_find(&sweep->walk, x.t->node) : NOT_FOUND;
}

static bool plan_forward(ForwardSweep *sweep, const GraphPart *part) {
  Scope *s = sweep->scope;
  if (!(sweep->notes = ZEROED_SCRATCH(s, ForwardNote, sweep->walk.visits.count))) return false;
  for (size_t v = 0; v < sweep->walk.visits.count; v++) {
    const Visit *visit = &sweep->walk.visits.items[v];
    if (visit->consumed && visit->node->birth >= sweep->walk.earliest_birth)
      return fail(
          s,
          "the results depend on one of %s, but a backward pass has freed its graph; give that pass retain_graph=True",
          visit->node->op->name);
    sweep->notes[v].first_tangent = sweep->num_tangents;
    sweep->num_tangents += visit->node->num_out;
  }
  for (size_t e = 0; e < sweep->walk.edges.count; e++)
    if (sweep->walk.edges.items[e] != NOT_FOUND) sweep->notes[sweep->walk.edges.items[e]].readers++;
  for (int k = 0; k < part->num_out; k++)
    if (is_tracked(part->out[k])) sweep->notes[visit_of(sweep, part->out[k])].readers++;
  return (sweep->tangents = ZEROED_SCRATCH(s, Tensor *, sweep->num_tangents));
}

/* Sets the tangents of a node's inputs, and returns whether there is any. */
static bool gather_tangents(const ForwardSweep *sweep, const Visit *visit, Val *tangents) {
  const Node *node = visit->node;
  bool any = false;
  for (uint32_t i = 0; i < node->num_in; i++) {
    bool flows = node->op->vjp && !has_position(node->op->gradient.never_for, (int)i);
    tangents[i] = flows ? tangent_of(sweep, walk_producer(&sweep->walk, visit, i), node->slots[i].output) : NO_VAL;
    any |= present(tangents[i]);
  }
  return any;
}

/* A rule that runs a client's code or a graph again needs its inputs' history, whether or not it is recorded. */
static void push_through(const ForwardSweep *sweep, int32_t v) {
  Scope *s = sweep->scope;
  const Visit *visit = &sweep->walk.visits.items[v];
  Node *node = visit->node;
  uint32_t num_in = node->num_in, slots = num_in + node->num_out;
  Val *values = ZEROED_SCRATCH(s, Val, 2 * slots);
  if (!values || !gather_tangents(sweep, visit, values + slots)) return;
  Val *tangents = values + slots;
  bool is_linked = s->mode.recording || s->mode.trace || node->state;
  for (uint32_t i = 0; i < slots; i++) values[i] = value_for_rule(s, node, i, is_linked);
  s->mode.training = node->training;
  run_rule(&(Forward){s, node->op, node_attrs(node), node->state, values, values + num_in, (int)num_in,
                      (int)node->num_out, tangents, tangents + num_in});
  for (uint32_t i = num_in; i < slots && !s->failed; i++)
    if (present(tangents[i]))
      *tangent_slot(sweep, v, i - num_in) = object_retain(BroadcastTo(tangents[i], shape_of(values[i])).t);
}

static void release_spent_tangents(const ForwardSweep *sweep, const Visit *visit) {
  for (uint32_t i = 0; i < visit->node->num_in; i++) {
    int32_t producer = walk_producer(&sweep->walk, visit, i);
    if (producer == NOT_FOUND || --sweep->notes[producer].readers > 0) continue;
    for (uint32_t k = 0; k < sweep->walk.visits.items[producer].node->num_out; k++) {
      object_release(*tangent_slot(sweep, producer, k));
      *tangent_slot(sweep, producer, k) = NULL;
    }
  }
}

static void run_sweep(const ForwardSweep *sweep, const GraphPart *part, const Val *in_tangents) {
  Scope *s = sweep->scope;
  for (int i = 0; i < part->num_in; i++) {
    if (!present(in_tangents[i]) || !is_tracked(part->in[i])) continue;
    Val x = part->in[i], tangent = densified(in_tangents[i]);
    if (!s->mode.recording) tangent = Detach(tangent);
    if (!s->failed) *tangent_slot(sweep, visit_of(sweep, x), (uint32_t)x.t->output) = object_retain(tangent.t);
  }
  size_t mark = scope_mark(s);
  for (size_t v = 0; v < sweep->walk.visits.count && !s->failed; v++) {
    push_through(sweep, (int32_t)v);
    scope_unwind(s, mark);
    release_spent_tangents(sweep, &sweep->walk.visits.items[v]);
  }
}

void push_forward(Scope *s, const GraphPart *part, const Val *in_tangents, Val *out_tangents) {
  if (s->mode.trace) current_trace(s)->keeps_composites = false; /* tells an export to capture again */
  bool training = s->mode.training;
  ForwardSweep sweep = {s, .walk = walk_part(s, part)};
  if (plan_forward(&sweep, part)) run_sweep(&sweep, part, in_tangents);
  for (int k = 0; k < part->num_out; k++) {
    Val y = part->out[k];
    out_tangents[k] = s->failed ? NO_VAL : tangent_of(&sweep, visit_of(&sweep, y), (uint32_t)y.t->output);
  }
  for (size_t i = 0; sweep.tangents && i < sweep.num_tangents; i++) object_release(sweep.tangents[i]);
  walk_close(&sweep.walk);
  s->mode.training = training;
}
