#include "formats/picture_header.h"

#include <string.h>

#include "formats/foreign.h"

static uint32_t number_at(const uint8_t *bytes, int size, bool is_big_endian) {
  uint32_t number = 0;
  for (int i = 0; i < size; i++) number = number << 8 | bytes[is_big_endian ? i : size - 1 - i];
  return number;
}

/* EXIF data is a TIFF file, whose first directory is a count and then entries that start with their tag. */
static int exif_orientation(const uint8_t *tiff, size_t size) {
  enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, VALUE_AT = 8, ORIENTATION_TAG = 0x112, LAST_ORIENTATION = 8 };
  if (size < HEADER_BYTES) return 1;
  bool is_big_endian = tiff[0] == 'M';
  uint64_t at = (uint64_t)number_at(tiff + 4, 4, is_big_endian) + 2;
  for (uint32_t left = at <= size ? number_at(tiff + at - 2, 2, is_big_endian) : 0; left && at + ENTRY_BYTES <= size;
       left--, at += ENTRY_BYTES) {
    uint32_t value = number_at(tiff + at + VALUE_AT, 2, is_big_endian);
    if (number_at(tiff + at, 2, is_big_endian) == ORIENTATION_TAG && value >= 1 && value <= LAST_ORIENTATION)
      return (int)value;
  }
  return 1;
}

enum { MARKER = 0xFF, TEMPORARY = 0x01, FIRST_FRAME = 0xC0, HUFFMAN_TABLES = 0xC4, ARITHMETIC_TABLES = 0xCC };
enum { FIRST_RESTART = 0xD0, START_OF_IMAGE = 0xD8, START_OF_SCAN = 0xDA, JFIF = 0xE0, EXIF = 0xE1 };

/* Walks the segments as libjpeg does, stray bytes between them included, so that both find the same frame. */
static bool read_jpeg_header(Scope *s, const uint8_t *bytes, size_t size, PictureHeader *header) {
  *header = (PictureHeader){PICTURE_JPEG, .orientation = 1};
  for (size_t at = 2; at + 4 <= size;) {
    int kind = bytes[at + 1];
    if (bytes[at] != MARKER || kind == MARKER || kind <= TEMPORARY ||
        (kind >= FIRST_RESTART && kind < START_OF_IMAGE)) {
      at++;
      continue;
    }
    size_t length = number_at(bytes + at + 2, 2, true);
    if ((kind >= START_OF_IMAGE && kind <= START_OF_SCAN) || length < 2 || length > size - at - 2) break;
    const uint8_t *content = bytes + at + 4;
    length -= 2;
    if (kind == JFIF && at == 2) header->is_jfif = length >= 5 && memcmp(content, "JFIF", 5) == 0;
    if (kind == EXIF && length >= 6 && memcmp(content, "Exif\0", 6) == 0)
      header->orientation = exif_orientation(content + 6, length - 6);
    if (kind >= FIRST_FRAME && kind < FIRST_RESTART && kind != HUFFMAN_TABLES && kind != ARITHMETIC_TABLES) {
      if (length < 6) break;
      header->height = number_at(content + 1, 2, true);
      header->width = number_at(content + 3, 2, true);
      header->is_grey = content[5] == 1;
      header->is_cmyk = content[5] == 4;
      return REQUIRE(s, content[0] == 8, "expected a JPEG file with 8 bits to a sample, got %d", content[0]);
    }
    at += 4 + length;
  }
  return fail(s, "expected a JPEG file, got one that is damaged or cut short before its size");
}

bool read_picture_header(Scope *s, const uint8_t *bytes, size_t size, PictureHeader *header) {
  static const char PNG_START[] = "\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
  enum { WIDTH_AT = sizeof PNG_START - 1, HEIGHT_AT = WIDTH_AT + 4, COLOUR_TYPE_AT = HEIGHT_AT + 5, HAS_COLOUR = 2 };
  if (s->failed) return false;
  if (size >= 2 && bytes[0] == MARKER && bytes[1] == START_OF_IMAGE) return read_jpeg_header(s, bytes, size, header);
  if (size > COLOUR_TYPE_AT && memcmp(bytes, PNG_START, WIDTH_AT) == 0) {
    *header = (PictureHeader){PICTURE_PNG, number_at(bytes + HEIGHT_AT, 4, true), number_at(bytes + WIDTH_AT, 4, true),
                              .is_grey = !(bytes[COLOUR_TYPE_AT] & HAS_COLOUR), .orientation = 1};
    return true;
  }
  const Source *source = memory_source(s, size ? (const void *)bytes : "", size);
  return source && fail(s, "expected a JPEG or PNG file, got %s", describe_content(source));
}
