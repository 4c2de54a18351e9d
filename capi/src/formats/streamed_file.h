/* A file of any size, read through a small buffer. One thread at a time may use it. A forked child reads on its own,
 * without moving its parent's position. */
#pragma once

#include "formats/stream.h"

typedef struct {
  Object object;
  FILE *file;
  uint64_t size;
  uint64_t buffer_start; /* where in the file the buffer's bytes come from */
  Text buffer, path;
} StreamedFile;

/* Owned by the scope; NULL on failure. Makes `path` the scope's subject. */
StreamedFile *open_streamed_file(Scope *s, const char *path);

/* The `count` bytes at `position`, which last until the next call. Fails, with NULL, if the file ends before them. */
const char *file_bytes(Scope *s, StreamedFile *file, uint64_t position, size_t count);

/* Fails with "expected <what>, got <what the file seems to be>". */
bool refuse_content(Scope *s, StreamedFile *file, const char *what);
