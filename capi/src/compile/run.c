#include "compile/run.h"

#include "base/profile.h"
#include "compile/direct.h"
#include "compile/embed_sum.h"
#include "dispatch/kernel.h"
#include "kernels/gemm.h"
#include "tensor/packed.h"

/* The operand lists have room for any instruction. */
typedef struct Machine {
  Scope *scope;
  const Plan *plan;
  Tensor *const *bases;
  const bool *adds;
  const RandomStream *keys;
  Tensor *tensors;
  int num_tensors;
  Val *values;
  Operand *operands;
  Result *results;
  Tensor *scratch;
  char *work; /* for the direct forms */
} Machine;

static char *address_of(const Machine *m, const Value *value) { return m->bases[value->base]->data + value->at; }

/* The tensors belong to the machine. Their counts are too high to fall to zero, or to pass for unshared. They
 * are made on demand, since the instructions with hundreds of operands are programs, which need none. */
static void make_tensors(Machine *m, int count) {
  while (m->num_tensors < count) {
    int k = m->num_tensors++;
    m->tensors[k] = (Tensor){.object = {&tensor_type, {INTPTR_MAX / 2}}, .device = m->scope->mode.device};
    m->values[k] = (Val){m->scope, &m->tensors[k]};
  }
}

static Call kernel_call(Machine *m, const Instruction *i) {
  make_tensors(m, i->num_in + i->num_out);
  const ValueId *operands = inputs_of(m->plan, i);
  for (int k = 0; k < i->num_in + i->num_out; k++) {
    const Value *value = value_at(m->plan, operands[k]);
    Tensor *tensor = &m->tensors[k];
    tensor->data = address_of(m, value);
    tensor->storage = m->bases[value->base]->storage;
    tensor->size = value->size;
    tensor->dtype = value->dtype;
    tensor->shape = value->shape;
  }
  m->scope->subject = i->op->name;
  m->scope->mode.training = i->training;
  Val *out = m->values + i->num_in;
  if (i->accumulates) copy_values(out[0], out[-1]);
  return (Call){m->scope,
                i->op,
                i->attrs,
                m->values,
                i->num_in - i->accumulates,
                i->num_out,
                out,
                .random_key = i->op->effects.random ? random_key_at(m->keys, i->random_ordinal) : 0,
                .accumulate = i->accumulates};
}

/* Fills the lists of operands and results, and returns the domain. */
static const Shape *bind_program(const Machine *m, const Instruction *i) {
  const Value *domain = value_at(m->plan, i->domain);
  const ValueId *in = inputs_of(m->plan, i), *out = outputs_of(m->plan, i);
  for (int k = 0; k < i->num_in; k++) {
    const Value *value = value_at(m->plan, in[k]);
    m->operands[k] =
        (Operand){address_of(m, value), &(value->size == domain->size && !value->strides ? domain : value)->shape,
                  value->dtype, value->strides};
  }
  for (int k = 0; k < i->num_out; k++) {
    const Value *value = value_at(m->plan, out[k]);
    m->results[k] =
        (Result){address_of(m, value), value->dtype, m->adds && m->adds[value->base] ? SINK_ADD : value->sink,
                 .row = summed_row(value->sink, domain->size, value->size)};
  }
  return &domain->shape;
}

typedef struct {
  const Gemm *product;
  const ProgramRun *program;
} Epilogue;

/* The result is dense, so a block of whole rows is one run of elements. */
static void run_epilogue(void *context, const GemmBlock *block, int worker) {
  const Epilogue *epilogue = context;
  const Gemm *product = epilogue->product;
  int64_t first = block->item * product->c_batch_stride + block->row * product->c_row_stride + block->column;
  int64_t rows_per_run = block->columns == product->c_row_stride ? block->rows : 1;
  for (int64_t row = 0; row < block->rows; row += rows_per_run)
    program_run_range(epilogue->program, worker, first + row * product->c_row_stride, rows_per_run * block->columns);
}

static void run_with_epilogue(Machine *m, const Instruction *i) {
  Scope *s = m->scope;
  size_t mark = scope_mark(s);
  Call call = kernel_call(m, i);
  Gemm product;
  int64_t items = i->op->shortcuts.product(&call, &product);
  const Shape *domain = bind_program(m, i + 1);
  Epilogue epilogue = {
      &product, program_prepare(s, i[1].program, domain, m->operands, m->results, gemm_workers(&product, items))};
  product.epilogue = run_epilogue;
  product.epilogue_context = &epilogue;
  gemm_batch(s, &product, items);
  scope_unwind(s, mark);
}

static void run_feeding(Machine *m, const Instruction *i) {
  size_t mark = scope_mark(m->scope);
  Call call = kernel_call(m, i + 1);
  bind_program(m, i);
  run_fed_embed_sum(&call, i->program, m->operands, m->results);
  scope_unwind(m->scope, mark);
}

/* A loop's own plans take their inputs for weights, and may keep packed copies of them. This plan writes over its
 * results without announcing it, so copies of those must not outlast the loop. */
static void forget_packed_results(const Machine *m, const Instruction *i) {
  for (int k = 0; k < i->num_in + i->num_out; k++) {
    int base = value_at(m->plan, inputs_of(m->plan, i)[k])->base;
    bool is_result = base != BASE_CONSTANTS && (base < input_port(0) || base >= output_port(m->plan, 0));
    if (is_result && m->bases[base]->storage->is_watched) drop_packed_copies(m->bases[base]->storage);
  }
}

static Machine machine_for(Scope *s, const Plan *const *plans, int count, Phase phase) {
  size_t scratch_bytes = 0, direct_bytes = 0;
  int32_t operands = 0;
  for (int k = 0; k < count; k++) {
    scratch_bytes = MAX(scratch_bytes, plans[k]->scratch_bytes[phase]);
    direct_bytes = MAX(direct_bytes, plans[k]->direct_bytes);
    operands = MAX(operands, plans[k]->most_operands);
  }
  Machine m = {s, .tensors = SCRATCH(s, Tensor, operands)};
  m.values = SCRATCH(s, Val, operands);
  m.operands = SCRATCH(s, Operand, operands);
  m.results = SCRATCH(s, Result, operands);
  m.scratch = new_array(s, &SHAPE((int64_t)scratch_bytes), UINT8).t;
  m.work = direct_bytes ? scope_alloc(s, direct_bytes, 1) : NULL;
  return m;
}

Machine *new_machine(Scope *s, const Plan *const *plans, int count, Phase phase) {
  Machine *m = SCRATCH(s, Machine, 1);
  if (m) *m = machine_for(s, plans, count, phase);
  return m;
}

/* The port must be one result of one program, and nothing may read it: a reader would see the sum, not the term. */
bool can_add_to_port(const Plan *plan, int port) {
  int uses = 0;
  for (const Instruction *i = plan->instructions.items; i < plan->instructions.items + plan->instructions.count; i++)
    for (int k = 0; k < i->num_in + i->num_out; k++) {
      const Value *value = value_at(plan, inputs_of(plan, i)[k]);
      if (value->base != port) continue;
      if (!i->program || i->direct || k < i->num_in || value->sink != SINK_STORE ||
          value->dtype != i->program->dtypes[k + i->program->num_constants])
        return false;
      uses++;
    }
  return uses == 1;
}

void run_on(Machine *m, const Plan *plan, Phase phase, Tensor **bases, const bool *adds, const RandomStream *keys) {
  Scope *s = m->scope;
  size_t mark = scope_mark(s);
  m->plan = plan;
  m->bases = bases;
  m->adds = adds;
  m->keys = keys;
  bases[BASE_CONSTANTS] = plan->constants;
  bases[BASE_SCRATCH] = m->scratch;
  Mode outer = s->mode;
  const char *subject = s->subject;
  s->mode.recording = false;
  for (size_t n = plan->first_instruction[phase]; n < plan->first_instruction[phase + 1] && !s->failed; n++) {
    const Instruction *i = &plan->instructions.items[n];
    int64_t start = UNLIKELY(is_profiling()) ? profile_clock() : 0;
    if (i->direct) {
      run_direct(i->direct, bases, m->work);
    } else if (i->has_epilogue) {
      (i->program ? run_feeding : run_with_epilogue)(m, i);
      n++;
    } else if (i->program) {
      program_run(s, i->program, bind_program(m, i), m->operands, m->results);
    } else if (!i->op->effects.mutates || !s->mode.replaying) {
      Call call = kernel_call(m, i);
      run_kernel(&call);
      if (attrs_graphs(i->op->attrs, i->attrs)) forget_packed_results(m, i);
    }
    if (start) profile_operator(s, phase == BACKWARD, i->program ? "_fused" : i->op->name, start);
  }
  s->mode = outer;
  s->subject = subject;
  scope_unwind(s, mark);
}

void run_phase(Scope *s, const Plan *plan, Phase phase, Tensor **bases, const RandomStream *keys) {
  size_t mark = scope_mark(s);
  Machine m = machine_for(s, &plan, 1, phase);
  run_on(&m, plan, phase, bases, NULL, keys);
  scope_unwind(s, mark);
}
