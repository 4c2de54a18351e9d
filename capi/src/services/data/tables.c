/* CSVIter and LibSVMIter: an example on each line of a text file, and perhaps its label on a line of a second file. */
#include "formats/text_rows.h"
#include "kernels/convert.h"
#include "services/data/kinds.h"
#include "tensor/sparse.h"

enum { DATA, LABEL, SIDES };
enum { OWN_TABLE, BATCH_TABLE, PART_TABLE };
static const char *const SHAPE_NAMES[SIDES] = {"data_shape", "label_shape"};

typedef struct {
  const char *data, *label;
  Shape data_shape, label_shape;
} TableParameters;

#define SHAPE_PARAMETER(field, fallback, what) \
  ATTR(TableParameters, field, TUPLE, fallback, "The shape of one " what ".")

static ATTRS(csv_parameters, TableParameters,
             NAMED_ATTR("data_csv", TableParameters, data, TEXT, REQUIRED, "The file of examples, one on each line."),
             SHAPE_PARAMETER(data_shape, REQUIRED, "example"),
             NAMED_ATTR("label_csv", TableParameters, label, TEXT, "NULL",
                        "The file of labels; without it they are 0."),
             SHAPE_PARAMETER(label_shape, "(1,)", "label"));

static ATTRS(libsvm_parameters, TableParameters,
             NAMED_ATTR("data_libsvm", TableParameters, data, TEXT, REQUIRED,
                        "The file of examples, one on each line, with columns counted from 0."),
             SHAPE_PARAMETER(data_shape, REQUIRED, "example"),
             NAMED_ATTR("label_libsvm", TableParameters, label, TEXT, "NULL",
                        "A file whose entries are csr labels; without it the label is each line's first number."),
             SHAPE_PARAMETER(label_shape, "(1,)", "label"));

typedef struct {
  TextLines lines;
  LinePlace start; /* of the part */
  Shape shape;
  RowEntries entries; /* LibSVM: of the batch that is being read */
  Val indptr;         /* likewise; valid only during that call */
} Side;

typedef struct {
  DataIterator base;
  Side sides[SIDES];
  int num_files;
  DType dtype;
  Part part;
  int64_t rows_read;
} TableIterator;

static bool refuse_row_counts(Scope *s, const TextLines *longer, const TextLines *shorter) {
  return fail_at_line(s, longer, "expected a row in %s to go with this one, got the end of that file",
                      shorter->file->path.items);
}

/* Parts are counted in rows, because cutting two files by bytes would pair examples with other examples' labels. */
static void find_part(Scope *s, TableIterator *self) {
  const PartParameters *parts = iterator_parameters(&self->base, PART_TABLE);
  Side *data = &self->sides[DATA], *label = &self->sides[LABEL];
  self->part = part_of(s, parts, INT64_MAX);
  if (s->failed || parts->num_parts == 1) return;
  int64_t rows = skip_lines(s, &data->lines, INT64_MAX);
  if (self->num_files == SIDES && skip_lines(s, &label->lines, rows) < rows)
    refuse_row_counts(s, &data->lines, &label->lines);
  if (self->num_files == SIDES && next_line(s, &label->lines)) refuse_row_counts(s, &label->lines, &data->lines);
  self->part = part_of(s, parts, rows);
  self->base.length = self->part.count;
  for (Side *side = data; side < data + self->num_files; side++) {
    side->lines.place = side->start;
    skip_lines(s, &side->lines, self->part.first);
    side->start = side->lines.place;
  }
}

static void open_table(Scope *s, TableIterator *self, char comment) {
  const TableParameters *p = iterator_parameters(&self->base, OWN_TABLE);
  const BatchParameters *batching = iterator_parameters(&self->base, BATCH_TABLE);
  set_batching(s, &self->base, batching);
  self->dtype = dtype_or_float32(batching->dtype);
  self->num_files = *p->label && strcmp(p->label, "NULL") != 0 ? SIDES : 1;
  self->sides[DATA].shape = p->data_shape;
  self->sides[LABEL].shape = self->num_files == SIDES ? p->label_shape : SHAPE(1);
  for (int i = 0; i < SIDES; i++) check_example_shape(s, SHAPE_NAMES[i], &self->sides[i].shape);
  for (int i = 0; i < self->num_files; i++) {
    TextLines *lines = &self->sides[i].lines;
    if (open_lines(s, lines, i == DATA ? p->data : p->label, comment) && !next_line(s, lines))
      fail(s, "expected rows of numbers, got a file without any");
    lines->place = self->sides[i].start;
  }
  find_part(s, self);
}

static void close_table(DataIterator *base) {
  for (int i = 0; i < SIDES; i++) {
    Side *side = &((TableIterator *)base)->sides[i];
    close_lines(&side->lines);
    VECTOR_FREE(&side->entries.columns);
    VECTOR_FREE(&side->entries.values);
  }
}

static void start_pass(Scope *s UNUSED, DataIterator *base) {
  TableIterator *self = (TableIterator *)base;
  self->rows_read = 0;
  for (int i = 0; i < SIDES; i++) self->sides[i].lines.place = self->sides[i].start;
}

/* The next line of each file. */
static bool next_rows(TableIterator *self, DataBatch *batch, const char *rows[SIDES]) {
  if (self->rows_read == self->part.count) return false;
  for (int i = 0; i < self->num_files; i++) rows[i] = next_line(batch->scope, &self->sides[i].lines);
  if (self->num_files == SIDES && !rows[DATA] != !rows[LABEL])
    refuse_row_counts(batch->scope, &self->sides[rows[DATA] ? DATA : LABEL].lines,
                      &self->sides[rows[DATA] ? LABEL : DATA].lines);
  if (!rows[DATA] || batch->scope->failed) return false;
  batch->indices[batch->count] = (uint64_t)(self->part.first + self->rows_read++);
  return true;
}

static void open_csv(Scope *s, DataIterator *base) { open_table(s, (TableIterator *)base, 0); }

static void start_csv_batch(DataIterator *base, DataBatch *batch) {
  const TableIterator *self = (TableIterator *)base;
  batch->arrays[DATA] = new_examples(batch->scope, batch->rows, &self->sides[DATA].shape, self->dtype);
  batch->arrays[LABEL] = new_labels(batch->scope, batch->rows, &self->sides[LABEL].shape, self->dtype);
}

static bool read_csv(DataIterator *base, DataBatch *batch) {
  TableIterator *self = (TableIterator *)base;
  const char *rows[SIDES] = {0};
  if (!next_rows(self, batch, rows)) return false;
  for (int i = 0; i < self->num_files; i++) {
    int64_t count = shape_size(&self->sides[i].shape);
    char *to = batch->arrays[i].t->data + (size_t)(batch->count * count) * dtype_bytes(self->dtype);
    if (!parse_csv_row(batch->scope, &self->sides[i].lines, rows[i], to, self->dtype, count, SHAPE_NAMES[i]))
      return false;
  }
  return true;
}

const IteratorKind csv_iterator = {"CSVIter",
                                   "Reads rows of numbers with commas between them, and no header row.",
                                   {&csv_parameters, &batch_parameters, &part_parameters},
                                   WITHOUT_EFFECT,
                                   sizeof(TableIterator),
                                   .open = open_csv,
                                   .close = close_table,
                                   .start_pass = start_pass,
                                   .start_batch = start_csv_batch,
                                   .read = read_csv};

static void open_libsvm(Scope *s, DataIterator *base) {
  const TableParameters *p = iterator_parameters(base, OWN_TABLE);
  REQUIRE(s, p->data_shape.ndim == 1 && p->label_shape.ndim == 1,
          "data_shape, label_shape: expected one size each, got %s and %s", shape_text(&p->data_shape).text,
          shape_text(&p->label_shape).text);
  open_table(s, (TableIterator *)base, '#');
  REQUIRE(s, (((TableIterator *)base)->num_files == SIDES) == (p->label_shape.dim[0] > 1),
          "label_shape: expected (1,) without label_libsvm and a greater width with it, got %s",
          shape_text(&p->label_shape).text);
}

static void start_libsvm_batch(DataIterator *base, DataBatch *batch) {
  TableIterator *self = (TableIterator *)base;
  for (Side *side = self->sides; side < self->sides + self->num_files; side++) {
    side->entries.columns.count = side->entries.values.count = 0;
    side->indptr = new_zeros(batch->scope, DENSE, &SHAPE(batch->rows + 1), INT64);
  }
  batch->arrays[LABEL] = new_labels(batch->scope, batch->rows, &SHAPE(1), self->dtype);
}

static bool read_libsvm(DataIterator *base, DataBatch *batch) {
  TableIterator *self = (TableIterator *)base;
  const char *rows[SIDES] = {0};
  if (!next_rows(self, batch, rows)) return false;
  for (int i = 0; i < self->num_files; i++) {
    Side *side = &self->sides[i];
    double label;
    if (!parse_libsvm_row(batch->scope, &side->lines, rows[i], &label, &side->entries, self->dtype, side->shape.dim[0],
                          SHAPE_NAMES[i]))
      return false;
    if (i == DATA) write_element(data_of(batch->arrays[LABEL]), self->dtype, (size_t)batch->count, label);
    ((int64_t *)data_of(side->indptr))[batch->count + 1] = (int64_t)side->entries.values.count;
  }
  return true;
}

static void finish_libsvm_batch(DataIterator *base, DataBatch *batch) {
  const TableIterator *self = (TableIterator *)base;
  for (int i = 0; i < self->num_files; i++) {
    const Side *side = &self->sides[i];
    size_t count = side->entries.values.count;
    SparseParts parts = {.values = new_array(batch->scope, &SHAPE((int64_t)count), self->dtype),
                         .indptr = side->indptr};
    parts.indices = new_array(batch->scope, &SHAPE((int64_t)count), INT64);
    if (batch->scope->failed) return;
    for (int64_t row = batch->count; row < batch->rows; row++)
      ((int64_t *)data_of(side->indptr))[row + 1] = (int64_t)count;
    if (count) convert_elements(count, data_of(parts.values), self->dtype, side->entries.values.items, FLOAT64);
    if (count) memcpy(data_of(parts.indices), side->entries.columns.items, count * sizeof(int64_t));
    batch->arrays[i] = new_sparse(CSR, &SHAPE(batch->rows, side->shape.dim[0]), parts);
  }
}

const IteratorKind libsvm_iterator = {"LibSVMIter",
                                      "Reads lines of a label and column:value entries, as csr arrays.",
                                      {&libsvm_parameters, &batch_parameters, &part_parameters},
                                      WITHOUT_EFFECT,
                                      sizeof(TableIterator),
                                      .open = open_libsvm,
                                      .close = close_table,
                                      .start_pass = start_pass,
                                      .start_batch = start_libsvm_batch,
                                      .read = read_libsvm,
                                      .finish_batch = finish_libsvm_batch};
