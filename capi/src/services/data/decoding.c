/* The operators that decode pictures. Their shapes depend on the file, so they run only in eager calls. */
#include <inttypes.h>

#include "dispatch/registry.h"
#include "formats/picture_codec.h"
#include "formats/stream.h"

typedef struct {
  const char *filename;
  int64_t flag;
  bool to_rgb;
} DecodeAttrs;

#define DECODE_ATTRS                                                          \
  ATTR(DecodeAttrs, flag, INT, "1", "0 for one grey channel, 1 for colour."), \
      ATTR(DecodeAttrs, to_rgb, BOOL, "True", "Give colours as RGB, and not as BGR.")

static ATTRS(decode_attrs, DecodeAttrs, DECODE_ATTRS);
static ATTRS(read_attrs, DecodeAttrs, ATTR(DecodeAttrs, filename, TEXT, REQUIRED, "The JPEG or PNG file."),
             DECODE_ATTRS);

static bool require_eager(Scope *s) {
  return REQUIRE(s, !s->mode.trace && !s->mode.shapes_only,
                 "a graph cannot decode a picture, whose shape depends on the file; decode it first and pass it in");
}

static Val decoded(Scope *s, const void *bytes, size_t size, const DecodeAttrs *a) {
  REQUIRE(s, a->flag == 0 || a->flag == 1, "flag: expected 0 for grey or 1 for colour, got %" PRId64, a->flag);
  Picture picture = decode_picture(s, borrow_codec(s), bytes, size, a->flag ? 3 : 1, TURN_UNLESS_JFIF);
  Val image = new_array(s, &SHAPE(picture.height, picture.width, picture.channels), UINT8);
  if (s->failed) return poison(s);
  uint8_t *to = memcpy(data_of(image), picture.pixels, bytes_of(image));
  for (size_t i = 0; a->flag && !a->to_rgb && i < bytes_of(image); i += 3) {
    to[i] = picture.pixels[i + 2];
    to[i + 2] = picture.pixels[i];
  }
  return image;
}

static void decode_body(const Call *c) {
  if (require_eager(c->scope) && require_dtype(c, 0, UINT8) && require_value(c->in[0], "buf"))
    c->out[0] = decoded(c->scope, data_of(c->in[0]), bytes_of(c->in[0]), c->attrs);
}

static void read_body(const Call *c) {
  const DecodeAttrs *a = c->attrs;
  Source *file = require_eager(c->scope) ? file_source(c->scope, a->filename) : NULL;
  if (!file) return;
  /* A file that is no picture, such as a video, is refused before it is read. */
  bool may_be_picture = memcmp(file->opening, "\xff\xd8", 2) == 0 || memcmp(file->opening, "\x89PNG", 4) == 0;
  uint64_t size = may_be_picture ? file->size : MIN(file->size, OPENING_BYTES);
  c->out[0] = decoded(c->scope, read_text(file, size, "the picture"), (size_t)size, a);
}

static DType always_uint8(const Op *op UNUSED, const void *attrs UNUSED, DType input UNUSED, int output UNUSED) {
  return UINT8;
}

static const Op op_decode = {"_cvimdecode",
                             "_npi_cvimdecode",
                             .doc = "Decodes the bytes of a JPEG or PNG file to shape (height, width, channels).",
                             .attrs = &decode_attrs,
                             .inputs = "buf",
                             .body = decode_body,
                             .dtypes.output = always_uint8,
                             .effects.needs_values = true};

static const Op op_read = {"_cvimread",
                           "_npi_cvimread",
                           .doc = "Reads a JPEG or PNG file to shape (height, width, channels).",
                           .attrs = &read_attrs,
                           .body = read_body,
                           .dtypes.output = always_uint8,
                           .effects.needs_values = true};

OPERATORS(decoding, &op_decode, &op_read);
