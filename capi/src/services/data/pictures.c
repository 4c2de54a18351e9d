/* ImageRecordIter and its kin. The calling thread reads a batch's records, and then the thread pool decodes them. Each
 * picture has random numbers of its own, so the batch does not depend on the number of threads. */
#include <inttypes.h>

#include "base/os/files.h"
#include "base/parallel.h"
#include "formats/params.h"
#include "formats/picture_codec.h"
#include "kernels/convert.h"
#include "services/data/augment.h"
#include "services/data/kinds.h"
#include "services/data/records.h"

enum { MOST_CHANNELS = 4 };

typedef struct {
  Shape data_shape;
  int64_t resize, inter_method, seed_aug, preprocess_threads;
  const char *mean_img;
  double mean[MOST_CHANNELS], deviation[MOST_CHANNELS], scale;
} PictureParameters;

#define P(...) ATTR(PictureParameters, __VA_ARGS__)
#define CHANNEL(letter, index)                                                                                \
  NAMED_ATTR("mean_" letter, PictureParameters, mean[index], FLOAT, "0", "Is subtracted from this channel."), \
      NAMED_ATTR("std_" letter, PictureParameters, deviation[index], FLOAT, "1", "Then divides it, unless 0.")

static ATTRS(picture_parameters, PictureParameters,
             P(data_shape, TUPLE, REQUIRED, "(channels, height, width), with 1, 3 or 4 channels."),
             P(resize, INT, "-1", "If positive, first resize the shorter side to this."),
             P(inter_method, INT, "1", "0 nearest, 1 bilinear, 2 cubic, 3 area, 4 Lanczos, 9 by the zoom, 10 random."),
             P(seed_aug, OPTIONAL_INT, "None", "Seeds the augmentations in place of `seed`."),
             P(preprocess_threads, OPTIONAL_INT, "None", "Decode on at most this many of the library's threads."),
             P(mean_img, TEXT, "", "A .params file of a picture to subtract. If it is missing, a first pass makes it."),
             CHANNEL("r", 0), CHANNEL("g", 1), CHANNEL("b", 2), CHANNEL("a", 3),
             P(scale, FLOAT, "1", "Multiplies the result."));

typedef struct {
  int64_t label_pad_width;
  double label_pad_value;
} BoxLabelParameters;

static ATTRS(box_label_parameters, BoxLabelParameters,
             ATTR(BoxLabelParameters, label_pad_width, INT, "0", "Room for labels; by default the most in the file."),
             ATTR(BoxLabelParameters, label_pad_value, FLOAT, "-1", "What fills the spare room."));

enum { RECORD_TABLE, PICTURE_TABLE, BATCH_TABLE, PART_TABLE, AUGMENT_TABLE, BOX_LABEL_TABLE };

/* A row of detection labels starts with the picture's channels, height and width, and the number of labels. */
enum { BOX_LABEL_PREFIX = 4 };

typedef struct {
  DataIterator base;
  Records records;
  bool has_boxes;
  DType dtype;
  bool is_averaging;   /* during the pass that makes mean_img */
  int64_t label_width; /* that each record must have, if positive */
  int64_t label_room;  /* in a row of the batch */
  Tensor *mean_picture;
  RandomStream random;
  Text bytes; /* of the batch's records */
  VECTOR(size_t) ends;
} PictureIterator;

/* ---- One picture ---- */

/* As MXNet has it, uint8 data is the levels as they are, and int8 data only has the mean subtracted. */
static void write_picture(const PictureIterator *self, const Augmenting *a, char *planes) {
  const PictureParameters *p = iterator_parameters(&self->base, PICTURE_TABLE);
  const Picture *from = &a->picture;
  float *spare_row = SCRATCH(a->scope, float, from->width);
  bool scales = dtype_is_float(self->dtype);
  for (int64_t k = 0; k < from->channels && spare_row; k++) {
    float factor = scales ? (float)(p->scale / (p->deviation[k] == 0 ? 1 : p->deviation[k])) : 1;
    float gain = scales ? a->gain * factor : 1, offset = scales ? a->offset * factor : 0;
    float mean = self->dtype != UINT8 && !self->mean_picture ? (float)p->mean[k] : 0;
    for (int64_t y = 0; y < from->height; y++) {
      int64_t start = (k * a->height + y) * a->width;
      char *to = planes + (size_t)start * dtype_bytes(self->dtype);
      float *row = self->dtype == FLOAT32 ? (float *)to : spare_row;
      read_channel(row, from, y, k, a->is_mirrored, (LevelMap){mean, gain, offset});
      const float *means = self->mean_picture ? (const float *)self->mean_picture->data + start : NULL;
      for (int64_t x = 0; means && x < from->width; x++)
        row[x] -= means[a->is_mirrored ? from->width - 1 - x : x] * gain;
      for (int64_t x = 0; self->dtype == INT8 && x < from->width; x++)
        row[x] = (float)(MAX_LEVEL - to_level(INT8_MAX - row[x]) + INT8_MIN);
      if (row == spare_row) convert_elements((size_t)from->width, to, self->dtype, row, FLOAT32);
    }
  }
}

typedef struct {
  const PictureIterator *iterator;
  const DataBatch *batch;
  const Codec *codec;
  Scope *scopes;          /* one for each worker, since the call's own belongs to the calling thread */
  atomic_bool has_failed; /* lets the other workers stop early */
} Decoding;

static void check_label_count(Scope *s, const PictureIterator *self, size_t count) {
  int64_t room = self->label_room - (self->has_boxes ? BOX_LABEL_PREFIX : 0);
  REQUIRE(s, self->label_width <= 0 || (int64_t)count == self->label_width,
          "expected label_width, %" PRId64 ", labels, got %zu", self->label_width, count);
  REQUIRE(s, (int64_t)count <= room, "expected at most label_pad_width, %" PRId64 ", labels, got %zu", room, count);
}

static void finish_box_labels(const PictureIterator *self, const Augmenting *a, float *row) {
  const BoxLabelParameters *p = iterator_parameters(&self->base, BOX_LABEL_TABLE);
  const float prefix[BOX_LABEL_PREFIX] = {(float)a->picture.channels, (float)a->picture.height, (float)a->picture.width,
                                          (float)a->num_labels};
  memcpy(row, prefix, sizeof prefix);
  for (int64_t i = BOX_LABEL_PREFIX + (int64_t)a->num_labels; i < self->label_room; i++)
    row[i] = (float)p->label_pad_value;
}

static char *example_data(const DataBatch *batch, int64_t index) {
  return batch->arrays[0].t->data + (size_t)index * (bytes_of(batch->arrays[0]) / (size_t)batch->rows);
}

static void clear_examples(const DataBatch *batch, int64_t first, int64_t count) {
  memset(example_data(batch, first), 0, (size_t)(example_data(batch, first + count) - example_data(batch, first)));
}

static void make_example(Scope *s, const Decoding *job, int64_t index) {
  const PictureIterator *self = job->iterator;
  const PictureParameters *p = iterator_parameters(&self->base, PICTURE_TABLE);
  const int64_t *shape = p->data_shape.dim;
  size_t start = index ? self->ends.items[index - 1] : 0;
  LabelledPicture record;
  s->subject = self->records.file->path.items;
  if (!unpack_record(s, &self->records, self->bytes.items + start, self->ends.items[index] - start, &record)) return;
  job->batch->indices[index] = record.id;
  s->subject = scope_print(s, "%s: the record with id %" PRIu64, s->subject, record.id);
  check_label_count(s, self, record.num_labels);
  float *label_row = (float *)data_of(job->batch->arrays[1]) + index * self->label_room;
  Augmenting a = {s,
                  {random_key_at(&self->random, (uint64_t)index), 0},
                  .height = shape[1],
                  .width = shape[2],
                  .method = p->inter_method,
                  .gain = 1,
                  .labels = label_row + (self->has_boxes ? BOX_LABEL_PREFIX : 0),
                  .num_labels = record.num_labels};
  a.picture = decode_picture(s, job->codec, record.picture, record.picture_bytes, (int)shape[0], TURN_ALWAYS);
  if (s->failed) return;
  memcpy(a.labels, record.labels, record.num_labels * sizeof(float));
  int64_t shorter = MIN(a.picture.height, a.picture.width);
  if (p->resize > 0) resize_to(&a, p->resize * a.picture.height / shorter, p->resize * a.picture.width / shorter);
  (self->has_boxes ? augment_for_boxes : augment_for_classes)(&a, iterator_parameters(&self->base, AUGMENT_TABLE));
  if (self->is_averaging) a.is_mirrored = false; /* the mean is mirrored with each picture when it is subtracted */
  if (self->has_boxes) finish_box_labels(self, &a, label_row);
  if (a.picture.height < a.height || a.picture.width < a.width) clear_examples(job->batch, index, 1);
  write_picture(self, &a, example_data(job->batch, index));
}

/* Unlike a kernel's task, this one may allocate and fail, which it does in its worker's scope. */
static void make_examples(void *context, int64_t begin, int64_t end, int worker) {
  Decoding *job = context;
  Scope *s = &job->scopes[worker];
  for (int64_t index = begin; index < end && !atomic_load(&job->has_failed); index++) {
    make_example(s, job, index);
    if (s->failed) atomic_store(&job->has_failed, true);
    scope_unwind(s, 0);
  }
}

/* ---- One batch ---- */

static void start_pass(Scope *s, DataIterator *base) { rewind_records(s, &((PictureIterator *)base)->records); }

static void start_batch(DataIterator *base, DataBatch *batch UNUSED) {
  PictureIterator *self = (PictureIterator *)base;
  self->bytes.count = self->ends.count = 0;
}

static bool read_picture(DataIterator *base, DataBatch *batch) {
  PictureIterator *self = (PictureIterator *)base;
  return next_record(batch->scope, &self->records, &self->bytes) &&
         VECTOR_PUSH(batch->scope, &self->ends, self->bytes.count);
}

static void decode_batch(DataIterator *base, DataBatch *batch) {
  PictureIterator *self = (PictureIterator *)base;
  const PictureParameters *p = iterator_parameters(base, PICTURE_TABLE);
  Scope *s = batch->scope;
  const int64_t *shape = p->data_shape.dim;
  batch->arrays[0] = new_array(s, &SHAPE(batch->rows, shape[0], shape[1], shape[2]), self->dtype);
  batch->arrays[1] = new_labels(s, batch->rows, &SHAPE(self->label_room), FLOAT32);
  int workers = parallel_thread_limit();
  if (p->preprocess_threads > 0) workers = (int)MIN(workers, p->preprocess_threads);
  size_t mark = scope_mark(s);
  Decoding job = {self, batch, borrow_codec(s), SCRATCH(s, Scope, workers), false};
  if (s->failed) return;
  clear_examples(batch, batch->count, batch->rows - batch->count);
  for (int i = 0; i < workers; i++) scope_open(&job.scopes[i], s->call, s->mode);
  parallel_for(workers, batch->count, make_examples, &job);
  self->random.position += (uint64_t)batch->count;
  for (int i = 0; i < workers; i++) {
    if (job.scopes[i].failed && !s->failed) memcpy(s->message, job.scopes[i].message, sizeof s->message);
    s->failed |= job.scopes[i].failed;
    scope_close(&job.scopes[i]);
  }
  scope_unwind(s, mark);
  for (int64_t row = batch->count; self->has_boxes && row < batch->rows && !s->failed; row++)
    finish_box_labels(self, &(Augmenting){0}, (float *)data_of(batch->arrays[1]) + row * self->label_room);
}

/* ---- Opening ---- */

/* Runs one pass over all the parts, so that every worker makes the same file. Then puts the iterator back as it was, so
 * that later runs with the file give the same batches. */
static Val compute_mean(Scope *s, PictureIterator *self, const Shape *shape) {
  const DType dtype = self->dtype;
  const LastBatch last_batch = self->base.last_batch;
  const Records own_part = self->records;
  const RandomStream random = self->random;
  RecordParameters in_order = *(const RecordParameters *)iterator_parameters(&self->base, RECORD_TABLE);
  in_order.shuffle = false;
  self->records = (Records){0};
  open_records(s, &self->records, &in_order, &(PartParameters){.num_parts = 1}, self->label_width);
  self->dtype = UINT8, self->base.last_batch = LAST_PADDED, self->random = (RandomStream){0}, self->is_averaging = true;
  int64_t size = shape_size(shape), pictures = 0;
  double *sums = ZEROED_SCRATCH(s, double, size);
  for (size_t mark = scope_mark(s); sums && next_batch(s, &self->base); scope_unwind(s, mark)) {
    const uint8_t *levels = (const uint8_t *)self->base.arrays.items[0]->data;
    for (int64_t row = 0; row < self->base.batch_size - self->base.pad; row++, pictures++)
      for (int64_t i = 0; i < size; i++) sums[i] += levels[row * size + i];
  }
  restart_iterator(&self->base);
  close_records(&self->records);
  self->records = own_part;
  self->dtype = dtype, self->base.last_batch = last_batch, self->random = random, self->is_averaging = false;
  s->subject = own_part.file->path.items;
  Val mean = new_array(s, shape, FLOAT32);
  REQUIRE(s, pictures > 0, "mean_img: expected pictures to average, got a file without any");
  for (int64_t i = 0; i < size && !s->failed; i++) ((float *)data_of(mean))[i] = (float)(sums[i] / (double)pictures);
  return mean;
}

static void load_mean(Scope *s, PictureIterator *self, const char *name, const Shape *shape) {
  FILE *existing = os_open_to_read(local_path(s, name));
  if (existing) {
    (void)fclose(existing);
  } else if (!s->failed) {
    Val mean = compute_mean(s, self, shape);
    if (!s->failed) save_params(s, name, &(Params){1, &mean, (const char *[]){"mean_img"}});
  }
  Params file = read_params(s->failed ? NULL : file_source(s, name));
  if (!REQUIRE(s, file.count == 1 && shape_equal(shape_of(file.arrays[0]), shape),
               "mean_img: expected one array of data_shape %s; delete the file to have it made anew",
               shape_text(shape).text))
    return;
  Val mean = converted_copy(file.arrays[0], FLOAT32);
  if (!s->failed) self->mean_picture = object_retain(mean.t);
}

/* Looks at the whole file, so that every part has rows of the same length. */
static int64_t most_labels(Scope *s, PictureIterator *self) {
  size_t most = 0;
  LabelledPicture record;
  for (uint64_t position = 0; read_record_at(s, self->records.file, &position, &self->bytes); self->bytes.count = 0)
    if (unpack_record(s, &self->records, self->bytes.items, self->bytes.count, &record))
      most = MAX(most, record.num_labels);
  return (int64_t)most;
}

static void check_picture_parameters(Scope *s, const PictureParameters *p, DType dtype) {
  const int64_t *shape = p->data_shape.dim, method = p->inter_method;
  REQUIRE(s,
          p->data_shape.ndim == 3 && (shape[0] == 1 || shape[0] == 3 || shape[0] == MOST_CHANNELS) && shape[1] > 0 &&
              shape[2] > 0 && shape[2] <= MAX_PIXELS / shape[1],
          "data_shape: expected 1, 3 or 4 channels, a height and a width, got %s", shape_text(&p->data_shape).text);
  REQUIRE(s, (method >= 0 && method <= FILTER_LANCZOS) || method == METHOD_AUTOMATIC || method == METHOD_RANDOM,
          "inter_method: expected 0 to 4, 9 or 10, got %" PRId64, method);
  REQUIRE(s, p->resize <= MAX_PIXELS, "resize: expected a side in pixels, got %" PRId64, p->resize);
  REQUIRE(s, dtype_is_float(dtype) || dtype == UINT8 || dtype == INT8,
          "dtype: expected a float type, uint8 or int8, got %s", dtype_name(dtype));
}

static void open_pictures(Scope *s, DataIterator *base, DType usual_dtype) {
  PictureIterator *self = (PictureIterator *)base;
  const RecordParameters *source = iterator_parameters(base, RECORD_TABLE);
  const PictureParameters *p = iterator_parameters(base, PICTURE_TABLE);
  const BatchParameters *batching = iterator_parameters(base, BATCH_TABLE);
  const PartParameters *parts = iterator_parameters(base, PART_TABLE);
  set_batching(s, base, batching);
  self->has_boxes = base->parameters[BOX_LABEL_TABLE] != NULL;
  self->dtype = usual_dtype == FLOAT32 ? dtype_or_float32(batching->dtype) : usual_dtype;
  self->label_room = self->label_width = self->has_boxes ? source->label_width : MAX(source->label_width, 1);
  self->random =
      stream_for_part(p->seed_aug == NONE ? ~(uint64_t)source->seed : (uint64_t)p->seed_aug + (1ULL << 60), parts);
  check_picture_parameters(s, p, self->dtype);
  (self->has_boxes ? check_box_augmentations : check_class_augmentations)(s, iterator_parameters(base, AUGMENT_TABLE));
  open_records(s, &self->records, source, parts, self->label_width);
  if (s->failed) return;
  if (self->records.has_order) base->length = self->records.order.part.count;
  if (self->has_boxes) {
    int64_t room = ((const BoxLabelParameters *)iterator_parameters(base, BOX_LABEL_TABLE))->label_pad_width;
    self->label_room = BOX_LABEL_PREFIX + (room > 0 ? room : most_labels(s, self));
  }
  if (*p->mean_img && self->dtype != UINT8) load_mean(s, self, p->mean_img, &p->data_shape);
}

static void open_floats(Scope *s, DataIterator *base) { open_pictures(s, base, FLOAT32); }
static void open_uint8(Scope *s, DataIterator *base) { open_pictures(s, base, UINT8); }
static void open_int8(Scope *s, DataIterator *base) { open_pictures(s, base, INT8); }

static void close_pictures(DataIterator *base) {
  PictureIterator *self = (PictureIterator *)base;
  close_records(&self->records);
  object_release(self->mean_picture);
  VECTOR_FREE(&self->bytes);
  VECTOR_FREE(&self->ends);
}

#define PICTURE_KIND(name, doc, opener, ...)                                                                        \
  {                                                                                                                 \
    name, doc, {&record_parameters, &picture_parameters, &batch_parameters, &part_parameters, __VA_ARGS__},         \
        WITHOUT_EFFECT ",device_id,shuffle_chunk_size,shuffle_chunk_seed,aug_seq", sizeof(PictureIterator), opener, \
        close_pictures, start_pass, start_batch, read_picture, decode_batch                                         \
  }
#define FLOATS_DOC "Decodes, augments and normalises the labelled pictures of a RecordIO file."
#define UINT8_DOC "ImageRecordIter, with the levels as uint8 and not normalised."

const IteratorKind picture_iterators[PICTURE_KINDS] = {
    PICTURE_KIND("ImageRecordIter", FLOATS_DOC, open_floats, &class_augmentations),
    PICTURE_KIND("ImageRecordIter_v1", FLOATS_DOC, open_floats, &class_augmentations),
    PICTURE_KIND("ImageRecordUInt8Iter", UINT8_DOC, open_uint8, &class_augmentations),
    PICTURE_KIND("ImageRecordUInt8Iter_v1", UINT8_DOC, open_uint8, &class_augmentations),
    PICTURE_KIND("ImageRecordInt8Iter", "ImageRecordIter, with the levels less the mean as int8.", open_int8,
                 &class_augmentations),
    PICTURE_KIND("ImageDetRecordIter", "ImageRecordIter for detection: the labels' boxes move with the picture.",
                 open_floats, &box_augmentations, &box_label_parameters),
};
