/* What the start of a JPEG or PNG file says about it. This is read here, and not by the codec, so that every codec
 * gives the same shapes and meets the same limits. */
#pragma once

#include "base/scope.h"

/* The codes of MXAGImageDecoder. */
typedef enum { PICTURE_JPEG, PICTURE_PNG } PictureFormat;

typedef struct {
  PictureFormat format;
  int64_t height, width;
  bool is_grey, is_cmyk;
  bool is_jfif;    /* a JPEG file whose first segment is JFIF's */
  int orientation; /* of a JPEG file, in EXIF's codes 1 to 8 */
} PictureHeader;

bool read_picture_header(Scope *s, const uint8_t *bytes, size_t size, PictureHeader *header);
