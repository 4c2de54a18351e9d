#include "formats/safetensors.h"

#include <stdlib.h>

#include "base/index_map.h"
#include "formats/array_record.h"
#include "formats/json.h"

enum { MAX_HEADER_BYTES = 100000000 }; /* the format's own limit */
enum { WIDEST_ELEMENT = 8, BFLOAT16_BYTES = 2 };
#define METADATA_KEY "__metadata__"

/* In the order of DType, and then the one that only files have. */
#define STORED_DTYPES "F32,F64,F16,U8,I32,I8,I64,BOOL,BF16"
enum { BFLOAT16 = DTYPE_COUNT };

typedef struct {
  const char *name;
  int position; /* in the header */
  int stored_dtype;
  Shape shape;
  int64_t begin, end; /* in bytes, from the end of the header */
} Entry;

typedef VECTOR(Entry) Entries;

static void claim_name(Scope *s, NameMap *taken, const char *name) {
  if (REQUIRE(s, is_utf8(name), "expected names in UTF-8, got '%.200s'", name) &&
      REQUIRE(s, name_map_get(taken, name) == NOT_FOUND, "expected distinct names, got '%.200s' twice", name))
    name_map_put(s, taken, name, 0);
}

/* Returns how many sizes the list has, of which it keeps the first `room`. */
static int read_sizes(Json *json, int64_t *sizes, int room) {
  int count = 0;
  for (bool more = json_open(json, '['); more; more = json_next(json, ']'), count++) {
    int64_t size = json_size(json);
    if (count < room) sizes[count] = size;
  }
  return count;
}

static void read_field(Json *json, Entry *entry) {
  Scope *s = json->scope;
  const char *key = json_key(json);
  if (strcmp(key, "dtype") == 0) {
    const char *dtype = json_string(json);
    entry->stored_dtype = find_word(STORED_DTYPES, dtype);
    if (entry->stored_dtype < 0)
      fail(s, "'%.200s': expected a dtype among %s, got '%.20s'", entry->name, STORED_DTYPES, dtype);
  } else if (strcmp(key, "shape") == 0) {
    entry->shape.ndim = read_sizes(json, entry->shape.dim, MAX_DIMS);
    if (entry->shape.ndim > MAX_DIMS)
      fail(s, "'%.200s': expected at most %d dimensions, got %d", entry->name, MAX_DIMS, entry->shape.ndim);
  } else if (strcmp(key, "data_offsets") == 0) {
    int64_t offsets[2] = {0};
    int count = read_sizes(json, offsets, COUNT_OF(offsets));
    if (count != 2) fail(s, "damaged: '%.200s': expected 2 data_offsets, got %d", entry->name, count);
    entry->begin = offsets[0];
    entry->end = offsets[1];
  } else {
    json_skip(json);
  }
}

static void read_entry(Json *json, Entry *entry) {
  Scope *s = json->scope;
  size_t mark = scope_mark(s);
  for (bool more = json_open(json, '{'); more; more = json_next(json, '}')) {
    read_field(json, entry);
    scope_unwind(s, mark);
  }
  if (!REQUIRE(s, entry->stored_dtype != UNKNOWN && entry->shape.ndim != UNKNOWN && entry->begin != UNKNOWN,
               "damaged: '%.200s': expected a dtype, a shape and data_offsets", entry->name) ||
      !check_shape(s, &entry->shape))
    return;
  size_t width = entry->stored_dtype == BFLOAT16 ? BFLOAT16_BYTES : dtype_bytes((DType)entry->stored_dtype);
  int64_t bytes = shape_size(&entry->shape) * (int64_t)width;
  if (entry->end - entry->begin != bytes)
    fail(s, "damaged: '%.200s': expected %lld bytes for shape %s, got data_offsets [%lld, %lld]", entry->name,
         (long long)bytes, shape_text(&entry->shape).text, (long long)entry->begin, (long long)entry->end);
}

static void read_header(Source *source, Entries *entries) {
  Scope *s = source->scope;
  uint64_t length = read_u64(source, "the header's length");
  if (!REQUIRE(s, length <= MAX_HEADER_BYTES, "expected a safetensors header of at most %d bytes, got %llu",
               MAX_HEADER_BYTES, (unsigned long long)length))
    return;
  const char *text = read_text(source, length, "the header");
  if (!text || !REQUIRE(s, strlen(text) == length, "damaged: the header holds a NUL")) return;
  Json json = {s, text, text};
  NameMap taken = {0};
  for (bool more = json_open(&json, '{'); more; more = json_next(&json, '}')) {
    Entry entry = {json_key(&json), (int)entries->count, UNKNOWN, UNKNOWN_SHAPE, UNKNOWN, UNKNOWN};
    claim_name(s, &taken, entry.name);
    if (strcmp(entry.name, METADATA_KEY) == 0) {
      json_skip(&json);
      continue;
    }
    read_entry(&json, &entry);
    (void)VECTOR_PUSH(s, entries, entry);
  }
  name_map_free(&taken);
  if (json_peek(&json)) json_unexpected(&json, "the end of the header");
}

static int compare_places(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin) : (a->end > b->end) - (a->end < b->end);
}

/* Sorts the entries by their places. They must fill the rest of the file exactly: if two could share bytes, a small
 * file could ask for any amount of memory. */
static bool check_places(Source *source, Entries *entries) {
  Scope *s = source->scope;
  if (s->failed) return false;
  if (entries->count > 1) qsort(entries->items, entries->count, sizeof(Entry), compare_places);
  int64_t end = 0;
  for (size_t i = 0; i < entries->count; end = entries->items[i++].end)
    if (entries->items[i].begin != end)
      return fail(s, "damaged: '%.200s': expected data_offsets that start at %lld, with no gap or overlap, got %lld",
                  entries->items[i].name, (long long)end, (long long)entries->items[i].begin);
  uint64_t left = source->size - source->position;
  return source_holds(source, (uint64_t)end, "values") &&
         REQUIRE(s, left == (uint64_t)end, "damaged: expected %lld bytes of values after the header, got %llu",
                 (long long)end, (unsigned long long)left);
}

/* A bfloat16 is the upper half of a float32. The halves are read into the array's start and spread from the back. */
static Val read_bfloat16(Source *source, const Shape *shape) {
  Val x = new_array(source->scope, shape, FLOAT32);
  if (!source_read(source, data_of(x), (size_t)size_of(x) * BFLOAT16_BYTES, "values")) return poison(source->scope);
  char *bytes = data_of(x);
  for (int64_t i = size_of(x) - 1; i >= 0; i--) {
    uint16_t halves[2] = {0};
    memcpy(&halves[1], bytes + i * BFLOAT16_BYTES, BFLOAT16_BYTES);
    memcpy(bytes + i * (int64_t)sizeof halves, halves, sizeof halves);
  }
  return x;
}

Params read_safetensors(Source *source) {
  Scope *s = source->scope;
  Entries entries = {0};
  read_header(source, &entries);
  int count = check_places(source, &entries) ? (int)entries.count : 0;
  Val *arrays = SCRATCH(s, Val, count);
  const char **names = SCRATCH(s, const char *, count);
  for (int i = 0; i < count && !s->failed; i++) {
    const Entry *entry = &entries.items[i];
    names[entry->position] = entry->name;
    arrays[entry->position] = entry->stored_dtype == BFLOAT16
                                  ? read_bfloat16(source, &entry->shape)
                                  : read_elements(source, &entry->shape, (DType)entry->stored_dtype);
  }
  VECTOR_FREE(&entries);
  return s->failed ? (Params){0} : (Params){count, arrays, names};
}

static bool check_savable(Scope *s, const Params *params) {
  if (!REQUIRE(s, params->names || params->count == 0,
               "expected a name for each array of a safetensors file, got none"))
    return false;
  NameMap taken = {0};
  for (int i = 0; i < params->count && !s->failed; i++) {
    const char *name = params->names[i];
    claim_name(s, &taken, name);
    if (REQUIRE(s, strcmp(name, METADATA_KEY) != 0, "expected a name other than '%s', which the format keeps", name) &&
        REQUIRE(s, !is_sparse(params->arrays[i]), "'%.200s': expected a dense array, got a sparse one", name))
      require_value(params->arrays[i], name);
  }
  name_map_free(&taken);
  return !s->failed;
}

static void print_entry(Text *header, const char *name, Val x, int64_t begin) {
  Scope *s = x.scope;
  json_quote(s, header, name);
  text_print(s, header, ":{\"dtype\":\"%s\",\"shape\":[", word_at(s, STORED_DTYPES, dtype_of(x)));
  for (int axis = 0; axis < ndim_of(x); axis++)
    text_print(s, header, "%s%lld", axis ? "," : "", (long long)dim_of(x, axis));
  text_print(s, header, "],\"data_offsets\":[%lld,%lld]}", (long long)begin, (long long)begin + (long long)bytes_of(x));
}

/* Readers that map the file want each array aligned. The format allows no gaps, so the header is padded and the arrays
 * with the widest elements come first. */
void write_safetensors(Sink *sink, const void *content) {
  Scope *s = sink->scope;
  const Params *params = content;
  if (!check_savable(s, params)) return;
  int64_t next_place[WIDEST_ELEMENT + 1] = {0}; /* for each width of an element */
  for (int i = 0; i < params->count; i++)
    for (size_t width = 1; width < dtype_bytes(dtype_of(params->arrays[i])); width++)
      next_place[width] += (int64_t)bytes_of(params->arrays[i]);
  Text header = {0};
  text_print(s, &header, "{");
  for (int i = 0; i < params->count; i++) {
    Val x = params->arrays[i];
    if (i > 0) text_print(s, &header, ",");
    print_entry(&header, params->names[i], x, next_place[dtype_bytes(dtype_of(x))]);
    next_place[dtype_bytes(dtype_of(x))] += (int64_t)bytes_of(x);
  }
  text_print(s, &header, "}%*s", WIDEST_ELEMENT - 1 - (int)(header.count % WIDEST_ELEMENT), "");
  if (header.count > MAX_HEADER_BYTES)
    fail(s, "expected names that fit a safetensors header of %d bytes, got %zu bytes", MAX_HEADER_BYTES, header.count);
  write_u64(sink, header.count);
  sink_write(sink, header.items, header.count);
  VECTOR_FREE(&header);
  for (size_t width = WIDEST_ELEMENT; width > 0; width /= 2)
    for (int i = 0; i < params->count; i++)
      if (dtype_bytes(dtype_of(params->arrays[i])) == width)
        sink_write(sink, data_of(params->arrays[i]), bytes_of(params->arrays[i]));
}
