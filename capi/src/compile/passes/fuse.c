/* A group of elementwise instructions stays open until something outside it reads one of its results; then it is
 * emitted as a program. Since nothing depends on an open group, any two can be joined without making a cycle. */
#include "compile/passes.h"
#include "fuse/elementwise.h"

enum {
  NO_GROUP = -1,
  MAX_MEMBERS = 4096,
  /* An open group keeps its inputs alive, and a program streams through all of them at once. */
  MAX_LARGE_INPUTS = 24,
  LARGE_BYTES = 4096,
  SHARED_BYTES = 64 << 10, /* a smaller array is read a second time from a near cache */
};

/* One per instruction. It stands for a whole group if it is its own `group`. */
typedef struct {
  int32_t group, next; /* the members are a list, producers first */
  int32_t first, last, members, large_inputs;
  ValueId domain;
  int64_t row;      /* the length of the rows that its sums see, or 0 */
  bool needs_shape; /* an operand is broadcast along some axes only, so the domain's shape matters and not just its size
                     */
  bool is_open;
} Member;

typedef struct {
  int32_t member;   /* the instruction that gives it, if that is in a group */
  int32_t known_to; /* the group whose program has it as `in_program` */
  int in_program;
  int32_t last_use; /* a member that reads it, and whose result only a kernel reads; or NO_GROUP */
  bool is_stored;   /* something that no program can do reads it */
} Note;

typedef struct {
  Scope *scope;
  Plan *plan;
  Instructions old;
  Member *members;
  Note *notes; /* per value */
  int32_t *readers;
  VECTOR(ValueId) in, out; /* of the program that is being built */
} Fusion;

static int32_t group_of(const Fusion *f, int32_t member) {
  Member *members = f->members;
  while (members[member].group != member) member = members[member].group = members[members[member].group].group;
  return member;
}

static int32_t open_group_giving(const Fusion *f, ValueId id) {
  int32_t member = f->notes[root_of(f->plan, id)].member;
  int32_t group = member == NO_GROUP ? NO_GROUP : group_of(f, member);
  return group != NO_GROUP && f->members[group].is_open ? group : NO_GROUP;
}

static int64_t domain_size(const Fusion *f, int32_t group) { return value_at(f->plan, f->members[group].domain)->size; }

static int program_operand(Fusion *f, ProgramBuilder *builder, int32_t group, ValueId id) {
  const Plan *plan = f->plan;
  double number;
  builder->dtype = value_at(plan, id)->dtype;
  if (is_known_scalar(plan, id, &number)) return program_constant(builder, number);
  if (is_whole(plan, id) && value_at(plan, id)->size == domain_size(f, group)) id = root_of(plan, id);
  Note *note = &f->notes[id];
  if (open_group_giving(f, id) == group) {
    f->readers[id]--;
  } else if (note->known_to != group && VECTOR_PUSH(f->scope, &f->in, id)) {
    note->known_to = group;
    note->in_program = program_input(builder);
  }
  return note->in_program;
}

static void add_steps(Fusion *f, ProgramBuilder *builder, int32_t group) {
  for (int32_t m = f->members[group].first; m != NO_GROUP; m = f->members[m].next) {
    const Instruction *i = &f->old.items[m];
    int in[MAX_ARITY] = {0};
    for (int k = 0; k < i->num_in; k++) in[k] = program_operand(f, builder, group, inputs_of(f->plan, i)[k]);
    ValueId out = outputs_of(f->plan, i)[0];
    DType from = value_at(f->plan, inputs_of(f->plan, i)[0])->dtype, to = value_at(f->plan, out)->dtype;
    /* The other members are casts, and sums, which the run adds up as it stores them. */
    f->notes[out].in_program = i->op->element ? program_operator(builder, i->op, i->attrs, from, in, i->num_in)
                                              : program_convert(builder, in[0], to);
  }
}

static void close_group(Fusion *f, int32_t group) {
  Scope *s = f->scope;
  Plan *plan = f->plan;
  Member *g = &f->members[group];
  size_t mark = scope_mark(s);
  ProgramBuilder builder = {.scope = s};
  f->in.count = f->out.count = 0;
  add_steps(f, &builder, group);
  for (int32_t m = g->first; m != NO_GROUP; m = f->members[m].next) {
    ValueId out = outputs_of(plan, &f->old.items[m])[0];
    if (f->readers[out] > 0 && VECTOR_PUSH(s, &f->out, out)) program_output(&builder, f->notes[out].in_program);
  }
  g->is_open = false;
  Instruction fused = {.program = program_finish(&builder),
                       .domain = g->domain,
                       .num_in = (int32_t)f->in.count,
                       .num_out = (int32_t)f->out.count,
                       .phase = f->old.items[group].phase};
  plan_retain(s, plan, fused.program);
  set_operands(s, plan, &fused, f->in.items, f->out.items);
  if (fused.num_out > 0) emit(s, plan, &fused);
  scope_unwind(s, mark);
}

/* A sum over rows or columns joins a group only if that may spare storing what it sums. */
static bool joins_as_sum(const Fusion *f, const Instruction *i, SinkMode sink) {
  if (sink == SINK_STORE) return false;
  ValueId in = inputs_of(f->plan, i)[0];
  return open_group_giving(f, in) != NO_GROUP && (sink == SINK_SUM || !f->notes[root_of(f->plan, in)].is_stored);
}

/* Whether the operand is an elementwise result of the open group, element for element with `size` others. */
static bool flows_in_step(const Fusion *f, ValueId operand, int32_t group, int64_t size) {
  return is_whole(f->plan, operand) && value_at(f->plan, operand)->size == size && domain_size(f, group) == size;
}

static bool can_join(const Fusion *f, const Member *a, const Member *b) {
  return a->members + b->members <= MAX_MEMBERS && a->large_inputs + b->large_inputs <= MAX_LARGE_INPUTS &&
         (!a->row || !b->row || a->row == b->row) &&
         (!a->needs_shape || !b->needs_shape ||
          shape_equal(&value_at(f->plan, a->domain)->shape, &value_at(f->plan, b->domain)->shape));
}

/* Puts the members of `earlier` before those of `group`. */
static void join(Fusion *f, int32_t group, int32_t earlier) {
  Member *g = &f->members[group], *other = &f->members[earlier];
  f->members[other->last].next = g->first;
  g->first = other->first;
  g->members += other->members;
  g->large_inputs += other->large_inputs;
  if (other->needs_shape) g->domain = other->domain;
  g->needs_shape |= other->needs_shape;
  g->row = MAX(g->row, other->row);
  other->group = group;
}

static bool heads_open_group(const Fusion *f, int32_t member) {
  return member != NO_GROUP && f->members[member].group == member && f->members[member].is_open;
}

/* Before a group is closed, it takes in the groups that read the same large arrays and that will grow no further. So
 * x * y and x * z become one program, which reads x once. */
static void join_siblings(Fusion *f, int32_t group) {
  for (int32_t m = f->members[group].first; m != NO_GROUP; m = f->members[m].next) {
    const Instruction *i = &f->old.items[m];
    for (int k = 0; k < i->num_in; k++) {
      int32_t sibling = f->notes[root_of(f->plan, inputs_of(f->plan, i)[k])].last_use;
      if (sibling != group && heads_open_group(f, sibling) && domain_size(f, sibling) == domain_size(f, group) &&
          can_join(f, &f->members[group], &f->members[sibling]))
        join(f, group, sibling);
    }
  }
}

static void note_last_uses(Fusion *f, int32_t n) {
  const Instruction *i = &f->old.items[n];
  ValueId out = outputs_of(f->plan, i)[0];
  for (int k = 0; f->notes[out].is_stored && f->readers[out] == 1 && k < i->num_in; k++) {
    const Value *operand = value_at(f->plan, inputs_of(f->plan, i)[k]);
    int32_t *noted = &f->notes[operand->root].last_use;
    if (value_bytes(operand) >= SHARED_BYTES && !heads_open_group(f, *noted)) *noted = n;
  }
}

static void start_group(Fusion *f, int32_t n, ValueId domain) {
  const Plan *plan = f->plan;
  const Instruction *i = &f->old.items[n];
  int64_t size = value_at(plan, domain)->size;
  Member *g = &f->members[n];
  *g = (Member){.group = n, .next = NO_GROUP, .first = n, .last = n, .members = 1, .domain = domain, .is_open = true};
  const Value *result = value_at(plan, outputs_of(plan, i)[0]);
  g->row = summed_row(result->sink, size, result->size);
  for (int k = 0; k < i->num_in; k++) {
    ValueId operand = inputs_of(plan, i)[k];
    const Value *value = value_at(plan, operand);
    int32_t source = open_group_giving(f, operand);
    if (source != NO_GROUP && !flows_in_step(f, operand, source, size)) close_group(f, source);
    g->needs_shape |= value->size != size && value->size != 1;
    g->large_inputs += source == NO_GROUP && value_bytes(value) >= LARGE_BYTES;
  }
  for (int k = 0; k < i->num_in; k++) {
    int32_t source = open_group_giving(f, inputs_of(plan, i)[k]);
    if (source == NO_GROUP || source == n) continue;
    if (can_join(f, g, &f->members[source]))
      join(f, n, source);
    else
      close_group(f, source);
  }
  f->notes[outputs_of(plan, i)[0]].member = n;
}

static void take_instruction(Fusion *f, int32_t n) {
  const Plan *plan = f->plan;
  const Instruction *i = &f->old.items[n];
  SinkMode sink = sum_sink(plan, i);
  if (is_fusable(plan, i)) {
    start_group(f, n, outputs_of(plan, i)[0]);
    note_last_uses(f, n);
  } else if (joins_as_sum(f, i, sink)) {
    value_at(plan, outputs_of(plan, i)[0])->sink = sink;
    start_group(f, n, inputs_of(plan, i)[0]);
  } else {
    for (int k = 0; k < i->num_in; k++) {
      int32_t source = open_group_giving(f, inputs_of(plan, i)[k]);
      if (source == NO_GROUP) continue;
      join_siblings(f, source);
      close_group(f, source);
    }
    emit(f->scope, f->plan, i);
  }
}

/* No group may slip past the end of its phase, or past a write to what it reads. */
static bool is_barrier(const Fusion *f, size_t n) {
  const Instruction *i = &f->old.items[n];
  return n == f->old.count || i->op->effects.mutates || (n > 0 && i->phase != i[-1].phase);
}

void fuse(Scope *s, Plan *plan) {
  Fusion f = {s, plan, .readers = count_readers(s, plan)};
  f.old = take_instructions(s, plan);
  f.members = ZEROED_SCRATCH(s, Member, f.old.count);
  f.notes = SCRATCH(s, Note, plan->values.count);
  for (size_t id = 0; f.notes && id < plan->values.count; id++)
    f.notes[id] = (Note){NO_GROUP, .known_to = NO_GROUP, .last_use = NO_GROUP};
  for (const Instruction *i = f.old.items; f.notes && i < f.old.items + f.old.count; i++) {
    bool is_kernel = !is_fusable(plan, i) && sum_sink(plan, i) == SINK_STORE;
    for (int k = 0; is_kernel && k < i->num_in; k++) f.notes[root_of(plan, inputs_of(plan, i)[k])].is_stored = true;
  }
  for (int32_t n = 0, unclosed = 0; (size_t)n <= f.old.count && !s->failed; n++) {
    for (; is_barrier(&f, (size_t)n) && unclosed < n; unclosed++)
      if (f.members[unclosed].is_open && f.members[unclosed].group == unclosed) close_group(&f, unclosed);
    if ((size_t)n < f.old.count) take_instruction(&f, n);
  }
  VECTOR_FREE(&f.in);
  VECTOR_FREE(&f.out);
}
