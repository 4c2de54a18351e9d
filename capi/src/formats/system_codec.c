/* `make IMAGES=system` decodes with libjpeg-turbo and libpng. Both report an error by a long jump. */
#include "formats/system_codec.h"

#ifndef MXAG_SYSTEM_IMAGES
const ImageDecoder system_image_decoder = NULL;
#else

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

/* These need the headers above, and each other, in this order. */
/* clang-format off */
#include <jpeglib.h>
#include <jerror.h>
#include <png.h>
/* clang-format on */

typedef struct {
  const uint8_t *bytes;
  size_t size;
  uint8_t *pixels;
  size_t height, width, channels;
  char *message;
  jmp_buf on_error;
} Decoding;

static uint8_t *row_of(const Decoding *decoding, size_t y) {
  return decoding->pixels + y * decoding->width * decoding->channels;
}

_Static_assert(JMSG_LENGTH_MAX <= CODEC_MESSAGE_BYTES, "libjpeg's messages must fit");

static void jpeg_failed(j_common_ptr jpeg) {
  Decoding *decoding = jpeg->client_data;
  jpeg->err->format_message(jpeg, decoding->message);
  longjmp(decoding->on_error, 1);
}

/* libjpeg only warns about a file that is cut short, and fills the rest of the picture with grey. */
static void jpeg_warned(j_common_ptr jpeg, int level UNUSED) {
  if (jpeg->err->msg_code == JWRN_JPEG_EOF) jpeg_failed(jpeg);
}

static int run_jpeg(struct jpeg_decompress_struct *jpeg, Decoding *decoding) {
  if (setjmp(decoding->on_error)) return -1;
  jpeg_create_decompress(jpeg);
  jpeg_mem_src(jpeg, decoding->bytes, (unsigned long)decoding->size);
  jpeg_read_header(jpeg, TRUE);
  if (jpeg->image_width != decoding->width || jpeg->image_height != decoding->height) ERREXIT(jpeg, JERR_SOF_DUPLICATE);
  jpeg->out_color_space = decoding->channels == 1 ? JCS_GRAYSCALE : decoding->channels == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_start_decompress(jpeg);
  while (jpeg->output_scanline < jpeg->output_height)
    jpeg_read_scanlines(jpeg, &(JSAMPROW){row_of(decoding, jpeg->output_scanline)}, 1);
  return 0;
}

static int decode_jpeg(Decoding *decoding) {
  struct jpeg_error_mgr errors;
  struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = decoding};
  errors.error_exit = jpeg_failed;
  errors.emit_message = jpeg_warned;
  int status = run_jpeg(&jpeg, decoding);
  jpeg_destroy_decompress(&jpeg);
  return status;
}

static void png_failed(png_structp png, const char *message) {
  (void)snprintf(((Decoding *)png_get_error_ptr(png))->message, CODEC_MESSAGE_BYTES, "%s", message);
  png_longjmp(png, 1);
}

static void png_warned(png_structp png UNUSED, const char *message UNUSED) {}

static void png_take_bytes(png_structp png, png_bytep to, size_t count) {
  Decoding *decoding = png_get_io_ptr(png);
  if (count > decoding->size) png_error(png, "the file is truncated");
  memcpy(to, decoding->bytes, count);
  decoding->bytes += count;
  decoding->size -= count;
}

static int run_png(png_structp png, png_infop info, Decoding *decoding) {
  if (setjmp(png_jmpbuf(png))) return -1;
  png_set_read_fn(png, decoding, png_take_bytes);
  png_read_info(png, info);
  png_set_expand(png);
  png_set_strip_16(png);
  if (decoding->channels > 1) png_set_gray_to_rgb(png);
  if (decoding->channels == 4)
    png_set_add_alpha(png, UINT8_MAX, PNG_FILLER_AFTER);
  else
    png_set_strip_alpha(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  if (png_get_rowbytes(png, info) != decoding->width * decoding->channels)
    png_error(png, "its rows have an unexpected length");
  for (int pass = 0; pass < passes; pass++)
    for (size_t y = 0; y < decoding->height; y++) png_read_row(png, row_of(decoding, y), NULL);
  return 0;
}

static int decode_png(Decoding *decoding) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, decoding, png_failed, png_warned);
  png_infop info = png_create_info_struct(png);
  if (!info) (void)snprintf(decoding->message, CODEC_MESSAGE_BYTES, "out of memory");
  int status = info ? run_png(png, info, decoding) : -1;
  png_destroy_read_struct(&png, &info, NULL);
  return status;
}

static int decode(int format, const uint8_t *bytes, size_t size, int width, int height, int channels, uint8_t *pixels,
                  char *message, void *context UNUSED) {
  Decoding decoding = {bytes, size, pixels, (size_t)height, (size_t)width, (size_t)channels, .message = message};
  return format == PICTURE_PNG ? decode_png(&decoding) : decode_jpeg(&decoding);
}

const ImageDecoder system_image_decoder = decode;
#endif
