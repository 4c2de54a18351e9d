#include "formats/streamed_file.h"

#include <inttypes.h>
#include <string.h>

#include "base/os/files.h"
#include "formats/foreign.h"

enum { READ_AHEAD_BYTES = 1 << 16 };

static void streamed_file_destroy(void *self) {
  StreamedFile *file = self;
  if (file->file) (void)fclose(file->file);
  VECTOR_FREE(&file->buffer);
  VECTOR_FREE(&file->path);
  mem_free(file, sizeof *file);
}

static const ObjectType streamed_file_type = {"a file", streamed_file_destroy};

StreamedFile *open_streamed_file(Scope *s, const char *path) {
  if (s->failed) return NULL;
  path = local_path(s, path);
  StreamedFile *file = scope_new_object(s, &streamed_file_type, sizeof *file);
  if (!file || !text_append(s, &file->path, path, strlen(path))) return NULL;
  file->file = os_open_regular_file(s, path, &file->size);
  return file->file ? file : NULL;
}

static bool fill_buffer(Scope *s, StreamedFile *file, uint64_t position, size_t count) {
  /* Reading ahead would be wasted on a reader that jumps about, so it grows only while the reader goes straight on. */
  bool reads_on = position - file->buffer_start <= file->buffer.count;
  size_t ahead = reads_on ? MIN(2 * file->buffer.count, READ_AHEAD_BYTES) : 0;
  size_t wanted = (size_t)MIN(count + ahead, file->size - position);
  file->buffer.count = 0;
  if (!VECTOR_RESERVE(s, &file->buffer, wanted + 1)) return false;
  /* Asking for a byte past the end shows a file that has grown, whose old size might cut a number in two. */
  int64_t got = os_read_at(file->file, position, file->buffer.items, wanted + (position + wanted == file->size));
  if (got < 0) return fail_with_errno(s, "read");
  if (!REQUIRE(s, (size_t)got == wanted,
               "expected the %" PRIu64 " bytes that the file had when it was opened, got %s; open it anew", file->size,
               (size_t)got < wanted ? "fewer" : "more"))
    return false;
  file->buffer_start = position;
  file->buffer.count = wanted;
  return true;
}

const char *file_bytes(Scope *s, StreamedFile *file, uint64_t position, size_t count) {
  if (s->failed) return NULL;
  s->subject = file->path.items;
  if (!REQUIRE(s, position <= file->size && count <= file->size - position,
               "expected %zu bytes at byte %" PRIu64 ", got the end of the file at byte %" PRIu64, count, position,
               file->size))
    return NULL;
  bool is_buffered = file->buffer.items && position >= file->buffer_start &&
                     position + count <= file->buffer_start + file->buffer.count;
  if (!is_buffered && !fill_buffer(s, file, position, count)) return NULL;
  return file->buffer.items + (position - file->buffer_start);
}

bool refuse_content(Scope *s, StreamedFile *file, const char *what) {
  size_t count = (size_t)MIN(file->size, OPENING_BYTES);
  const char *opening = file_bytes(s, file, 0, count);
  const Source *source = opening ? memory_source(s, opening, count) : NULL;
  return source && fail(s, "expected %s, got %s", what, describe_content(source));
}
