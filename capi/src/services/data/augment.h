/* Random changes to a picture, which end with one that fits `data_shape`. They may write over the picture. */
#pragma once

#include "ops/vision/picture.h"
#include "services/data/order.h"

/* One picture on its way. The functions here do nothing once its scope has failed. */
typedef struct {
  Scope *scope;
  RandomStream random;
  Picture picture;
  int64_t height, width; /* to end with */
  int64_t method;        /* inter_method */
  bool is_mirrored;      /* the picture is yet to be mirrored, which is free when it is copied into the batch */
  float gain, offset;    /* and to be multiplied and raised by these, once the mean is subtracted */
  float *labels;
  size_t num_labels;
} Augmenting;

enum { METHOD_AUTOMATIC = 9, METHOD_RANDOM = 10 };

extern const AttrTable class_augmentations, box_augmentations;
void check_class_augmentations(Scope *s, const void *parameters);
void augment_for_classes(Augmenting *a, const void *parameters);
void check_box_augmentations(Scope *s, const void *parameters);
/* Moves the boxes in the labels along with the picture, and drops those that a crop loses. */
void augment_for_boxes(Augmenting *a, const void *parameters);

/* ---- Steps that both take ---- */

static inline bool by_chance(Augmenting *a, double probability) {
  return random_between(&a->random, 0, 1) < probability;
}
static inline double random_within(Augmenting *a, double most) { return random_between(&a->random, -most, most); }

/* Truncates. What is no size, such as NaN, gives one that new_picture() refuses. */
static inline int64_t to_size(double size) { return size > 0 ? (int64_t)MIN(size, 2.0 * MAX_PIXELS) : 0; }

void resize_to(Augmenting *a, int64_t height, int64_t width);

/* Each level becomes level * gain + offsets[channel]. */
void scale_levels(Augmenting *a, float gain, const float offsets[3]);
/* Adds to the hue, from 0 to 180, and to the lightness and saturation, from 0 to 255. Each stops at its ends. */
void shift_hls(Augmenting *a, double hue, double lightness, double saturation);
/* Multiplies the brightness, the contrast and the saturation, in a random order. */
void jitter_colours(Augmenting *a, double brightness, double contrast, double saturation);
/* Adds normal noise along the principal components of ImageNet's colours. */
void add_lighting_noise(Augmenting *a, double deviation);
