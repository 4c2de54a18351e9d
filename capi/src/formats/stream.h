/* Bytes in and out, from memory or a file. Numbers are little-endian, as on every processor that we build for. */
#pragma once

#include <stdio.h>

#include "base/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read and written in the host's byte order");

enum { OPENING_BYTES = 64 };

/* Knows its size from the start, so that no reader needs to trust a size that the content claims. */
typedef struct {
  Scope *scope;
  FILE *file;
  const char *memory;
  uint64_t size, position;
  int64_t implied_rows;        /* of the csr arrays read so far that came without an indptr */
  char opening[OPENING_BYTES]; /* the first bytes, padded with zeros, for telling what it is */
} Source;

/* The path that a client's file name means, which may start with file://. Fails for a remote one, such as s3://a/b.
 * Makes the name the scope's subject. */
const char *local_path(Scope *s, const char *name);

/* Owned by the scope; NULL on failure. The first borrows the memory. The second makes `path` the scope's subject. */
Source *memory_source(Scope *s, const void *memory, size_t size);
Source *file_source(Scope *s, const char *path);

/* Fails unless that many bytes are left. `what` says what they would be. */
bool source_holds(Source *source, uint64_t bytes, const char *what);
bool source_read(Source *source, void *to, size_t bytes, const char *what);
/* 0 on failure. */
uint32_t read_u32(Source *source, const char *what);
uint64_t read_u64(Source *source, const char *what);
/* With a NUL added, as scratch; NULL on failure. */
char *read_text(Source *source, uint64_t bytes, const char *what);

/* A zeroed one but for `scope` collects bytes in `memory`, which its holder frees. */
typedef struct {
  Scope *scope;
  FILE *file;
  Text memory;
} Sink;

void sink_write(Sink *sink, const void *bytes, size_t count);
static inline void write_u32(Sink *sink, uint32_t value) { sink_write(sink, &value, sizeof value); }
static inline void write_u64(Sink *sink, uint64_t value) { sink_write(sink, &value, sizeof value); }
