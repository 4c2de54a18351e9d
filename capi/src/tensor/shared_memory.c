#include "tensor/shared_memory.h"

#include "base/memory.h"
#include "base/os/shared_memory.h"

typedef struct {
  Object object;
  int descriptor;
  void *data;
  size_t bytes;
} Segment;

static void segment_destroy(void *self) {
  Segment *segment = self;
  if (segment->data) os_unmap_shared(segment->data, segment->bytes);
  if (segment->descriptor >= 0) os_close_shared(segment->descriptor);
  mem_free(segment, sizeof *segment);
}

static const ObjectType segment_type = {"shared memory", segment_destroy};

/* With no descriptor yet. Nothing empty can be mapped, so it has at least one byte. */
static Segment *new_segment(Scope *s, const Shape *shape, DType dtype) {
  Segment *segment = check_shape(s, shape) ? scope_new_object(s, &segment_type, sizeof *segment) : NULL;
  if (!segment) return NULL;
  segment->descriptor = -1;
  segment->bytes = MAX((size_t)shape_size(shape) * dtype_bytes(dtype), (size_t)1);
  return segment;
}

static Val array_in(Scope *s, Segment *segment, const Shape *shape, DType dtype) {
  if (!s->failed && !(segment->data = os_map_shared(segment->descriptor, segment->bytes)))
    fail_with_errno(s, "map shared memory");
  Storage *storage = s->failed ? NULL : scope_own(s, storage_borrow(s, segment->data, segment->bytes, segment));
  if (!storage || !storage_share_outside(s, storage)) return poison(s);
  return new_view(s, storage, storage->data, shape, dtype);
}

Val new_shared_array(Scope *s, const Shape *shape, DType dtype) {
  Segment *segment = new_segment(s, shape, dtype);
  if (!segment) return poison(s);
  if ((segment->descriptor = os_create_shared(segment->bytes)) < 0) fail_with_errno(s, "create shared memory");
  return array_in(s, segment, shape, dtype);
}

Val map_shared_array(Scope *s, int descriptor, const Shape *shape, DType dtype) {
  Segment *segment = new_segment(s, shape, dtype);
  if (!segment) return poison(s);
  int64_t bytes = os_shared_bytes(descriptor);
  if (bytes < 0 || (segment->descriptor = os_duplicate_shared(descriptor)) < 0)
    fail_with_errno(s, "use the descriptor of the shared memory");
  else if ((uint64_t)bytes < segment->bytes)
    fail(s, "shape: expected one that fits the %lld shared bytes, got %s", (long long)bytes, shape_text(shape).text);
  return array_in(s, segment, shape, dtype);
}

int shared_descriptor(Val x) {
  const Object *owner = x.t->storage ? storage_owner(x.t->storage) : NULL;
  const Segment *segment = (const Segment *)owner;
  return owner && owner->type == &segment_type && segment->data == data_of(x) ? segment->descriptor : -1;
}
