/* Gradient rules of elementwise operators, traced into programs. */
#include "base/memo.h"
#include "dispatch/trace.h"
#include "dispatch/walk.h"
#include "fuse/elementwise.h"

/* A rule's arguments, which are also its program's inputs. */
enum { ARG_G, ARG_OPERANDS, ARG_Y = ARG_OPERANDS + MAX_ARITY, NUM_ARGS };
enum { NO_GRADIENT = -1, SAME_AS_G = -2 };

typedef struct {
  Object object;
  Program *program;
  int gradient[MAX_ARITY]; /* per operand: an output of the program, NO_GRADIENT or SAME_AS_G */
} TracedRule;

static void traced_rule_destroy(void *self) {
  object_release(((TracedRule *)self)->program);
  mem_free(self, sizeof(TracedRule));
}

static const ObjectType traced_rule_type = {"a traced rule", traced_rule_destroy};

static Val call_rule(const ElementFunction *f, int operand, const Val *args) {
  const Val *x = args + ARG_OPERANDS;
  if (f->unary_vjp) return f->unary_vjp(args[ARG_G], x[0], args[ARG_Y]);
  if (f->ternary_vjp[operand]) return f->ternary_vjp[operand](args[ARG_G], x[0], x[1], x[2]);
  if (operand < COUNT_OF(f->binary_vjp) && f->binary_vjp[operand])
    return f->binary_vjp[operand](args[ARG_G], x[0], x[1], args[ARG_Y]);
  return NO_VAL;
}

static int translate_node(ProgramBuilder *builder, const Walk *walk, const Visit *visit, const int *values) {
  const Node *node = visit->node;
  if (node->op == &op_variable) return program_input(builder);
  if (node->op == &op_literal) return program_constant(builder, ((const LiteralAttrs *)node_attrs(node))->value);
  if (!REQUIRE(builder->scope, node->op->element, "an elementwise rule uses %s, which is not elementwise",
               node->op->name))
    return 0;
  int inputs[MAX_ARITY] = {0};
  for (uint32_t i = 0; i < node->num_in; i++) inputs[i] = values[walk_producer(walk, visit, i)];
  return program_operator(builder, node->op, node_attrs(node), builder->dtype, inputs, (int)node->num_in);
}

/* The arguments are walked first, so they become the program's inputs in their own order. */
static void translate(Scope *s, TracedRule *rule, DType dtype, const Val *args, const Val *gradients) {
  Walk walk = {0};
  int32_t roots[MAX_ARITY];
  for (int i = 0; i < NUM_ARGS; i++) walk_from(s, &walk, args[i].t->node);
  for (int k = 0; k < MAX_ARITY; k++)
    roots[k] = present(gradients[k]) ? walk_from(s, &walk, gradients[k].t->node) : NOT_FOUND;
  ProgramBuilder builder = {.scope = s, .dtype = dtype};
  int *values = SCRATCH(s, int, walk.visits.count);
  for (size_t v = 0; v < walk.visits.count && !s->failed; v++)
    values[v] = translate_node(&builder, &walk, &walk.visits.items[v], values);
  for (int k = 0; k < MAX_ARITY && !s->failed; k++)
    rule->gradient[k] = roots[k] == NOT_FOUND ? NO_GRADIENT
                        : roots[k] == ARG_G   ? SAME_AS_G
                                              : program_output(&builder, values[roots[k]]);
  rule->program = object_retain(program_finish(&builder));
  walk_close(&walk);
}

static NEVER_INLINE TracedRule *trace_rule(Scope *s, const ElementFunction *f, DType dtype, unsigned wanted) {
  TracedRule *rule = scope_new_object(s, &traced_rule_type, sizeof(TracedRule));
  Mode outer = start_trace(s);
  s->mode.recording = false;
  Val args[NUM_ARGS], gradients[MAX_ARITY];
  for (int i = 0; i < NUM_ARGS; i++) args[i] = trace_input(s, &SCALAR_SHAPE, dtype, false);
  for (int k = 0; k < MAX_ARITY; k++) gradients[k] = has_position(wanted, k) ? call_rule(f, k, args) : NO_VAL;
  s->mode = outer;
  if (!s->failed) translate(s, rule, dtype, args, gradients);
  return rule;
}

/* `wanted` has one bit per operand. NULL on failure. */
static const TracedRule *traced_rule(Scope *s, const ElementFunction *f, DType dtype, unsigned wanted) {
  dtype = dtype == FLOAT64 ? FLOAT64 : FLOAT32;
  unsigned variant = wanted << 1 | (dtype == FLOAT64);
  const TracedRule *known = memo_get(f, variant);
  return known ? known : memo_put(s, f, variant, trace_rule(s, f, dtype, wanted));
}

static int operand_of_input(const Op *op, int input) { return input + op->scalar_first; }

Saves elementwise_saves(const Call *c) {
  unsigned wanted = 0;
  for (int i = 0; i < c->num_in; i++) wanted |= (unsigned)is_tracked(c->in[i]) << operand_of_input(c->op, i);
  const TracedRule *rule = traced_rule(c->scope, c->op->element, dtype_of(c->out[0]), wanted);
  if (!rule) return (Saves){0};
  const int32_t *last_read = rule->program->last_read;
  Saves saves = {.outputs = last_read[ARG_Y] != NEVER};
  for (int i = 0; i < c->num_in; i++)
    if (last_read[ARG_OPERANDS + operand_of_input(c->op, i)] != NEVER) saves.inputs |= AT(i);
  return saves;
}

static void run_unfused(const Backward *b) {
  Val args[NUM_ARGS] = {[ARG_G] = b->out_grad[0], [ARG_Y] = b->out[0]};
  for (int k = 0; k < b->op->element->loops->arity; k++) {
    int source = operand_source(b->op, b->num_in, k);
    args[ARG_OPERANDS + k] = source >= 0 ? b->in[source] : Like(b->out[0], scalar_operand(b->attrs, source));
  }
  for (int i = 0; i < b->num_in; i++)
    if (b->wanted[i]) b->in_grad[i] = call_rule(b->op->element, operand_of_input(b->op, i), args);
}

/* Chooses where the gradient of an input goes. `*g_is_spare` says that g's buffer is nobody else's. */
static Result place_gradient(const Backward *b, int input, const Program *program, int output, bool *g_is_spare) {
  Scope *s = b->scope;
  Val x = b->in[input], y = b->out[0], *gradient = &b->in_grad[input];
  Offer offer = b->offers[input];
  bool real = dtype_is_real(dtype_of(y));
  SinkMode sink = SINK_STORE;
  if (offer.buffer && size_of(x) == size_of(y) && (real || !offer.holds_sum)) {
    *gradient = (Val){s, offer.buffer};
    sink = offer.holds_sum ? SINK_ADD : SINK_STORE;
  } else if (size_of(x) == 1 && size_of(y) != 1) {
    *gradient = new_array(s, shape_of(x), dtype_of(y));
    sink = SINK_SUM;
  } else if (*g_is_spare && program_can_overwrite(program, ARG_G, output)) {
    *gradient = b->out_grad[0];
    *g_is_spare = false;
  } else {
    *gradient = new_array(s, shape_of(y), dtype_of(y));
  }
  return (Result){data_of(*gradient), dtype_of(y), .sink = sink};
}

static void run_fused(const Backward *b, const TracedRule *rule) {
  Val g = b->out_grad[0], y = b->out[0];
  bool g_is_spare = is_unshared(g.t) && shape_equal(shape_of(g), shape_of(y));
  for (int i = 0; i < b->num_in; i++)
    if (rule->gradient[operand_of_input(b->op, i)] == SAME_AS_G) {
      b->in_grad[i] = g;
      g_is_spare = false;
    }
  if (rule->program->num_outputs == 0) return;
  Result results[MAX_ARITY];
  for (int i = 0; i < b->num_in; i++) {
    int output = rule->gradient[operand_of_input(b->op, i)];
    if (output >= 0) results[output] = place_gradient(b, i, rule->program, output, &g_is_spare);
  }
  Operand args[NUM_ARGS] = {[ARG_G] = {data_of(g), shape_of(g), .dtype = dtype_of(g)},
                            [ARG_Y] = {data_of(y), shape_of(y), .dtype = dtype_of(y)}};
  double scalars[MAX_ARITY];
  for (int k = 0; k < b->op->element->loops->arity; k++)
    args[ARG_OPERANDS + k] = element_operand(b->op, b->attrs, b->in, b->num_in, k, &scalars[k]);
  program_run(b->scope, rule->program, shape_of(y), args, results);
}

void elementwise_vjp(const Backward *b) {
  Scope *s = b->scope;
  if (s->mode.recording || s->mode.trace || !dtype_is_float(dtype_of(b->out[0]))) {
    run_unfused(b);
    return;
  }
  unsigned wanted = 0;
  for (int i = 0; i < b->num_in; i++) wanted |= (unsigned)b->wanted[i] << operand_of_input(b->op, i);
  const TracedRule *rule = traced_rule(s, b->op->element, dtype_of(b->out[0]), wanted);
  if (rule) run_fused(b, rule);
}
