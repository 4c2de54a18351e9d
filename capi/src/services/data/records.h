/* The labelled pictures of a RecordIO file, as tools/im2rec.py of MXNet packs them. */
#pragma once

#include "formats/record_io.h"
#include "services/data/order.h"

typedef struct {
  const char *path_imgrec, *path_imgidx, *path_imglist;
  int64_t label_width, seed;
  bool shuffle;
} RecordParameters;
extern const AttrTable record_parameters;

typedef struct {
  uint64_t id;
  size_t first, count; /* in Records.listed_labels */
} ListEntry;

/* Its holder zeroes it first, and calls close_records(). */
typedef struct {
  StreamedFile *file;
  uint64_t position;      /* of the next record, if the whole file is read from start to end */
  bool has_order;         /* the records are visited in `order` instead */
  Order order;            /* of the records' positions */
  VECTOR(ListEntry) list; /* sorted by id; empty without path_imglist */
  VECTOR(float) listed_labels;
  bool shuffles;
  RandomStream random;
} Records;

/* Each line of the list has at least `label_width` labels; unless that is positive, all of them count. */
void open_records(Scope *s, Records *records, const RecordParameters *parameters, const PartParameters *parts,
                  int64_t label_width);
void close_records(Records *records);
void rewind_records(Scope *s, Records *records);

/* Appends the next record to `bytes`. False after the last one, and on failure. */
bool next_record(Scope *s, Records *records, Text *bytes);

/* Points into a record's bytes, or into the list. */
typedef struct {
  uint64_t id;
  const void *labels; /* floats, which may not be aligned */
  size_t num_labels;
  const char *picture;
  size_t picture_bytes;
} LabelledPicture;

bool unpack_record(Scope *s, const Records *records, const char *bytes, size_t size, LabelledPicture *unpacked);
