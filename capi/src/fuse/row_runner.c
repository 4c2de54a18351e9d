#include "fuse/row_runner.h"

#include "fuse/block.h"
#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/cursor.h"

/* An array that the program reads or writes. */
typedef struct {
  char *data;
  int64_t stride[MAX_DIMS]; /* in bytes */
  int slot;
  bool is_dense, adds;
} Stream;

struct RowRunner {
  const Program *program;
  const StridedWalk *box;
  DType dtype;
  int num_read; /* of the streams; the results come after them */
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
  int slots = program_slot_count(p), first_output = p->num_inputs + p->num_constants;
  RowRunner *r = SCRATCH(s, RowRunner, 1);
  if (!r) return NULL;
  *r = (RowRunner){p, box, out[0].dtype, .streams = SCRATCH(s, Stream, p->num_inputs + p->num_outputs)};
  r->slots = SCRATCH(s, void *, slots);
  r->buffers = scope_alloc(s, (size_t)slots, PROGRAM_BLOCK_BYTES);
  if (s->failed) return NULL;
  size_t block = PROGRAM_BLOCK_BYTES / dtype_bytes(r->dtype);
  for (int slot = 0; slot < slots; slot++) r->slots[slot] = buffer_of(r, slot);
  for (int k = 0; k < p->num_inputs; k++) {
    if (shape_size(in[k].shape) == 1)
      fill_elements(block, r->slots[k], r->dtype, in[k].data);
    else
      r->streams[r->num_read++] = stream_of(r, k, in[k].data, in[k].shape, in[k].strides);
  }
  for (int k = 0; k < p->num_constants; k++) {
    int64_t element;
    write_element(&element, r->dtype, 0, p->constants[k]);
    fill_elements(block, r->slots[p->num_inputs + k], r->dtype, &element);
  }
  for (int k = 0; k < p->num_outputs; k++) {
    r->streams[r->num_read + k] = stream_of(r, first_output + k, out[k].data, NULL, NULL);
    r->streams[r->num_read + k].adds = out[k].sink == SINK_ADD;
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
  const Stream *stream = r->streams, *results = stream + r->num_read;
  for (; stream < results; stream++) {
    char *block = stream->data + (size_t)column * bytes;
    for (int axis = 0; axis < last; axis++) block += at->index[axis] * stream->stride[axis];
    if (stream->is_dense) fetch_following(block, n * bytes);
    r->slots[stream->slot] = block;
  }
  for (int k = 0; k < outputs; k++)
    r->slots[results[k].slot] = elsewhere[k]                 ? elsewhere[k] + (size_t)(at->to + column) * bytes
                                : stores && !results[k].adds ? results[k].data + dense
                                                             : buffer_of(r, results[k].slot);
  program_run_block(r->program, n, r->slots);
  for (int k = 0; stores && k < outputs; k++) {
    if (elsewhere[k]) continue;
    fetch_following(results[k].data + dense, n * bytes);
    if (results[k].adds) block_kernels(r->dtype)->add_into(n, results[k].data + dense, r->slots[results[k].slot]);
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
