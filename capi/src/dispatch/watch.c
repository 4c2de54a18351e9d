#include "dispatch/watch.h"

#include <math.h>

/* From harmless to worst. */
typedef enum { FINITE, HAS_INFINITY, HAS_NAN } Anomaly;
static const char *const ANOMALY_NAMES[] = {"finite numbers", "an infinity", "a NaN"};

static Anomaly anomaly_in(Val x) {
  if (!present(x) || x.scope->failed || !data_of(x) || !dtype_is_float(dtype_of(x))) return FINITE;
  Scope *s = x.scope;
  size_t mark = scope_mark(s);
  if (dtype_of(x) == FLOAT16) x = converted_copy(x, FLOAT32);
  Anomaly worst = FINITE;
  for (int64_t i = 0; !s->failed && i < size_of(x) && worst != HAS_NAN; i++) {
    double value = dtype_of(x) == FLOAT64 ? ((const double *)data_of(x))[i] : ((const float *)data_of(x))[i];
    if (!isfinite(value)) worst = isnan(value) ? HAS_NAN : HAS_INFINITY;
  }
  scope_unwind(s, mark);
  return worst;
}

/* The worst among the values. Sets `*position` to the first that has it. */
static Anomaly worst_anomaly(const Val *values, int count, int *position) {
  Anomaly worst = FINITE;
  for (int i = 0; i < count; i++) {
    Anomaly anomaly = anomaly_in(values[i]);
    if (anomaly > worst) *position = i;
    worst = MAX(worst, anomaly);
  }
  return worst;
}

/* An infinity is no fault if it was asked for, as by full(), or came from an input: attention masks hold them. */
static void check_outputs(const Call *c, Anomaly given, int input) {
  Scope *s = c->scope;
  int output = 0;
  Anomaly made = worst_anomaly(c->out, op_visible_count(c->op, c->attrs), &output);
  if (made == FINITE || (made == HAS_INFINITY && (given != FINITE || c->num_in == 0))) return;
  if (given == FINITE)
    fail(s, "anomaly: %s produced %s in output %d", c->op->name, ANOMALY_NAMES[made], output);
  else
    fail(s, "anomaly: %s produced %s in output %d; its input %s held %s", c->op->name, ANOMALY_NAMES[made], output,
         op_input_name(s, c->op, c->attrs, input), ANOMALY_NAMES[given]);
}

void watch_forward(Call *c, void (*run)(Call *c)) {
  Scope *s = c->scope;
  int input = 0;
  Anomaly given = s->mode.finds_anomalies ? worst_anomaly(c->in, c->num_in, &input) : FINITE;
  int64_t start = profile_clock();
  s->mode.inside_operator = true;
  run(c);
  s->mode.inside_operator = false;
  profile_operator(s, false, c->op->name, start);
  if (s->mode.finds_anomalies && !s->failed) check_outputs(c, given, input);
  for (int i = 0; s->failed && i < c->num_out; i++) c->out[i] = poison(s);
}

/* A node that holds a graph, such as a CachedOp's, is not timed here, because its steps are timed one by one. */
void watch_backward(const Backward *b, void (*rule)(const Backward *b)) {
  Scope *s = b->scope;
  int output = 0;
  Anomaly given = s->mode.finds_anomalies ? worst_anomaly(b->out_grad, b->num_out, &output) : FINITE;
  int64_t start = profile_clock();
  rule(b);
  if (!b->op->gradient.inner_graph) profile_operator(s, true, b->op->name, start);
  for (int i = 0; s->mode.finds_anomalies && i < b->num_in; i++) {
    Anomaly made = b->wanted[i] ? anomaly_in(b->in_grad[i]) : FINITE;
    if (made != FINITE)
      fail(s, "anomaly: the backward pass of %s produced %s in the gradient of input %d, of shape %s; it was given %s",
           b->op->name, ANOMALY_NAMES[made], i, shape_text(shape_of(b->in[i])).text, ANOMALY_NAMES[given]);
  }
}
