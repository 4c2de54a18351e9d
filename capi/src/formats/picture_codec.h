/* Decoding JPEG and PNG files. The library has no codec of its own: a client lends it one, unless it was built with the
 * system's. */
#pragma once

#include "formats/system_codec.h"
#include "ops/vision/picture.h"

/* Setting NULL waits until every Codec has been given back. */
void set_image_decoder(ImageDecoder decode, void *context);

typedef struct {
  Object object;
  ImageDecoder decode;
  void *context;
  unsigned forks; /* that led to the process which borrowed it */
} Codec;

/* The process's codec, which any thread may use until the scope lets go of it. Fails, with NULL, if there is none. */
const Codec *borrow_codec(Scope *s);

/* MXNet's iterators always turn a picture as its EXIF data says. Its operators do so only if it is no JFIF file. */
typedef enum { TURN_ALWAYS, TURN_UNLESS_JFIF } Turning;

/* As scratch, with 1, 3 or 4 channels and no gaps between rows. */
Picture decode_picture(Scope *s, const Codec *codec, const void *bytes, size_t size, int channels, Turning turning);
