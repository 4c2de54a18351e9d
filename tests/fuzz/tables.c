/* The readers of CSV and LibSVM text. A file that they accept has as many examples in its two parts as in the whole,
 * and as many again with a byte order mark and with CRLF for LF. */
#include "iterate.h"

static void check_csr(NDArrayHandle data) { MUST(MXNDArraySyncCheckFormat(data, true)); }

static int64_t count_rows(bool is_csv, const char *dtype, const void *text, size_t size, const char *parts,
                          const char *part) {
  const char *const parameters[] = {is_csv ? "data_csv" : "data_libsvm",
                                    "data_shape",
                                    is_csv ? "2" : "1000",
                                    "dtype",
                                    dtype,
                                    "num_parts",
                                    parts,
                                    "part_index",
                                    part,
                                    NULL};
  return count_examples(is_csv ? "CSVIter" : "LibSVMIter", text, size, parameters, is_csv ? NULL : check_csr);
}

static void check_reader(bool is_csv, const char *dtype, const uint8_t *text, size_t size) {
  int64_t rows = count_rows(is_csv, dtype, text, size, "1", "0");
  if (rows < 0) return;
  CHECK(rows > 0 &&
        rows == count_rows(is_csv, dtype, text, size, "2", "0") + count_rows(is_csv, dtype, text, size, "2", "1"));
  static const uint8_t mark[] = {0xef, 0xbb, 0xbf, '\n'};
  uint8_t *saved = malloc(sizeof mark + 2 * size), *end = saved + sizeof mark;
  CHECK(saved);
  memcpy(saved, mark, sizeof mark);
  for (size_t i = 0; i < size; *end++ = text[i++])
    if (text[i] == '\n') *end++ = '\r';
  CHECK(count_rows(is_csv, dtype, saved, (size_t)(end - saved), "1", "0") == rows);
  free(saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const dtypes[] = {"float32", "float16", "int64", "uint8"};
  for (int i = 0; i < 2 * COUNT_OF(dtypes); i++) check_reader(i % 2, dtypes[i / 2], data, size);
  return 0;
}
