#include <math.h>

#include "base/constants.h"
#include "services/data/augment.h"

enum { COLOURS = 3 };
static const float GREY[COLOURS] = {0.299F, 0.587F, 0.114F};

static int64_t colours_of(const Picture *picture) { return MIN(picture->channels, COLOURS); }

void scale_levels(Augmenting *a, float gain, const float offsets[COLOURS]) {
  const Picture p = a->picture;
  for (int64_t channel = 0; channel < colours_of(&p) && !a->scope->failed; channel++) {
    uint8_t new_level[MAX_LEVEL + 1];
    for (int level = 0; level <= MAX_LEVEL; level++)
      new_level[level] = to_level((float)level * gain + offsets[channel]);
    for (int64_t y = 0; y < p.height; y++) {
      uint8_t *row = pixel_at(&p, y, 0) + channel;
      for (int64_t x = 0; x < p.width; x++) row[x * p.channels] = new_level[row[x * p.channels]];
    }
  }
}

static float mean_grey(const Picture *p) {
  double sum = 0;
  for (int64_t channel = 0; channel < colours_of(p); channel++) {
    int64_t total = 0;
    for (int64_t y = 0; y < p->height; y++)
      for (int64_t x = 0; x < p->width; x++) total += pixel_at(p, y, x)[channel];
    sum += (double)total * (p->channels == 1 ? 1 : GREY[channel]);
  }
  return (float)(sum / (double)(p->height * p->width));
}

/* Steps that mix a pixel's channels work on a strip of pixels with one array for each channel, which vectorises. */
enum { STRIP = 64 };
typedef void (*StripStep)(float rgb[COLOURS][STRIP], const float *settings);

static void change_strips(const Picture p, StripStep step, const float *settings) {
  float rgb[COLOURS][STRIP] = {0};
  uint8_t levels[COLOURS][STRIP] = {0};
  for (int64_t y = 0; y < p.height; y++)
    for (int64_t x = 0; x < p.width; x += STRIP) {
      uint8_t *pixels = pixel_at(&p, y, x);
      int64_t count = MIN(p.width - x, STRIP);
      for (int64_t i = 0; i < count; i++)
        for (int k = 0; k < COLOURS; k++) levels[k][i] = pixels[i * p.channels + k];
      for (int k = 0; k < COLOURS; k++)
        for (int i = 0; i < STRIP; i++) rgb[k][i] = levels[k][i];
      step(rgb, settings);
      for (int k = 0; k < COLOURS; k++)
        for (int i = 0; i < STRIP; i++) levels[k][i] = to_level(rgb[k][i]);
      for (int64_t i = 0; i < count; i++)
        for (int k = 0; k < COLOURS; k++) pixels[i * p.channels + k] = levels[k][i];
    }
}

static void saturate_strip(float rgb[COLOURS][STRIP], const float *settings) {
  const float gain = *settings;
  for (int i = 0; i < STRIP; i++) {
    float grey = GREY[0] * rgb[0][i] + GREY[1] * rgb[1][i] + GREY[2] * rgb[2][i];
    for (int k = 0; k < COLOURS; k++) rgb[k][i] = grey + gain * (rgb[k][i] - grey);
  }
}

static float clamped(float x, float highest) {
  x = x > 0 ? x : 0;
  return x < highest ? x : highest;
}

/* Hues are in sixths of the circle, from red. */
static void shift_strip(float rgb[COLOURS][STRIP], const float *settings) {
  const float more_hue = settings[0], more_lightness = settings[1], more_saturation = settings[2], tiny = 1e-6F;
  for (int i = 0; i < STRIP; i++) {
    float r = rgb[0][i], g = rgb[1][i], b = rgb[2][i];
    float high = r > g ? r : g, low = r < g ? r : g;
    high = high > b ? high : b;
    low = low < b ? low : b;
    float chroma = high - low, difference = high == r ? g - b : high == g ? b - r : r - g;
    float sector = high == r ? (g < b ? 6.0F : 0.0F) : high == g ? 2.0F : 4.0F;
    float hue = clamped(sector + difference / (chroma + tiny) + more_hue, 6);
    float saturation = clamped(chroma / (MAX_LEVEL - fabsf(high + low - MAX_LEVEL) + tiny) + more_saturation, 1);
    float lightness = clamped((high + low) / 2 + more_lightness, MAX_LEVEL);
    chroma = saturation * (MAX_LEVEL - fabsf(2 * lightness - MAX_LEVEL));
    rgb[0][i] = lightness + chroma * (clamped(fabsf(hue - 3) - 1, 1) - 0.5F);
    rgb[1][i] = lightness + chroma * (clamped(2 - fabsf(hue - 2), 1) - 0.5F);
    rgb[2][i] = lightness + chroma * (clamped(2 - fabsf(hue - 4), 1) - 0.5F);
  }
}

void shift_hls(Augmenting *a, double hue, double lightness, double saturation) {
  enum { HUES_IN_A_SIXTH = 30 };
  const float settings[] = {(float)trunc(hue) / HUES_IN_A_SIXTH, (float)trunc(lightness),
                            (float)trunc(saturation) / MAX_LEVEL};
  if (a->scope->failed || (settings[0] == 0 && settings[1] == 0 && settings[2] == 0)) return;
  if (a->picture.channels == 1)
    scale_levels(a, 1, (float[COLOURS]){settings[1]});
  else
    change_strips(a->picture, shift_strip, settings);
}

void jitter_colours(Augmenting *a, double brightness, double contrast, double saturation) {
  enum { BRIGHTNESS, CONTRAST, SATURATION, STEPS };
  const float gains[STEPS] = {(float)brightness, (float)contrast, (float)saturation};
  int64_t step = random_below(&a->random, STEPS), stride = 1 + random_below(&a->random, STEPS - 1);
  for (int i = 0; i < STEPS && !a->scope->failed; i++, step = (step + stride) % STEPS) {
    if (gains[step] == 1) continue;
    float offset = step == CONTRAST ? (1 - gains[step]) * mean_grey(&a->picture) : 0;
    if (step != SATURATION)
      scale_levels(a, gains[step], (float[]){offset, offset, offset});
    else if (a->picture.channels > 1)
      change_strips(a->picture, saturate_strip, &gains[step]);
  }
}

void add_lighting_noise(Augmenting *a, double deviation) {
  /* The eigenvalues and eigenvectors that Krizhevsky's lighting noise uses. */
  static const double SIZES[COLOURS] = {55.46, 4.794, 1.148};
  static const double DIRECTIONS[COLOURS][COLOURS] = {
      {-0.5675, -0.5808, -0.5836}, {0.7192, -0.0045, -0.6948}, {0.4009, -0.8140, 0.4203}};
  float offsets[COLOURS] = {0};
  for (int i = 0; i < COLOURS; i++) {
    double radius = sqrt(-2 * log(1 - random_between(&a->random, 0, 1))), normal = radius * cos(random_within(a, M_PI));
    for (int k = 0; k < COLOURS; k++) offsets[k] += (float)(deviation * normal * SIZES[i] * DIRECTIONS[i][k]);
  }
  scale_levels(a, 1, offsets);
}
