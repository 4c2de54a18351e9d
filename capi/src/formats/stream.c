#include "formats/stream.h"

#include <string.h>

#include "base/os/files.h"
#include "formats/foreign.h"

typedef struct {
  Object object;
  Source source;
} OwnedSource;

static void source_destroy(void *self) {
  OwnedSource *owned = self;
  if (owned->source.file) fclose(owned->source.file);
  mem_free(owned, sizeof *owned);
}

static const ObjectType source_type = {"a source of bytes", source_destroy};

static Source *new_source(Scope *s) {
  OwnedSource *owned = scope_new_object(s, &source_type, sizeof *owned);
  if (!owned) return NULL;
  owned->source.scope = s;
  return &owned->source;
}

Source *memory_source(Scope *s, const void *memory, size_t size) {
  Source *source = new_source(s);
  if (!source) return NULL;
  source->memory = memory;
  source->size = size;
  if (size > 0) memcpy(source->opening, memory, MIN(size, OPENING_BYTES));
  return source;
}

const char *local_path(Scope *s, const char *name) {
  static const char *const remote[] = {"s3://", "hdfs://", "viewfs://", "azure://", "http://", "https://"};
  s->subject = name;
  for (int i = 0; i < COUNT_OF(remote); i++)
    if (starts_with(name, remote[i])) fail(s, "expected a local file; %s is not supported", remote[i]);
  if (starts_with(name, "file://localhost/")) return name + strlen("file://localhost");
  return starts_with(name, "file://") ? name + strlen("file://") : name;
}

Source *file_source(Scope *s, const char *path) {
  path = local_path(s, path);
  Source *source = new_source(s);
  if (!source) return NULL;
  if (!(source->file = os_open_regular_file(s, path, &source->size))) {
    explain_missing_file(s, path);
    return NULL;
  }
  bool is_short = fread(source->opening, 1, OPENING_BYTES, source->file) < OPENING_BYTES;
  if ((is_short && ferror(source->file)) || !os_seek(source->file, 0)) fail_with_errno(s, "read the file");
  return s->failed ? NULL : source;
}

bool source_holds(Source *source, uint64_t bytes, const char *what) {
  return REQUIRE(source->scope, bytes <= source->size - source->position,
                 "truncated or damaged: expected %llu bytes of %s at offset %llu, but there are %llu bytes in all",
                 (unsigned long long)bytes, what, (unsigned long long)source->position,
                 (unsigned long long)source->size);
}

bool source_read(Source *source, void *to, size_t bytes, const char *what) {
  if (!source_holds(source, bytes, what)) return false;
  if (bytes == 0) return true;
  if (!source->file)
    memcpy(to, source->memory + source->position, bytes);
  else if (fread(to, 1, bytes, source->file) != bytes)
    return feof(source->file) ? fail(source->scope, "the file shrank while it was read")
                              : fail_with_errno(source->scope, "read the file");
  source->position += bytes;
  return true;
}

uint32_t read_u32(Source *source, const char *what) {
  uint32_t value;
  return source_read(source, &value, sizeof value, what) ? value : 0;
}

uint64_t read_u64(Source *source, const char *what) {
  uint64_t value;
  return source_read(source, &value, sizeof value, what) ? value : 0;
}

char *read_text(Source *source, uint64_t bytes, const char *what) {
  char *text = source_holds(source, bytes, what) ? SCRATCH(source->scope, char, bytes + 1) : NULL;
  if (!text || !source_read(source, text, bytes, what)) return NULL;
  text[bytes] = '\0';
  return text;
}

void sink_write(Sink *sink, const void *bytes, size_t count) {
  if (sink->scope->failed || count == 0) return;
  if (!sink->file)
    text_append(sink->scope, &sink->memory, bytes, count);
  else if (fwrite(bytes, 1, count, sink->file) != count)
    fail_with_errno(sink->scope, "write the file");
}
