/* For the kernels that choose among boxes by their scores. */
#pragma once

#include <stdint.h>

/* Thresholds are float32 in MXNet, so a float32 score of 0.1 does not exceed a threshold of 0.1. */
static inline double threshold_of(double given) { return (float)given; }

typedef struct {
  double score;
  int64_t index;
} Scored;

/* Highest score first, NaN last, and ties by index. */
void sort_by_score(Scored *items, int64_t count);

/* Gives each pair, in order, to its row and column if both are free, up to `most` pairs if that is positive. A pair's
 * index is row * columns + column. The matches start at -1. */
void match_greedily(Scored *pairs, int64_t count, int64_t columns, int64_t most, double *row_matches,
                    double *column_matches);

static inline void fill_doubles(double *to, int64_t count, double value) {
  for (int64_t i = 0; i < count; i++) to[i] = value;
}
