/* One line of a CSV or LibSVM file as numbers. `lines` is where it came from, for messages. */
#pragma once

#include "formats/text_lines.h"
#include "kernels/dtype.h"

/* Exactly `count` numbers with commas between them, each of which `dtype` must be able to hold. `shape_name` is the
 * parameter that `count` comes from. */
bool parse_csv_row(Scope *s, const TextLines *lines, const char *line, void *to, DType dtype, int64_t count,
                   const char *shape_name);

/* The stored entries of some rows. A zeroed one is empty, and its holder frees both vectors. */
typedef struct {
  VECTOR(int64_t) columns;
  VECTOR(double) values;
} RowEntries;

/* "label [qid:n] column:value ...", with columns that rise and are below `width`. Appends to `entries`. */
bool parse_libsvm_row(Scope *s, const TextLines *lines, const char *line, double *label, RowEntries *entries,
                      DType dtype, int64_t width, const char *shape_name);
