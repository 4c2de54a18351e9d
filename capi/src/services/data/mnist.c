/* MNISTIter: grey pictures and their labels, from two IDX files. */
#include <inttypes.h>

#include "formats/streamed_file.h"
#include "services/data/kinds.h"
#include "services/data/order.h"

typedef struct {
  const char *image, *label;
  int64_t batch_size, seed;
  bool shuffle, flat;
  DType dtype;
} MnistParameters;

static ATTRS(mnist_parameters, MnistParameters,
             ATTR(MnistParameters, image, TEXT, "./train-images-idx3-ubyte", "The IDX file of pictures, unpacked."),
             ATTR(MnistParameters, label, TEXT, "./train-labels-idx1-ubyte", "The IDX file of labels, unpacked."),
             ATTR(MnistParameters, batch_size, INT, "128", "Examples in a batch."),
             ATTR(MnistParameters, shuffle, BOOL, "True",
                  "Take the examples in a random order, the same in each pass."),
             ATTR(MnistParameters, flat, BOOL, "False", "Give each picture as one row, not as (1, height, width)."),
             ATTR(MnistParameters, seed, INT, "0", "Of the random order."),
             ATTR(MnistParameters, dtype, DTYPE, "None", "The dtype of the batches; float32 if None."));

enum { OWN_TABLE, PART_TABLE };
enum { IDX_OF_BYTES = 0x800, WORD = 4, IMAGE_AXES = 3, LABEL_AXES = 1 };

typedef struct {
  DataIterator base;
  StreamedFile *images, *labels;
  Shape example;
  Order order;
} MnistIterator;

static size_t header_bytes(int axes) { return (size_t)WORD * (size_t)(1 + axes); }

static int64_t big_endian_word(const char *header, int index) {
  const unsigned char *bytes = (const unsigned char *)header + (size_t)WORD * (size_t)index;
  return (int64_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

static StreamedFile *open_idx(Scope *s, const char *path, int axes, const char *what, Shape *shape) {
  StreamedFile *file = open_streamed_file(s, path);
  if (!file) return NULL;
  const char *header = file->size < header_bytes(axes) ? NULL : file_bytes(s, file, 0, header_bytes(axes));
  if (!header || big_endian_word(header, 0) != IDX_OF_BYTES + axes) {
    refuse_content(s, file, what);
    return NULL;
  }
  for (shape->ndim = 0; shape->ndim < axes; shape->ndim++)
    shape->dim[shape->ndim] = big_endian_word(header, shape->ndim + 1);
  REQUIRE(s, (uint64_t)shape_size(shape) <= file->size - header_bytes(axes),
          "expected the bytes of shape %s, got a file of only %" PRIu64, shape_text(shape).text, file->size);
  return file;
}

static void open_mnist(Scope *s, DataIterator *base) {
  MnistIterator *self = (MnistIterator *)base;
  const MnistParameters *p = iterator_parameters(base, OWN_TABLE);
  const PartParameters *parts = iterator_parameters(base, PART_TABLE);
  base->batch_size = p->batch_size;
  base->last_batch = LAST_DROPPED;
  REQUIRE(s, p->dtype == DTYPE_UNKNOWN || dtype_is_float(p->dtype),
          "dtype: expected a float type, since pixels are from 0 to 1, got %s", dtype_name(p->dtype));
  Shape images = SCALAR_SHAPE, labels = SCALAR_SHAPE;
  self->images = object_retain(open_idx(s, p->image, IMAGE_AXES, "an IDX file of pictures", &images));
  self->example = p->flat ? SHAPE(shape_product(&images, 1, IMAGE_AXES)) : SHAPE(1, images.dim[1], images.dim[2]);
  check_example_shape(s, "image", &self->example);
  self->labels = object_retain(open_idx(s, p->label, LABEL_AXES, "an IDX file of labels", &labels));
  REQUIRE(s, labels.dim[0] == images.dim[0], "expected a label for each of the %" PRId64 " pictures, got %" PRId64,
          images.dim[0], labels.dim[0]);
  self->order.part = part_of(s, parts, images.dim[0]);
  base->length = self->order.part.count;
  RandomStream random = stream_for_part((uint64_t)p->seed, parts);
  if (p->shuffle) shuffle_order(s, &self->order, &random);
}

static void close_mnist(DataIterator *base) {
  MnistIterator *self = (MnistIterator *)base;
  object_release(self->images);
  object_release(self->labels);
  VECTOR_FREE(&self->order.items);
}

static void start_pass(Scope *s UNUSED, DataIterator *base) { ((MnistIterator *)base)->order.visited = 0; }

static bool choose_example(DataIterator *base, DataBatch *batch) {
  return next_in_order(&((MnistIterator *)base)->order, &batch->indices[batch->count]);
}

static void read_batch(DataIterator *base, DataBatch *batch) {
  MnistIterator *self = (MnistIterator *)base;
  Scope *s = batch->scope;
  Val data = new_examples(s, batch->rows, &self->example, FLOAT32),
      label = new_labels(s, batch->rows, &SHAPE(1), FLOAT32);
  size_t pixels = (size_t)shape_size(&self->example);
  for (int64_t i = 0; i < batch->count; i++) {
    const void *picture = file_bytes(s, self->images, header_bytes(IMAGE_AXES) + batch->indices[i] * pixels, pixels);
    const void *digit = file_bytes(s, self->labels, header_bytes(LABEL_AXES) + batch->indices[i], 1);
    if (s->failed) return;
    float *row = (float *)data_of(data) + (size_t)i * pixels;
    for (size_t k = 0; k < pixels; k++) row[k] = (float)((const uint8_t *)picture)[k] / 256;
    ((float *)data_of(label))[i] = *(const uint8_t *)digit;
  }
  DType dtype = ((const MnistParameters *)iterator_parameters(base, OWN_TABLE))->dtype;
  batch->arrays[0] = in_dtype(data, dtype_or_float32(dtype));
  batch->arrays[1] = in_dtype(label, dtype_or_float32(dtype));
}

const IteratorKind mnist_iterator = {"MNISTIter",
                                     "Reads MNIST's files, or others like them. Pixels are divided by 256, and a last "
                                     "batch that is not full is dropped.",
                                     {&mnist_parameters, &part_parameters},
                                     WITHOUT_EFFECT ",input_shape,data_shape",
                                     sizeof(MnistIterator),
                                     .open = open_mnist,
                                     .close = close_mnist,
                                     .start_pass = start_pass,
                                     .read = choose_example,
                                     .finish_batch = read_batch};
