/* A program reads a slice where it lies, row by row, so the slice is never copied out. */
#include "compile/passes.h"
#include "compile/rewriting.h"
#include "ops/primitive/window.h"

enum { LEAST_ROW = 32 }; /* a loop over a shorter row costs more than the copy saves */

/* The value as a strided view of what it was sliced from, or NO_VALUE if it is no slice with long, contiguous rows. */
static ValueId as_strided_view(Scope *s, Plan *plan, const Instruction *reader, ValueId id) {
  const Instruction *slice = producer_of(plan, id);
  if (!slice || !slice->op || slice->op->kernel != window_kernel || slice->phase != reader->phase ||
      !is_whole(plan, id) || value_at(plan, id)->size != value_at(plan, reader->domain)->size)
    return NO_VALUE;
  const Val *in = input_placeholders(s, plan, slice);
  if (s->failed) return NO_VALUE;
  Window window = ((const WindowOp *)slice->op)->locate(in, slice->attrs);
  int last = window.extent.ndim - 1;
  if (last < 0 || window.stride.dim[last] != 1 || window.extent.dim[last] < LEAST_ROW) return NO_VALUE;
  Val strides = new_array(s, &SHAPE(sizeof(Shape)), UINT8);
  plan_retain(s, plan, strides.t);
  ValueId view = add_view(s, plan, inputs_of(plan, slice)[0], window.extent, window.offset);
  if (s->failed) return NO_VALUE;
  value_at(plan, view)->strides = memcpy(data_of(strides), &window.stride, sizeof(Shape));
  return view;
}

void read_through_slices(Scope *s, Plan *plan) {
  size_t mark = scope_mark(s);
  bool any = false;
  for (size_t n = 0; n < plan->instructions.count && !s->failed; n++) {
    const Instruction *i = &plan->instructions.items[n];
    for (int k = 0; i->program && k < i->num_in; k++) {
      ValueId view = as_strided_view(s, plan, i, inputs_of(plan, i)[k]);
      if (view != NO_VALUE) inputs_of(plan, i)[k] = view;
      any |= view != NO_VALUE;
      scope_unwind(s, mark);
    }
  }
  if (any) prune(s, plan);
}
