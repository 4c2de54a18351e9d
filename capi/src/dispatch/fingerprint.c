#include "dispatch/fingerprint.h"

enum { LANES = 8 }; /* independent chains, so that the processor overlaps their multiplications */

/* One to one in both arguments, so a change to a single word always shows. */
static uint64_t absorb(uint64_t lane, uint64_t word) {
  lane = (lane ^ word) * 0x9E3779B97F4A7C15U;
  return lane ^ lane >> 32;
}

uint64_t digest_bytes(uint64_t digest, const void *data, size_t bytes) {
  uint64_t lanes[LANES] = {0}, words[LANES];
  size_t at = 0;
  for (; at + sizeof words <= bytes; at += sizeof words) {
    memcpy(words, (const char *)data + at, sizeof words);
    for (int k = 0; k < LANES; k++) lanes[k] = absorb(lanes[k], words[k]);
  }
  for (int k = 0; k < LANES && at > 0; k++) digest = digest_number(digest, lanes[k]);
  for (; at < bytes; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, (const char *)data + at, MIN(sizeof word, bytes - at));
    digest = digest_number(digest, word);
  }
  return digest_number(digest, bytes);
}

static uint64_t digest_shape(uint64_t digest, const Shape *shape) {
  return digest_bytes(digest_number(digest, (uint64_t)shape->ndim), shape->dim,
                      (size_t)MAX(shape->ndim, 0) * sizeof shape->dim[0]);
}

uint64_t digest_array(uint64_t digest, Val x) {
  digest = digest_shape(digest_number(digest, dtype_of(x)), shape_of(x));
  return data_of(x) ? digest_bytes(digest, data_of(x), bytes_of(x)) : digest;
}

static uint64_t digest_text(uint64_t digest, const char *text) { return digest_bytes(digest, text, strlen(text)); }

static uint64_t digest_field(uint64_t digest, AttrKind kind, const void *field) {
  const Numbers *list = field;
  switch (kind) {
    case ATTR_INT:
    case ATTR_OPTIONAL_INT:
    case ATTR_FLOAT:
    case ATTR_OPTIONAL_FLOAT: return digest_bytes(digest, field, sizeof(int64_t));
    case ATTR_BOOL: return digest_number(digest, *(const bool *)field);
    case ATTR_OPTIONAL_BOOL:
    case ATTR_CHOICE:
    case ATTR_DTYPE: return digest_bytes(digest, field, sizeof(int));
    case ATTR_TUPLE:
    case ATTR_SLICE_TUPLE: return digest_shape(digest, field);
    case ATTR_NUMBERS: return digest_bytes(digest, list->items, (size_t)list->count * sizeof(double));
    case ATTR_TEXT: return digest_text(digest, *(const char *const *)field);
    default: return digest;
  }
}

uint64_t digest_operator(uint64_t digest, const Op *op, const void *attrs) {
  digest = digest_text(digest, op->name);
  for (int i = 0; op->attrs && i < op->attrs->count; i++)
    digest = digest_field(digest, op->attrs->attrs[i].kind, attr_field(&op->attrs->attrs[i], attrs));
  return digest;
}
