/* A record is one or more parts, each of them MAGIC, a word with its kind and length, and bytes padded to a whole word.
 * It is cut wherever MAGIC is one of its own words, which is left out, so that a reader can start anywhere. */
#include "formats/record_io.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/os/files.h"

static const uint32_t MAGIC = 0xCED7230A;
enum { WORD = sizeof(uint32_t), LENGTH_BITS = 29, CHUNK_BYTES = 4096 };
enum { WHOLE, FIRST, MIDDLE, LAST };

static void file_destroy(void *self) {
  if (((RecordFile *)self)->file) (void)fclose(((RecordFile *)self)->file);
  object_release(((RecordFile *)self)->latest_record);
  mem_free(self, sizeof(RecordFile));
}

const ObjectType record_reader_type = {"a RecordIO reader", file_destroy};
const ObjectType record_writer_type = {"a RecordIO writer", file_destroy};

RecordFile *open_record_file(Scope *s, const char *path, const ObjectType *type) {
  path = local_path(s, path);
  RecordFile *opened = scope_new_object(s, type, sizeof *opened);
  if (!opened) return NULL;
  if (!(opened->file = type == &record_writer_type ? os_open_to_write(path) : os_open_to_read(path)))
    fail_with_errno(s, "open the file");
  /* A forked child that closed a buffered reader would move the position that it shares with its parent. */
  if (opened->file && type == &record_reader_type) (void)setvbuf(opened->file, NULL, _IONBF, 0);
  return s->failed ? NULL : opened;
}

static void write_part(Sink *sink, uint32_t kind, const char *bytes, size_t size) {
  write_u32(sink, MAGIC);
  write_u32(sink, kind << LENGTH_BITS | (uint32_t)size);
  sink_write(sink, bytes, size);
  sink_write(sink, &(uint32_t){0}, -size % WORD);
}

typedef struct {
  const char *bytes;
  size_t size;
} Record;

static void write_parts(Scope *s, FILE *file, const void *record) {
  Sink sink = {s, .file = file};
  const char *bytes = ((const Record *)record)->bytes;
  size_t size = ((const Record *)record)->size, start = 0;
  for (size_t at = 0; at + WORD <= size; at += WORD) {
    if (memcmp(bytes + at, &MAGIC, WORD) != 0) continue;
    write_part(&sink, start ? MIDDLE : FIRST, bytes + start, at - start);
    start = at + WORD;
  }
  write_part(&sink, start ? LAST : WHOLE, bytes + start, size - start);
}

void write_record(Scope *s, RecordFile *writer, const char *bytes, size_t size) {
  if (REQUIRE(s, size >> LENGTH_BITS == 0, "size: expected less than 2^%d bytes, got %zu", LENGTH_BITS, size))
    os_write_and_flush(s, writer->file, write_parts, &(Record){bytes, size});
}

static bool read_exactly(Scope *s, FILE *file, void *to, size_t size) {
  size_t got = fread(to, 1, size, file);
  if (ferror(file)) fail_with_errno(s, "read");
  return REQUIRE(s, got == size, "expected the rest of a record, got the end of the file");
}

/* Memory grows only as bytes arrive, whatever length a damaged file claims. */
static void read_content(Scope *s, FILE *file, size_t size, Text *record) {
  for (size_t left = size, step; left > 0 && !s->failed; left -= step) {
    step = MIN(left, MAX(record->count, (size_t)CHUNK_BYTES));
    if (VECTOR_RESERVE(s, record, step + 1) && read_exactly(s, file, record->items + record->count, step))
      record->count += step;
  }
  uint32_t padding;
  read_exactly(s, file, &padding, -size % WORD);
}

static bool is_part_header(const uint32_t header[2], bool continues) {
  uint32_t kind = header[1] >> LENGTH_BITS;
  return header[0] == MAGIC && kind <= LAST && continues == (kind >= MIDDLE);
}

bool read_record(Scope *s, RecordFile *reader, Text *record) {
  int next = s->failed ? EOF : fgetc(reader->file);
  if (next == EOF) return !s->failed && ferror(reader->file) && fail_with_errno(s, "read");
  (void)ungetc(next, reader->file);
  for (bool continues = false;; continues = true) {
    uint32_t header[2];
    if (!read_exactly(s, reader->file, header, sizeof header)) return false;
    uint32_t kind = header[1] >> LENGTH_BITS;
    if (!REQUIRE(s, is_part_header(header, continues), "expected the start of a record, got the words %08x %08x",
                 header[0], header[1]))
      return false;
    if (continues) text_append(s, record, (const char *)&MAGIC, WORD);
    read_content(s, reader->file, header[1] - (kind << LENGTH_BITS), record);
    if (s->failed || kind == WHOLE || kind == LAST) return !s->failed;
  }
}

bool read_record_at(Scope *s, StreamedFile *file, uint64_t *position, Text *record) {
  if (s->failed || *position == file->size) return false;
  for (bool continues = false;; continues = true) {
    uint32_t header[2];
    const char *bytes = file_bytes(s, file, *position, sizeof header);
    if (!bytes) return false;
    memcpy(header, bytes, sizeof header);
    if (!is_part_header(header, continues))
      return *position == 0 ? refuse_content(s, file, "a RecordIO file")
                            : fail(s, "expected the start of a record at byte %" PRIu64 ", got the words %08x %08x",
                                   *position, header[0], header[1]);
    uint32_t kind = header[1] >> LENGTH_BITS, size = header[1] - (kind << LENGTH_BITS);
    if (record && continues) text_append(s, record, (const char *)&MAGIC, WORD);
    bytes = record ? file_bytes(s, file, *position + sizeof header, size) : NULL;
    if (bytes) text_append(s, record, bytes, size);
    *position += sizeof header + ROUND_UP(size, WORD);
    if (s->failed || kind == WHOLE || kind == LAST) return !s->failed;
  }
}

size_t record_position(Scope *s, const RecordFile *file) {
  int64_t position = s->failed ? 0 : os_tell(file->file);
  if (position < 0) fail_with_errno(s, "tell the position");
  return (size_t)position;
}

void seek_record(Scope *s, RecordFile *reader, size_t position) {
  if (!s->failed && !os_seek(reader->file, position)) fail_with_errno(s, "seek");
}
