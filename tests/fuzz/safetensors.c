/* The reader of safetensors files. The first line of an input is the header, whose length is filled in here: a fuzzer
 * that had to keep that number right could hardly ever lengthen a name or a shape. params.c covers wrong lengths. */
#include <string.h>

#include "target.h"

enum { LENGTH_BYTES = sizeof(uint64_t), WIDENING = 2 };

static uint64_t checked_bytes(NDArrayHandle array) {
  static const uint64_t widths[] = {4, 8, 2, 1, 4, 1, 8, 1};
  int ndim, dtype;
  const int64_t *shape;
  MUST(MXNDArrayGetDType(array, &dtype));
  MUST(MXNDArrayGetShapeEx64(array, &ndim, &shape));
  uint64_t bytes = widths[dtype];
  for (int axis = 0; axis < ndim; axis++) bytes *= (uint64_t)shape[axis];
  size_t record_size;
  const char *record;
  MUST(MXNDArraySaveRawBytes(array, &record_size, &record));
  CHECK(record_size > bytes);
  return bytes;
}

/* What loads has distinct names, and is no larger than the values would be if all were bfloat16. */
static void load(const char *file, size_t size, uint64_t value_bytes) {
  uint32_t count, name_count;
  NDArrayHandle *arrays;
  const char **names;
  if (MXNDArrayLoadFromBuffer(file, size, &count, &arrays, &name_count, &names) != 0) return;
  CHECK(name_count == count);
  for (uint32_t i = 0; i < count; i++)
    for (uint32_t j = 0; j < i; j++) CHECK(strcmp(names[i], names[j]) != 0);
  uint64_t loaded = 0;
  for (uint32_t i = 0; i < count; i++) {
    loaded += checked_bytes(arrays[i]);
    MUST(MXNDArrayFree(arrays[i]));
  }
  CHECK(loaded >= value_bytes && loaded <= WIDENING * value_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const uint8_t *line_end = size > 0 && data[0] == '{' ? memchr(data, '\n', size) : NULL;
  if (!line_end) return 0;
  uint64_t length = (uint64_t)(line_end - data) + 1;
  char *file = malloc(LENGTH_BYTES + size);
  CHECK(file != NULL);
  memcpy(file, &length, LENGTH_BYTES);
  memcpy(file + LENGTH_BYTES, data, size);
  int previous;
  MUST(MXSetIsNumpyShape(1, &previous));
  load(file, LENGTH_BYTES + size, size - length);
  free(file);
  return 0;
}
