/* The augmentations of ImageRecordIter: a warp, a margin, a crop, colours and a mirror, in that order. */
#include <inttypes.h>
#include <math.h>

#include "base/constants.h"
#include "base/text.h"
#include "services/data/augment.h"

typedef struct {
  int64_t max_rotate_angle, rotate, fill_value, pad, min_crop_size, max_crop_size, random_h, random_s, random_l;
  Numbers rotate_list;
  double max_shear_ratio, min_aspect_ratio, max_aspect_ratio, min_random_scale, max_random_scale;
  double min_img_size, max_img_size, min_random_area, max_random_area;
  double brightness, contrast, saturation, pca_noise, max_random_contrast, max_random_illumination;
  bool rand_crop, random_resized_crop, mirror, rand_mirror;
} Parameters;

#define P(...) ATTR(Parameters, __VA_ARGS__)
ATTRS(class_augmentations, Parameters, P(rand_crop, BOOL, "False", "Crop at a random place, not in the middle."),
      P(random_resized_crop, BOOL, "False", "Crop a random area with a random aspect ratio, and resize that."),
      P(min_random_area, FLOAT, "1", "The least such area, as a part of the picture."),
      P(max_random_area, FLOAT, "1", "The greatest."),
      P(min_aspect_ratio, OPTIONAL_FLOAT, "None", "The least ratio of that crop, or else of a stretch."),
      P(max_aspect_ratio, FLOAT, "0", "The greatest; without a least, how far the ratio may be from 1."),
      P(min_crop_size, INT, "-1", "The least side of a square crop that is then resized."),
      P(max_crop_size, INT, "-1", "The greatest."),
      P(max_rotate_angle, INT, "0", "Turn by up to this many degrees either way."),
      P(rotate, INT, "-1", "If positive, turn by just this many."),
      NAMED_ATTR("rotate_list", Parameters, rotate_list, NUMBERS, "()", "Turn by one of these."),
      P(max_shear_ratio, FLOAT, "0", "Shear by up to this either way."),
      P(min_random_scale, FLOAT, "1", "The least zoom."), P(max_random_scale, FLOAT, "1", "The greatest."),
      P(min_img_size, FLOAT, "0", "The least side after turning and zooming."),
      P(max_img_size, FLOAT, "1e10", "The greatest."), P(pad, INT, "0", "A margin to add before cropping."),
      P(fill_value, INT, "255", "The level of margins and corners."),
      P(brightness, FLOAT, "0", "Multiply the brightness by up to this far from 1."),
      P(contrast, FLOAT, "0", "The same for the contrast."), P(saturation, FLOAT, "0", "The same for the saturation."),
      P(random_h, INT, "0", "Shift the hue, of 180, by up to this."),
      P(random_s, INT, "0", "The same for the saturation, of 255."),
      P(random_l, INT, "0", "The same for the lightness."),
      P(pca_noise, FLOAT, "0", "The deviation of lighting noise."), P(mirror, BOOL, "False", "Mirror every picture."),
      P(rand_mirror, BOOL, "False", "Mirror half of them."),
      P(max_random_contrast, FLOAT, "0", "After the mean is subtracted, multiply by up to this far from 1."),
      P(max_random_illumination, FLOAT, "0", "Then add up to this either way."));

static const double NO_SIZE_LIMIT = 1e10;

static double least_ratio(const Parameters *p) {
  return isnan(p->min_aspect_ratio) ? 1 - p->max_aspect_ratio : p->min_aspect_ratio;
}
static double greatest_ratio(const Parameters *p) { return p->max_aspect_ratio + (isnan(p->min_aspect_ratio) ? 1 : 0); }
static bool changes_ratio(const Parameters *p) { return least_ratio(p) != 1 || greatest_ratio(p) != 1; }
static bool zooms(const Parameters *p) { return p->min_random_scale != 1 || p->max_random_scale != 1; }
static bool crops_squares(const Parameters *p) { return p->min_crop_size != -1 || p->max_crop_size != -1; }

static void check_range(Scope *s, const char *name, double least, double greatest) {
  REQUIRE(s, least > 0 && least <= greatest, "min_%s, max_%s: expected a range of positive numbers, got %s to %s", name,
          name, number_text(least).text, number_text(greatest).text);
}

void check_class_augmentations(Scope *s, const void *parameters) {
  const Parameters *p = parameters;
  REQUIRE(s, !p->random_resized_crop || !(zooms(p) || crops_squares(p) || p->rand_crop),
          "random_resized_crop: expected no rand_crop, random scale or crop size along with it, got one");
  REQUIRE(s, MIN(p->pad, p->max_rotate_angle) >= 0,
          "pad, max_rotate_angle: expected 0 or more, got %" PRId64 " and %" PRId64, p->pad, p->max_rotate_angle);
  if (crops_squares(p)) check_range(s, "crop_size", (double)p->min_crop_size, (double)p->max_crop_size);
  if (!p->random_resized_crop) return;
  check_range(s, "aspect_ratio", least_ratio(p), greatest_ratio(p));
  check_range(s, "random_area", MAX(p->min_random_area, 1e-9), p->max_random_area);
}

static Filter choose_method(Augmenting *a, int64_t height, int64_t width) {
  if (a->method == METHOD_RANDOM) return (Filter)random_below(&a->random, FILTER_LANCZOS + 1);
  if (a->method != METHOD_AUTOMATIC) return (Filter)a->method;
  if (height > a->picture.height && width > a->picture.width) return FILTER_CUBIC;
  return height < a->picture.height && width < a->picture.width ? FILTER_AREA : FILTER_LINEAR;
}

void resize_to(Augmenting *a, int64_t height, int64_t width) {
  a->picture = resize_picture(a->scope, a->picture, height, width, choose_method(a, height, width));
}

static bool warps(const Parameters *p) {
  return p->max_rotate_angle > 0 || p->rotate > 0 || p->rotate_list.count > 0 || p->max_shear_ratio > 0 || zooms(p) ||
         (changes_ratio(p) && !p->random_resized_crop) || p->min_img_size != 0 || p->max_img_size != NO_SIZE_LIMIT;
}

static double choose_degrees(Augmenting *a, const Parameters *p) {
  if (p->rotate_list.count > 0) return p->rotate_list.items[random_below(&a->random, p->rotate_list.count)];
  return (double)(p->rotate > 0 ? p->rotate
                                : random_below(&a->random, 2 * p->max_rotate_angle + 1) - p->max_rotate_angle);
}

/* Turns, stretches and shears the picture about its middle. */
static void warp(Augmenting *a, const Parameters *p) {
  double angle = choose_degrees(a, p) * M_PI / 180;
  double shear = random_within(a, p->max_shear_ratio);
  double zoom = random_between(&a->random, p->min_random_scale, p->max_random_scale);
  double ratio = p->random_resized_crop ? 1 : random_between(&a->random, least_ratio(p), greatest_ratio(p));
  double across = 2 * zoom / (1 + ratio), down = ratio * across;
  double old[2] = {(double)a->picture.width, (double)a->picture.height}, size[2];
  double matrix[2][3] = {{across * cos(angle), across * sin(angle)}, {-down * sin(angle), down * cos(angle)}};
  for (int i = 0; i < 2; i++) matrix[0][i] += shear * matrix[1][i];
  for (int i = 0; i < 2; i++) {
    size[i] = (float)fmax(p->min_img_size, fmin(p->max_img_size, zoom * old[i]));
    matrix[i][2] = (size[i] - matrix[i][0] * old[0] - matrix[i][1] * old[1]) / 2;
  }
  int64_t height = to_size(size[1]), width = to_size(size[0]);
  a->picture = warp_picture(a->scope, a->picture, (const double(*)[3])matrix, height, width,
                            choose_method(a, height, width), to_level((float)p->fill_value));
}

static void crop(Augmenting *a, int64_t height, int64_t width, bool at_random) {
  if (a->scope->failed) return;
  int64_t spare_rows = a->picture.height - height, spare_columns = a->picture.width - width;
  int64_t top = at_random ? random_below(&a->random, spare_rows + 1) : spare_rows / 2;
  int64_t left = at_random ? random_below(&a->random, spare_columns + 1) : spare_columns / 2;
  a->picture = crop_picture(a->scope, a->picture, top, left, height, width);
}

/* False if no such crop fitted. */
static bool crop_random_area(Augmenting *a, const Parameters *p) {
  enum { TRIES = 10 };
  if (p->min_random_area == 1 && p->max_random_area == 1 && !changes_ratio(p)) return false;
  for (int i = 0; i < TRIES; i++) {
    double area = (double)(a->picture.height * a->picture.width) *
                  random_between(&a->random, p->min_random_area, p->max_random_area);
    double ratio = random_between(&a->random, least_ratio(p), greatest_ratio(p));
    if (by_chance(a, 0.5)) ratio = 1 / ratio;
    int64_t height = to_size(round(sqrt(area / ratio))), width = to_size(round(sqrt(area * ratio)));
    if (MIN(height, width) == 0 || height > a->picture.height || width > a->picture.width) continue;
    crop(a, height, width, true);
    return true;
  }
  return false;
}

static void crop_square(Augmenting *a, const Parameters *p) {
  int64_t side = p->min_crop_size + random_below(&a->random, p->max_crop_size - p->min_crop_size + 1);
  REQUIRE(a->scope, MIN(a->picture.height, a->picture.width) >= p->max_crop_size,
          "expected sides of at least max_crop_size, %" PRId64 ", got %" PRId64 " and %" PRId64, p->max_crop_size,
          a->picture.height, a->picture.width);
  crop(a, side, side, p->rand_crop);
}

/* A picture that is too small is first enlarged, keeping its proportions. */
static void crop_to_fit(Augmenting *a, const Parameters *p) {
  const Picture *now = &a->picture;
  if (now->height < a->height) resize_to(a, a->height, a->height * now->width / now->height);
  if (now->width < a->width) resize_to(a, a->width * now->height / now->width, a->width);
  crop(a, a->height, a->width, p->rand_crop);
}

/* Extremes are rarer than with an even draw. */
static double random_shift(Augmenting *a, int64_t most) {
  double small = random_within(a, (double)most / 5);
  return small + random_within(a, 4 * (double)most / 5);
}

static void change_colours(Augmenting *a, const Parameters *p) {
  double brightness = 1 + random_within(a, p->brightness);
  double contrast = 1 + random_within(a, p->contrast);
  jitter_colours(a, brightness, contrast, 1 + random_within(a, p->saturation));
  double hue = random_shift(a, p->random_h);
  double lightness = random_shift(a, p->random_l);
  shift_hls(a, hue, lightness, random_shift(a, p->random_s));
  if (p->pca_noise > 0) add_lighting_noise(a, p->pca_noise);
  a->gain = (float)(1 + random_within(a, p->max_random_contrast));
  a->offset = (float)random_within(a, p->max_random_illumination);
}

void augment_for_classes(Augmenting *a, const void *parameters) {
  const Parameters *p = parameters;
  if (warps(p)) warp(a, p);
  if (p->pad > 0)
    a->picture = pad_picture(a->scope, a->picture, p->pad, p->pad, a->picture.height + 2 * p->pad,
                             a->picture.width + 2 * p->pad, to_level((float)p->fill_value));
  if (crops_squares(p))
    crop_square(a, p);
  else if (!p->random_resized_crop || !crop_random_area(a, p))
    crop_to_fit(a, p);
  resize_to(a, a->height, a->width);
  change_colours(a, p);
  a->is_mirrored = p->mirror || (p->rand_mirror && by_chance(a, 0.5));
}
