/* The form of a codec, which mxautograd.h describes at MXAGImageDecoder, and the one that the system may provide. */
#pragma once

#include "formats/picture_header.h"

enum { CODEC_MESSAGE_BYTES = 256, CODEC_INTERRUPTED = 1 };

typedef int (*ImageDecoder)(int format, const uint8_t *bytes, size_t size, int width, int height, int channels,
                            uint8_t *pixels, char *message, void *context);

/* NULL unless the library was built with IMAGES=system. */
extern const ImageDecoder system_image_decoder;
