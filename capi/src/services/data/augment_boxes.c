/* The augmentations of ImageDetRecordIter: colours, a margin, a crop and a mirror, in that order.
 *
 * Labels are a header and then objects. The header starts with its own length and that of an object. An object starts
 * with its class and its box, whose corners are in parts of the picture's width and height. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "services/data/augment.h"

/* What a sampler of crops bounds. It draws the first two, and at least one object must meet the rest. */
enum { SCALE, ASPECT_RATIO, OVERLAP, SAMPLE_COVERAGE, OBJECT_COVERAGE, BOUNDS };
enum { EMIT_BY_CENTER, EMIT_BY_OVERLAP };
enum { RESIZE_FORCE, RESIZE_SHRINK, RESIZE_FIT };
enum { MOST_SAMPLERS = 64, MOST_TRIALS = 10000 };

typedef struct {
  Numbers least[BOUNDS], greatest[BOUNDS], max_crop_trials;
  int64_t num_crop_sampler, fill_value;
  double rand_crop_prob, emit_overlap_thresh, rand_pad_prob, max_pad_scale, rand_mirror_prob;
  double max_random_hue, max_random_saturation, max_random_illumination, max_random_contrast;
  double random_hue_prob, random_saturation_prob, random_illumination_prob, random_contrast_prob;
  int crop_emit_mode, resize_mode;
} Parameters;

#define P(...) ATTR(Parameters, __VA_ARGS__)
#define BOUND(name, bound, lowest, what)                                                                            \
  NAMED_ATTR("min_crop_" name, Parameters, least[bound], NUMBERS, lowest, "For each sampler, the least " what "."), \
      NAMED_ATTR("max_crop_" name, Parameters, greatest[bound], NUMBERS, "(1,)", "The greatest.")
#define SHIFT(name, doc) \
  P(max_random_##name, FLOAT, "0", doc), P(random_##name##_prob, FLOAT, "0", "The chance of that.")

ATTRS(box_augmentations, Parameters, P(rand_crop_prob, FLOAT, "0", "The chance of a crop."),
      P(num_crop_sampler, INT, "1", "How many samplers of crops there are. They are tried in a random order."),
      BOUND("scales", SCALE, "(0,)", "side of the crop"),
      BOUND("aspect_ratios", ASPECT_RATIO, "(1,)", "ratio of width to height"),
      BOUND("overlaps", OVERLAP, "(0,)", "intersection over union with some object"),
      BOUND("sample_coverages", SAMPLE_COVERAGE, "(0,)", "part of the crop that the object covers"),
      BOUND("object_coverages", OBJECT_COVERAGE, "(0,)", "part of the object that the crop covers"),
      P(max_crop_trials, NUMBERS, "(25,)", "For each sampler, how many crops it tries."),
      CHOICE_ATTR(Parameters, crop_emit_mode, "center,overlap", "center",
                  "What of an object a crop must hold to keep it."),
      P(emit_overlap_thresh, FLOAT, "0.3", "For `overlap`, the part of its area."),
      P(rand_pad_prob, FLOAT, "0", "The chance of a margin."),
      P(max_pad_scale, FLOAT, "1", "The most that it multiplies the sides by."),
      P(fill_value, INT, "127", "Its level."), SHIFT(hue, "Shift the hue, of 180, by up to this."),
      SHIFT(saturation, "The same for the saturation, of 255."), SHIFT(illumination, "The same for the lightness."),
      SHIFT(contrast, "Multiply the levels by up to this far from 1."),
      P(rand_mirror_prob, FLOAT, "0", "The chance of mirroring."),
      CHOICE_ATTR(Parameters, resize_mode, "force,shrink,fit", "force",
                  "Stretch to data_shape; or keep the proportions and only shrink; or keep them and also enlarge."));

static double of_sampler(Numbers list, int64_t sampler) { return list.items[list.count == 1 ? 0 : sampler]; }

static bool check_list(Scope *s, const Parameters *p, Numbers list) {
  return REQUIRE(s, list.count == 1 || list.count >= MAX(p->num_crop_sampler, 1),
                 "expected one number or num_crop_sampler, %" PRId64 ", in each list about crops, got %" PRId64,
                 p->num_crop_sampler, list.count);
}

void check_box_augmentations(Scope *s, const void *parameters) {
  const Parameters *p = parameters;
  REQUIRE(s, p->num_crop_sampler >= 0 && p->num_crop_sampler <= MOST_SAMPLERS,
          "num_crop_sampler: expected 0 to %d, got %" PRId64, MOST_SAMPLERS, p->num_crop_sampler);
  for (int64_t i = 0; i < p->num_crop_sampler && check_list(s, p, p->max_crop_trials); i++) {
    REQUIRE(s, of_sampler(p->max_crop_trials, i) <= MOST_TRIALS, "max_crop_trials: expected at most %d, got %s",
            MOST_TRIALS, number_text(of_sampler(p->max_crop_trials, i)).text);
    for (int k = 0; k < BOUNDS && check_list(s, p, p->least[k]) && check_list(s, p, p->greatest[k]); k++) {
      double least = of_sampler(p->least[k], i), greatest = of_sampler(p->greatest[k], i);
      REQUIRE(s, least >= 0 && least <= greatest && (k != SCALE || greatest <= 1),
              "expected each min_crop_ list from 0 to its max_crop_ list, and scales up to 1, got %s and %s",
              number_text(least).text, number_text(greatest).text);
    }
  }
}

typedef struct {
  float left, top, right, bottom;
} Box;

static float area_of(Box box) { return fmaxf(box.right - box.left, 0) * fmaxf(box.bottom - box.top, 0); }

static float shared_area(Box a, Box b) {
  return area_of((Box){fmaxf(a.left, b.left), fmaxf(a.top, b.top), fminf(a.right, b.right), fminf(a.bottom, b.bottom)});
}

typedef struct {
  float *first;
  size_t count, width;
} Objects;

static Box *box_of(const Objects *objects, size_t index) {
  return (Box *)(objects->first + index * objects->width + 1);
}

static Objects find_objects(const Augmenting *a) {
  enum { LEAST_HEADER = 2, LEAST_OBJECT = 5 };
  double count = (double)a->num_labels, header = a->labels[0], width = count < LEAST_HEADER ? 0 : a->labels[1];
  if (!REQUIRE(
          a->scope,
          header >= LEAST_HEADER && header <= count && header == floor(header) && width >= LEAST_OBJECT &&
              width <= INT32_MAX && width == floor(width) && fmod(count - header, width) == 0,
          "expected labels of a header's length, an object's length of at least 5, and then whole objects; got %zu "
          "labels that start with %s and %s",
          a->num_labels, number_text(header).text, number_text(width).text))
    return (Objects){a->labels, 0, 1};
  return (Objects){a->labels + (size_t)header, (size_t)((count - header) / width), (size_t)width};
}

/* Without a crop, any box with an area is kept. */
static bool is_kept(const Parameters *p, Box box, const Box *crop) {
  if (!crop) return area_of(box) > 0;
  if (p->crop_emit_mode == EMIT_BY_OVERLAP) return shared_area(box, *crop) / area_of(box) > p->emit_overlap_thresh;
  float x = (box.left + box.right) / 2, y = (box.top + box.bottom) / 2;
  return x >= crop->left && x < crop->right && y >= crop->top && y < crop->bottom;
}

static void keep_objects(Objects *objects, const Parameters *p, const Box *crop) {
  size_t kept = 0, width = objects->width;
  for (size_t i = 0; i < objects->count; i++)
    if (is_kept(p, *box_of(objects, i), crop))
      memmove(objects->first + kept++ * width, objects->first + i * width, width * sizeof(float));
  objects->count = kept;
}

/* A frame in whole pixels, which may reach beyond the picture. */
typedef struct {
  int64_t top, left, height, width;
} Frame;

static Box box_of_frame(const Picture *picture, Frame frame) {
  float height = (float)picture->height, width = (float)picture->width;
  return (Box){(float)frame.left / width, (float)frame.top / height, (float)(frame.left + frame.width) / width,
               (float)(frame.top + frame.height) / height};
}

/* Gives the boxes in parts of `frame`, cut off at its edges. */
static void reframe(const Objects *objects, Box frame) {
  float width = frame.right - frame.left, height = frame.bottom - frame.top;
  for (size_t i = 0; i < objects->count; i++) {
    Box *box = box_of(objects, i);
    *box = (Box){fmaxf((box->left - frame.left) / width, 0), fmaxf((box->top - frame.top) / height, 0),
                 fminf((box->right - frame.left) / width, 1), fminf((box->bottom - frame.top) / height, 1)};
  }
}

static void add_margin(Augmenting *a, const Parameters *p, const Objects *objects) {
  const double least_scale = 1.05, scale = random_between(&a->random, 1, p->max_pad_scale);
  if (!(scale >= least_scale)) return;
  const Picture old = a->picture;
  Frame frame = {.height = to_size(scale * (double)old.height), .width = to_size(scale * (double)old.width)};
  frame.top = -random_below(&a->random, frame.height - old.height + 1);
  frame.left = -random_below(&a->random, frame.width - old.width + 1);
  reframe(objects, box_of_frame(&old, frame));
  a->picture =
      pad_picture(a->scope, old, -frame.top, -frame.left, frame.height, frame.width, to_level((float)p->fill_value));
}

static Frame draw_crop(Augmenting *a, const Parameters *p, int64_t sampler) {
  double height = (double)a->picture.height, width = (double)a->picture.width;
  double scale =
      random_between(&a->random, of_sampler(p->least[SCALE], sampler), of_sampler(p->greatest[SCALE], sampler));
  /* The ratio is in parts of the picture's sides, and is bounded so that neither side of the crop passes 1. */
  double least = fmax(of_sampler(p->least[ASPECT_RATIO], sampler) * height / width, scale * scale);
  double greatest = fmin(of_sampler(p->greatest[ASPECT_RATIO], sampler) * height / width, 1 / (scale * scale));
  double stretch = sqrt(random_between(&a->random, least, greatest));
  Frame frame = {.height = to_size(fmax(fmin(scale / stretch, 1) * height, 1)),
                 .width = to_size(fmax(fmin(scale * stretch, 1) * width, 1))};
  frame.top = random_below(&a->random, a->picture.height - frame.height + 1);
  frame.left = random_below(&a->random, a->picture.width - frame.width + 1);
  return frame;
}

static bool suits_sampler(const Parameters *p, int64_t sampler, Box crop, Box box) {
  float shared = shared_area(crop, box);
  const float measures[BOUNDS] = {[OVERLAP] = shared / (area_of(crop) + area_of(box) - shared),
                                  [SAMPLE_COVERAGE] = shared / area_of(crop),
                                  [OBJECT_COVERAGE] = shared / area_of(box)};
  for (int k = OVERLAP; k < BOUNDS; k++)
    if (measures[k] < of_sampler(p->least[k], sampler) || fminf(measures[k], 1) > of_sampler(p->greatest[k], sampler))
      return false;
  return true;
}

static bool try_crop(Augmenting *a, const Parameters *p, int64_t sampler, Objects *objects) {
  Frame frame = draw_crop(a, p, sampler);
  Box crop = box_of_frame(&a->picture, frame);
  bool suits = false, keeps_any = false;
  for (size_t i = 0; i < objects->count; i++) {
    suits |= suits_sampler(p, sampler, crop, *box_of(objects, i));
    keeps_any |= is_kept(p, *box_of(objects, i), &crop);
  }
  if (objects->count > 0 && !(suits && keeps_any)) return false;
  keep_objects(objects, p, &crop);
  reframe(objects, crop);
  a->picture = crop_picture(a->scope, a->picture, frame.top, frame.left, frame.height, frame.width);
  return true;
}

static void crop_at_random(Augmenting *a, const Parameters *p, Objects *objects) {
  uint8_t untried[MOST_SAMPLERS];
  for (int i = 0; i < MOST_SAMPLERS; i++) untried[i] = (uint8_t)i;
  for (int64_t left = p->num_crop_sampler; left > 0; left--) {
    uint8_t *sampler = &untried[random_below(&a->random, left)];
    for (int trial = 0; trial < of_sampler(p->max_crop_trials, *sampler); trial++)
      if (try_crop(a, p, *sampler, objects)) return;
    *sampler = untried[left - 1];
  }
}

static double perhaps_within(Augmenting *a, double probability, double most) {
  return by_chance(a, probability) ? random_within(a, most) : 0;
}

static void resize_to_fit(Augmenting *a, int mode) {
  int64_t height = a->picture.height, width = a->picture.width;
  if (mode == RESIZE_FORCE)
    resize_to(a, a->height, a->width);
  else if (mode == RESIZE_FIT || height > a->height || width > a->width)
    resize_to(a, MAX(MIN(a->height, height * a->width / width), 1), MAX(MIN(a->width, width * a->height / height), 1));
}

void augment_for_boxes(Augmenting *a, const void *parameters) {
  const Parameters *p = parameters;
  Objects objects = find_objects(a);
  if (a->scope->failed) return;
  keep_objects(&objects, p, NULL);
  double hue = perhaps_within(a, p->random_hue_prob, p->max_random_hue);
  double lightness = perhaps_within(a, p->random_illumination_prob, p->max_random_illumination);
  shift_hls(a, hue, lightness, perhaps_within(a, p->random_saturation_prob, p->max_random_saturation));
  double more_contrast = perhaps_within(a, p->random_contrast_prob, p->max_random_contrast);
  if (more_contrast != 0) scale_levels(a, (float)(1 + more_contrast), (float[]){0, 0, 0});
  if (by_chance(a, p->rand_pad_prob)) add_margin(a, p, &objects);
  if (by_chance(a, p->rand_crop_prob)) crop_at_random(a, p, &objects);
  resize_to_fit(a, p->resize_mode);
  a->is_mirrored = by_chance(a, p->rand_mirror_prob);
  for (size_t i = 0; a->is_mirrored && i < objects.count; i++) {
    Box *box = box_of(&objects, i);
    *box = (Box){1 - box->right, box->top, 1 - box->left, box->bottom};
  }
  a->num_labels = (size_t)(objects.first - a->labels) + objects.count * objects.width;
}
