/* RecordIO: a file of byte strings, as MXNet's datasets use. One thread at a time may use an open file. */
#pragma once

#include "formats/streamed_file.h"

typedef struct {
  Object object;
  FILE *file;
  Object *latest_record; /* holds the bytes that the client was last given, or is NULL */
} RecordFile;

extern const ObjectType record_reader_type, record_writer_type;

/* Owned by the scope; NULL on failure. `type` is one of those two. */
RecordFile *open_record_file(Scope *s, const char *path, const ObjectType *type);

/* The record has reached the system on return, so closing the file can lose nothing. */
void write_record(Scope *s, RecordFile *writer, const char *bytes, size_t size);

/* Appends the next record to `record`. False at the end of the file, and on failure. */
bool read_record(Scope *s, RecordFile *reader, Text *record);

/* The same for the record at `*position`, which moves past it. With a NULL `record`, the content is not read. */
bool read_record_at(Scope *s, StreamedFile *file, uint64_t *position, Text *record);

size_t record_position(Scope *s, const RecordFile *file);
void seek_record(Scope *s, RecordFile *reader, size_t position);
