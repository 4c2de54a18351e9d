#include "fuse/row_runner.h"

#include "fuse/block.h"
#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/cursor.h"

/* An array that the program reads. */
typedef struct {
  char *data;
  int64_t stride[MAX_DIMS]; /* in bytes */
  int slot;
  bool is_dense;
} Stream;

struct RowRunner {
  const Program *program;
  const StridedWalk *box;
  DType dtype;
  const Result *results;
  int num_streams;
  Stream *streams;
  void **slots;
  char *buffers; /* a block for each slot */
};

bool lies_along(const StridedWalk *box, const Shape *shape, const Shape *strides) {
  if (!strides) return shape_size(shape) == 1 || shape_size(shape) == box->extent[0] * box->from_stride[0];
  int matched = 0;
  for (int axis = 0; axis < shape->ndim; axis++)
    if (shape->dim[axis] != 1 && (matched == box->ndim || shape->dim[axis] != box->extent[matched++])) return false;
  return matched == box->ndim && strides->dim[shape->ndim - 1] == 1 && shape->dim[shape->ndim - 1] > 1;
}

static char *buffer_of(const RowRunner *r, int slot) { return r->buffers + (size_t)slot * PROGRAM_BLOCK_BYTES; }

static Stream stream_of(const RowRunner *r, int slot, const void *data, const Shape *shape, const Shape *strides) {
  Stream stream = {(char *)data, .slot = slot, .is_dense = !strides};
  int64_t bytes = (int64_t)dtype_bytes(r->dtype);
  for (int axis = 0; !strides && axis < r->box->ndim; axis++) stream.stride[axis] = r->box->from_stride[axis] * bytes;
  for (int axis = 0, kept = 0; strides && axis < shape->ndim; axis++)
    if (shape->dim[axis] != 1) stream.stride[kept++] = strides->dim[axis] * bytes;
  return stream;
}

RowRunner *new_row_runner(Scope *s, const Program *p, const StridedWalk *box, const Operand *in, const Result *out) {
  int slots = program_slot_count(p);
  RowRunner *r = SCRATCH(s, RowRunner, 1);
  if (!r) return NULL;
  *r = (RowRunner){p, box, out[0].dtype, out, .streams = SCRATCH(s, Stream, p->num_inputs)};
  r->slots = SCRATCH(s, void *, slots);
  r->buffers = scope_alloc(s, (size_t)slots, PROGRAM_BLOCK_BYTES);
  if (s->failed) return NULL;
  size_t block = PROGRAM_BLOCK_BYTES / dtype_bytes(r->dtype);
  for (int slot = 0; slot < slots; slot++) r->slots[slot] = buffer_of(r, slot);
  for (int k = 0; k < p->num_inputs; k++) {
    if (shape_size(in[k].shape) == 1)
      fill_elements(block, r->slots[k], r->dtype, in[k].data);
    else
      r->streams[r->num_streams++] = stream_of(r, k, in[k].data, in[k].shape, in[k].strides);
  }
  for (int k = 0; k < p->num_constants; k++) {
    int64_t element;
    write_element(&element, r->dtype, 0, p->constants[k]);
    fill_elements(block, r->slots[p->num_inputs + k], r->dtype, &element);
  }
  return r;
}

/* Asks for the next block early, so that memory works while the program's other loops compute. */
ALWAYS_INLINE void fetch_following(const char *block, size_t bytes) {
  for (size_t at = bytes; at < 2 * bytes; at += CACHE_LINE_BYTES) __builtin_prefetch(block + at);
}

static void run_block_of_row(RowRunner *r, const Cursor *at, int64_t column, size_t n, char *const *elsewhere,
                             bool stores) {
  int last = r->box->ndim - 1, outputs = r->program->num_outputs;
  size_t bytes = dtype_bytes(r->dtype), dense = (size_t)(at->from + column) * bytes;
  const Result *results = r->results;
  int first_output = r->program->num_inputs + r->program->num_constants;
  for (const Stream *stream = r->streams, *end = stream + r->num_streams; stream < end; stream++) {
    char *block = stream->data + (size_t)column * bytes;
    for (int axis = 0; axis < last; axis++) block += at->index[axis] * stream->stride[axis];
    if (stream->is_dense) fetch_following(block, n * bytes);
    r->slots[stream->slot] = block;
  }
  for (int k = 0; k < outputs; k++)
    r->slots[first_output + k] = elsewhere[k] ? elsewhere[k] + (size_t)(at->to + column) * bytes
                                 : stores && results[k].sink == SINK_STORE ? (char *)results[k].data + dense
                                                                           : buffer_of(r, first_output + k);
  program_run_block(r->program, n, r->slots);
  for (int k = 0; stores && k < outputs; k++) {
    if (elsewhere[k]) continue;
    char *block = (char *)results[k].data + dense;
    fetch_following(block, n * bytes);
    if (results[k].sink == SINK_ADD) block_kernels(r->dtype)->add_into(n, block, r->slots[first_output + k]);
  }
}

void run_rows(RowRunner *r, int64_t step, char *const *elsewhere, bool stores) {
  const StridedWalk *box = r->box;
  int last = box->ndim - 1;
  int64_t length = box->extent[last],
          block = PROGRAM_BLOCK_BYTES / (int64_t)(r->dtype == FLOAT32 ? sizeof(float) : sizeof(double));
  Cursor at;
  at.index[0] = step;
  for (int axis = 1; axis < last; axis++) at.index[axis] = 0;
  at.to = 0;
  at.from = step * box->from_stride[0];
  for (; at.index[0] == step; advance(&at, box, last))
    for (int64_t column = 0; column < length; column += block)
      run_block_of_row(r, &at, column, (size_t)MIN(block, length - column), elsewhere, stores);
}
