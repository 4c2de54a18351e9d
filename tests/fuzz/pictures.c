/* The readers of picture records, of JPEG and PNG headers and of EXIF data, and the augmentations behind them. The
 * codec is a stand-in, since the real ones are fuzzed by their makers. */
#include "iterate.h"

enum { MOST_PIXELS = 1 << 12 };

static int decode(int format, const uint8_t *bytes, size_t size, int width, int height, int channels, uint8_t *pixels,
                  char *message, void *context) {
  (void)context;
  CHECK((format == MXAG_IMAGE_JPEG || format == MXAG_IMAGE_PNG) && width > 0 && height > 0);
  if (width * height > MOST_PIXELS) return snprintf(message, MXAG_IMAGE_MESSAGE_BYTES, "too slow to fuzz"), -1;
  for (size_t i = 0; i < (size_t)width * (size_t)height * (size_t)channels; i++) pixels[i] = bytes[i % size];
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const plain[] = {"path_imgrec", "data_shape", "(1,5,4)", "label_width", "7", NULL};
  static const char *const augmented[] = {"path_imgrec", "data_shape",
                                          "(4,5,4)",     "label_width",
                                          "7",           "shuffle",
                                          "1",           "inter_method",
                                          "10",          "max_rotate_angle",
                                          "90",          "random_resized_crop",
                                          "1",           "min_random_area",
                                          "0",           "saturation",
                                          "1",           "random_h",
                                          "90",          "dtype",
                                          "int8",        NULL};
  static const char *const with_boxes[] = {
      "path_imgrec", "data_shape",    "(3,5,4)", "inter_method",     "10",  "rand_crop_prob", "1",   "rand_pad_prob",
      "0.5",         "max_pad_scale", "2",       "rand_mirror_prob", "0.5", "resize_mode",    "fit", NULL};
  MUST(MXAGSetImageDecoder(decode, NULL));
  int64_t in_order = count_examples("ImageRecordIter", data, size, plain, NULL);
  int64_t shuffled = count_examples("ImageRecordIter", data, size, augmented, NULL);
  CHECK(in_order < 0 || shuffled < 0 || in_order == shuffled);
  count_examples("ImageDetRecordIter", data, size, with_boxes, NULL);
  return 0;
}
