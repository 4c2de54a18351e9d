#include "formats/params.h"

#include "formats/array_record.h"
#include "formats/foreign.h"
#include "formats/safetensors.h"
#include "formats/save.h"

enum { MAX_ARRAYS = 1 << 24, SMALLEST_RECORD = 4 };
static const uint64_t params_magic = 0x112;

static int read_header(Source *source) {
  Scope *s = source->scope;
  bool matches =
      source->size > 0 && memcmp(source->opening, &params_magic, MIN(source->size, sizeof params_magic)) == 0;
  if (!REQUIRE(s, matches, "expected a .params or safetensors file, got %s", describe_content(source))) return 0;
  read_u64(source, "the header");
  read_u64(source, "the header");
  uint64_t count = read_u64(source, "the header");
  bool sound = REQUIRE(s, count <= MAX_ARRAYS, "damaged: expected at most %d arrays, got a count of %llu", MAX_ARRAYS,
                       (unsigned long long)count) &&
               source_holds(source, count * SMALLEST_RECORD, "arrays");
  return sound ? (int)count : 0;
}

static void check_name(Scope *s, const char *name, int position) {
  if (!is_utf8(name)) fail(s, "expected names in UTF-8, got '%.200s' for array %d", name, position);
}

static const char **read_names(Source *source, int count) {
  Scope *s = source->scope;
  uint64_t named = read_u64(source, "the number of names");
  if (named == 0 ||
      !REQUIRE(s, named == (uint64_t)count, "damaged: expected a name for each of %d arrays, got %llu names", count,
               (unsigned long long)named))
    return NULL;
  const char **names = SCRATCH(s, const char *, count);
  for (int i = 0; i < count && !s->failed; i++) {
    uint64_t length = read_u64(source, "a name");
    names[i] = read_text(source, length, "a name");
    if (REQUIRE(s, strlen(names[i]) == length, "damaged: the name of array %d holds a NUL", i))
      check_name(s, names[i], i);
  }
  return names;
}

Params read_params(Source *source) {
  if (!source) return (Params){0};
  if (is_safetensors(source)) return read_safetensors(source);
  Scope *s = source->scope;
  int count = read_header(source);
  Val *arrays = SCRATCH(s, Val, count);
  for (int i = 0; i < count && !s->failed; i++) arrays[i] = read_array_record(source);
  const char **names = read_names(source, count);
  return s->failed ? (Params){0} : (Params){count, arrays, names};
}

static void write_params(Sink *sink, const void *content) {
  const Params *params = content;
  write_u64(sink, params_magic);
  write_u64(sink, 0);
  write_u64(sink, (uint64_t)params->count);
  for (int i = 0; i < params->count; i++) write_array_record(sink, params->arrays[i]);
  write_u64(sink, params->names ? (uint64_t)params->count : 0);
  for (int i = 0; params->names && i < params->count; i++) {
    check_name(sink->scope, params->names[i], i);
    write_u64(sink, strlen(params->names[i]));
    sink_write(sink, params->names[i], strlen(params->names[i]));
  }
}

void save_params(Scope *s, const char *path, const Params *params) {
  const char *extension = s->failed ? NULL : strrchr(path, '.');
  bool wants_safetensors = extension && equal_ignoring_case(extension, ".safetensors");
  save_file(s, path, wants_safetensors ? write_safetensors : write_params, params);
}

const char *bare_name(const char *key) {
  return starts_with(key, "arg:") || starts_with(key, "aux:") ? key + strlen("arg:") : key;
}
