#include "compile/direct.h"

#include "fuse/block.h"
#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/gemm.h"

enum { MOST_MULTIPLY_ADDS = 1 << 15 }; /* far too few for threads or a system BLAS */
enum { IN_WORK = -1, IN_FORM = -2, NOWHERE = -3 };
enum { LEFT, RIGHT, BIAS, RESULT, SUM_SO_FAR, PRODUCT_PLACES };

/* `at` bytes into a base of the plan, the run's working memory, or the direct form itself. */
typedef struct {
  int32_t base;
  size_t at;
} Place;

/* A program's slot that stands for a value of one element: an input that is repeated, or a sum. */
typedef struct {
  Place element;
  int32_t slot;
  DType dtype;
} Single;

/* After the places come the singles, inputs first, and then a block for each of the program's constants. */
typedef struct Direct {
  const Program *program; /* NULL for a product */
  size_t size;            /* of the program's domain, or the bytes of the product's result */
  int num_places, num_repeated, num_sums;
  Gemm product;
  int64_t items;
  Place places[]; /* one per slot of the program, or PRODUCT_PLACES */
} Direct;

static Single *singles_of(const Direct *d) { return (Single *)(d->places + d->num_places); }

static Place place_of(const Plan *plan, ValueId id) {
  return (Place){value_at(plan, id)->base, value_at(plan, id)->at};
}

static Direct *new_direct(Scope *s, Plan *plan, size_t bytes) {
  Val block = new_array(s, &SHAPE((int64_t)bytes), UINT8);
  plan_retain(s, plan, block.t);
  return s->failed ? NULL : memset(data_of(block), 0, bytes);
}

static int slot_of_operand(const Instruction *i, int k) { return k < i->num_in ? k : k + i->program->num_constants; }

/* Whether the program is one block, in which nothing has to be gathered or converted. */
static bool is_small_program(const Plan *plan, const Instruction *i) {
  const Program *p = i->program;
  int64_t size = value_at(plan, i->domain)->size;
  if ((size_t)size * p->element_bytes > PROGRAM_BLOCK_BYTES) return false;
  for (int k = 0; k < i->num_in + i->num_out; k++) {
    const Value *value = value_at(plan, inputs_of(plan, i)[k]);
    if (k < i->num_in && p->last_read[k] == NEVER) return false;
    if (value->strides || value->dtype != p->dtypes[slot_of_operand(i, k)] || (value->size != size && value->size != 1))
      return false;
    if (k >= i->num_in && value->sink != SINK_STORE && value->sink != SINK_SUM) return false;
  }
  return true;
}

static bool is_single(const Plan *plan, const Instruction *i, int k) {
  const Value *value = value_at(plan, inputs_of(plan, i)[k]);
  return k < i->num_in ? value->size != value_at(plan, i->domain)->size : value->sink == SINK_SUM;
}

/* The working memory starts with the table of slots. */
static Direct *direct_program(Scope *s, Plan *plan, const Instruction *i) {
  const Program *p = i->program;
  size_t size = (size_t)value_at(plan, i->domain)->size, block = ROUND_UP(size * p->element_bytes, CACHE_LINE_BYTES);
  size_t slots = (size_t)program_slot_count(p), singles = 0, work = ROUND_UP(slots * sizeof(void *), CACHE_LINE_BYTES);
  for (int k = 0; k < i->num_in + i->num_out; k++) singles += is_single(plan, i, k);
  size_t own = ROUND_UP(sizeof(Direct) + slots * sizeof(Place) + singles * sizeof(Single), CACHE_LINE_BYTES);
  Direct *d = new_direct(s, plan, own + (size_t)p->num_constants * block);
  if (!d) return NULL;
  *d = (Direct){p, size, .num_places = (int)slots};
  for (int k = 0; k < i->num_in + i->num_out; k++) {
    int slot = slot_of_operand(i, k);
    d->places[slot] = place_of(plan, inputs_of(plan, i)[k]);
    if (!is_single(plan, i, k)) continue;
    singles_of(d)[d->num_repeated + d->num_sums] = (Single){d->places[slot], slot, p->dtypes[slot]};
    ++*(k < i->num_in ? &d->num_repeated : &d->num_sums);
    d->places[slot] = (Place){IN_WORK, work};
    work += block;
  }
  for (int k = 0, slot = p->num_inputs; k < p->num_constants; k++, slot++, own += block) {
    int64_t element;
    write_element(&element, p->dtypes[slot], 0, p->constants[k]);
    fill_elements(size, (char *)d + own, p->dtypes[slot], &element);
    d->places[slot] = (Place){IN_FORM, own};
  }
  for (int slot = d->num_places - p->num_temporaries; slot < d->num_places; slot++, work += block)
    d->places[slot] = (Place){IN_WORK, work};
  plan->direct_bytes = MAX(plan->direct_bytes, work);
  return d;
}

/* The operator describes its product for tensors whose data are the bytes of `tags`, so each pointer in the description
 * tells which operand it stands for. */
static Direct *direct_product(Scope *s, Plan *plan, const Instruction *i) {
  const ValueId *operands = inputs_of(plan, i);
  const Value *result = value_at(plan, operands[i->num_in]);
  Tensor tensors[PRODUCT_PLACES];
  Val values[PRODUCT_PLACES];
  char tags[PRODUCT_PLACES];
  if (i->num_in >= PRODUCT_PLACES || i->num_out != 1 || !dtype_is_real(result->dtype)) return NULL;
  for (int k = 0; k <= i->num_in; k++) {
    const Value *value = value_at(plan, operands[k]);
    if (value->dtype != result->dtype || value->size == 0) return NULL;
    tensors[k] = (Tensor){.data = &tags[k], .size = value->size, .dtype = value->dtype, .shape = value->shape};
    values[k] = (Val){s, &tensors[k]};
  }
  Call call = {
      s, i->op, i->attrs, values, i->num_in - i->accumulates, 1, values + i->num_in, .accumulate = i->accumulates};
  Gemm product;
  int64_t items = i->op->shortcuts.product(&call, &product);
  if ((double)result->size * (double)product.k > MOST_MULTIPLY_ADDS || product.row_bias) return NULL;
  Direct *d = new_direct(s, plan, sizeof(Direct) + PRODUCT_PLACES * sizeof(Place));
  if (!d) return NULL;
  *d = (Direct){NULL, value_bytes(result), PRODUCT_PLACES, .product = product, .items = items};
  const char *used[] = {product.a.data, product.b.data, product.column_bias, product.c,
                        i->accumulates ? &tags[i->num_in - 1] : NULL};
  for (int k = 0; k < PRODUCT_PLACES; k++)
    d->places[k] = used[k] ? place_of(plan, operands[used[k] - tags]) : (Place){NOWHERE, 0};
  plan->direct_bytes = MAX(plan->direct_bytes, (size_t)GEMM_SCRATCH_BYTES);
  return d;
}

void make_direct_forms(Scope *s, Plan *plan) {
  Instruction *first = plan->instructions.items;
  for (Instruction *i = first; i < first + plan->instructions.count && !s->failed; i++) {
    size_t mark = scope_mark(s);
    if (i->has_epilogue)
      i++;
    else if (i->program && is_small_program(plan, i))
      i->direct = direct_program(s, plan, i);
    else if (i->op && i->op->shortcuts.product)
      i->direct = direct_product(s, plan, i);
    scope_unwind(s, mark);
  }
}

static char *in_base(Tensor *const *bases, Place place) {
  return place.base == NOWHERE ? NULL : bases[place.base]->data + place.at;
}

static void run_product(const Direct *d, Tensor *const *bases, char *work) {
  Gemm product = d->product;
  product.a.data = in_base(bases, d->places[LEFT]);
  product.b.data = in_base(bases, d->places[RIGHT]);
  product.column_bias = in_base(bases, d->places[BIAS]);
  product.c = in_base(bases, d->places[RESULT]);
  const char *so_far = in_base(bases, d->places[SUM_SO_FAR]);
  if (so_far && so_far != product.c) memcpy(product.c, so_far, d->size);
  gemm_serial(&product, d->items, work);
}

static void run_program(const Direct *d, Tensor *const *bases, char *work) {
  void **slots = (void **)work;
  for (int slot = 0, count = d->num_places; slot < count; slot++) {
    Place place = d->places[slot];
    slots[slot] = (place.base >= 0 ? bases[place.base]->data : place.base == IN_WORK ? work : (char *)d) + place.at;
  }
  const Single *single = singles_of(d);
  for (int k = 0; k < d->num_repeated; k++, single++)
    fill_elements(d->size, slots[single->slot], single->dtype, in_base(bases, single->element));
  program_run_block(d->program, d->size, slots);
  for (int k = 0; k < d->num_sums; k++, single++)
    write_element(in_base(bases, single->element), single->dtype, 0,
                  block_kernels(single->dtype)->sum(d->size, slots[single->slot]));
}

void run_direct(const Direct *direct, Tensor *const *bases, char *work) {
  if (direct->program)
    run_program(direct, bases, work);
  else
    run_product(direct, bases, work);
}
