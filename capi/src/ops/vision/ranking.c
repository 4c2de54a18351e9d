#include "ops/vision/ranking.h"

#include <math.h>
#include <stdlib.h>

static int compare_scores(const void *first, const void *second) {
  const Scored *a = first, *b = second;
  if (a->score > b->score || (isnan(b->score) && !isnan(a->score))) return -1;
  if (a->score < b->score || (isnan(a->score) && !isnan(b->score))) return 1;
  return (a->index > b->index) - (a->index < b->index);
}

void sort_by_score(Scored *items, int64_t count) { qsort(items, (size_t)count, sizeof *items, compare_scores); }

void match_greedily(Scored *pairs, int64_t count, int64_t columns, int64_t most, double *row_matches,
                    double *column_matches) {
  sort_by_score(pairs, count);
  for (int64_t k = 0, made = 0; k < count && (most <= 0 || made < most); k++) {
    int64_t row = pairs[k].index / columns, column = pairs[k].index % columns;
    if (row_matches[row] >= 0 || column_matches[column] >= 0) continue;
    row_matches[row] = (double)column;
    column_matches[column] = (double)row;
    made++;
  }
}
