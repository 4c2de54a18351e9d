#include "formats/picture_codec.h"

#include <string.h>

#include "base/lock.h"
#include "base/memory.h"
#include "base/os/process.h"
#include "base/os/threads.h"

static struct {
  ImageDecoder decode;
  void *context;
  atomic_int borrowers;
  unsigned forks;
} lent;

/* The threads that had borrowed the codec do not exist in a forked child. */
static void forget_borrowers(void) {
  atomic_store(&lent.borrowers, 0);
  lent.forks++;
}

__attribute__((constructor)) static void watch_forks(void) { os_at_fork(NULL, NULL, forget_borrowers); }

void set_image_decoder(ImageDecoder decode, void *context) {
  enum { NAP_NANOSECONDS = 1000000 };
  Lock *lock = lock_address(LOCK_OBJECT, &lent);
  lent.decode = decode;
  lent.context = context;
  unlock(lock);
  while (!decode && !system_image_decoder && atomic_load(&lent.borrowers) > 0) os_nap(NAP_NANOSECONDS);
}

static void codec_destroy(void *self) {
  if (((Codec *)self)->forks == lent.forks) atomic_fetch_sub(&lent.borrowers, 1);
  mem_free(self, sizeof(Codec));
}

static const ObjectType codec_type = {"a codec", codec_destroy};

const Codec *borrow_codec(Scope *s) {
  Codec *codec = s->failed ? NULL : mem_alloc(sizeof *codec);
  if (!codec) {
    fail_out_of_memory(s, sizeof *codec);
    return NULL;
  }
  object_init(&codec->object, &codec_type);
  Lock *lock = lock_address(LOCK_OBJECT, &lent);
  codec->decode = system_image_decoder ? system_image_decoder : lent.decode;
  codec->context = lent.context;
  codec->forks = lent.forks;
  atomic_fetch_add(&lent.borrowers, 1);
  unlock(lock);
  return scope_own(s, codec) &&
                 REQUIRE(s, codec->decode,
                         "there is no codec for pictures: install libjpeg-turbo and libpng and build the library with "
                         "`make IMAGES=system`, or in Python install Pillow and import mxautograd")
             ? codec
             : NULL;
}

enum { GREY = 1, RGB = 3, RGBA = 4, CMYK = 4 };

/* Weights of 0.299, 0.587 and 0.114, rounded as libpng does for OpenCV. */
static uint8_t grey_of_png(const uint8_t *rgb) {
  return (uint8_t)((9797 * rgb[0] + 19234 * rgb[1] + 3737 * rgb[2]) >> 15);
}
/* The same, rounded as OpenCV itself does. */
static uint8_t grey_of_jpeg(const uint8_t *rgb) {
  return (uint8_t)((4899 * rgb[0] + 9617 * rgb[1] + 1868 * rgb[2] + (1 << 13)) >> 14);
}

/* From CMYK or RGB. JPEG files store the complements of the inks, so 255 is white. */
static Picture convert_channels(Scope *s, Picture from, int channels, PictureFormat format) {
  Picture to = new_picture(s, from.height, from.width, channels);
  for (int64_t i = 0; !s->failed && i < from.height * from.width; i++) {
    const uint8_t *old = from.pixels + i * from.channels;
    uint8_t pixel[RGBA] = {old[0], old[1], old[2], MAX_LEVEL};
    for (int k = 0; from.channels == CMYK && k < RGB; k++)
      pixel[k] = (uint8_t)(old[3] - ((MAX_LEVEL - old[k]) * old[3] >> 8));
    if (channels == GREY) pixel[0] = format == PICTURE_PNG ? grey_of_png(pixel) : grey_of_jpeg(pixel);
    for (int k = 0; k < channels; k++) to.pixels[i * channels + k] = pixel[k];
  }
  return to;
}

static Picture turn_upright(Scope *s, Picture from, int orientation) {
  enum { TRANSPOSED = 1, LEFTWARDS = 2, UPWARDS = 4 };
  static const uint8_t reading_of[] = {[2] = LEFTWARDS,
                                       [3] = LEFTWARDS | UPWARDS,
                                       [4] = UPWARDS,
                                       [5] = TRANSPOSED,
                                       [6] = TRANSPOSED | UPWARDS,
                                       [7] = TRANSPOSED | LEFTWARDS | UPWARDS,
                                       [8] = TRANSPOSED | LEFTWARDS};
  int reading = reading_of[orientation];
  if (!reading) return from;
  bool is_transposed = reading & TRANSPOSED;
  Picture to =
      new_picture(s, is_transposed ? from.width : from.height, is_transposed ? from.height : from.width, from.channels);
  for (int64_t y = 0; !s->failed && y < from.height; y++)
    for (int64_t x = 0; x < from.width; x++) {
      const uint8_t *old =
          pixel_at(&from, reading & UPWARDS ? from.height - 1 - y : y, reading & LEFTWARDS ? from.width - 1 - x : x);
      memcpy(is_transposed ? pixel_at(&to, x, y) : pixel_at(&to, y, x), old, (size_t)from.channels);
    }
  return to;
}

Picture decode_picture(Scope *s, const Codec *codec, const void *bytes, size_t size, int channels, Turning turning) {
  PictureHeader header = {0};
  read_picture_header(s, bytes, size, &header);
  bool is_png = header.format == PICTURE_PNG;
  int decoded = header.is_cmyk ? CMYK : channels;
  if (is_png ? channels == GREY && !header.is_grey : channels == RGBA && !header.is_cmyk) decoded = RGB;
  Picture picture = new_picture(s, header.height, header.width, decoded);
  if (s->failed) return picture;
  char message[CODEC_MESSAGE_BYTES + 1] = "";
  int status = codec->decode((int)header.format, bytes, size, (int)header.width, (int)header.height, decoded,
                             picture.pixels, message, codec->context);
  if (status)
    fail_as(s, status == CODEC_INTERRUPTED ? "KeyboardInterrupt" : "MXNetError", "could not decode the %s file: %s",
            is_png ? "PNG" : "JPEG", message);
  if (header.is_cmyk || decoded != channels) picture = convert_channels(s, picture, channels, header.format);
  return turning == TURN_UNLESS_JFIF && header.is_jfif ? picture : turn_upright(s, picture, header.orientation);
}
