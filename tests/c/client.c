#include "client.h"

#include <math.h>
#include <string.h>

const char *doing = "";

void check_failed(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: not true: %s\ndoing: %s\nlast error: %s\n", file, line, condition, doing, MXGetLastError());
  abort();
}

struct MXAGStatus status(void) {
  struct MXAGStatus now;
  MUST(MXAGGetStatus(&now));
  return now;
}

NDArrayHandle filled(int64_t rows, int64_t columns, float value) {
  NDArrayHandle array;
  if (MXNDArrayCreateEx64((int64_t[]){rows, columns}, 2, MXAG_CPU, 0, 0, MXAG_FLOAT32, &array) != 0) return NULL;
  void *data;
  MUST(MXNDArrayGetData(array, &data));
  for (int64_t i = 0; i < rows * columns; i++) ((float *)data)[i] = value;
  return array;
}

NDArrayHandle variable(int64_t rows, int64_t columns, float value, uint32_t request) {
  NDArrayHandle array = filled(rows, columns, value), gradient = filled(rows, columns, 0);
  bool marked = array && gradient && MXAutogradMarkVariables(1, &array, &request, &gradient) == 0;
  MUST(MXNDArrayFree(gradient));
  if (marked) return array;
  MUST(MXNDArrayFree(array));
  return NULL;
}

float first_value(NDArrayHandle array) {
  void *data;
  return MXNDArrayGetData(array, &data) == 0 ? *(float *)data : NAN;
}

float first_gradient(NDArrayHandle array) {
  NDArrayHandle gradient;
  if (MXNDArrayGetGrad(array, &gradient) != 0) return NAN;
  float value = first_value(gradient);
  MUST(MXNDArrayFree(gradient));
  return value;
}

OpHandle op(const char *name) {
  OpHandle handle;
  MUST(NNGetOpHandle(name, &handle));
  return handle;
}

void infer_everything(SymbolHandle symbol) {
  size_t sizes[3];
  uint32_t counts[3];
  const int *ranks[3], *dtypes[3];
  const int64_t **shapes[3];
  int complete, previous;
  for (int numpy_shapes = 1; numpy_shapes >= 0; numpy_shapes--) {
    MUST(MXSetIsNumpyShape(numpy_shapes, &previous));
    MXSymbolInferShapePartialEx64(symbol, 0, NULL, (int64_t[]){0}, NULL, &sizes[0], &ranks[0], &shapes[0], &sizes[1],
                                  &ranks[1], &shapes[1], &sizes[2], &ranks[2], &shapes[2], &complete);
  }
  MXSymbolInferTypePartial(symbol, 0, NULL, NULL, &counts[0], &dtypes[0], &counts[1], &dtypes[1], &counts[2],
                           &dtypes[2], &complete);
}

static char *json_of(SymbolHandle symbol) {
  const char *json;
  MUST(MXSymbolSaveToJSON(symbol, &json));
  return text_of(json, strlen(json));
}

/* Loads the JSON as a Symbol and gives that Symbol's JSON. It frees its argument. */
static char *read_and_write(char *json) {
  SymbolHandle symbol;
  MUST(MXSymbolCreateFromJSON(json, &symbol));
  free(json);
  json = json_of(symbol);
  MUST(MXSymbolFree(symbol));
  return json;
}

void check_json_round_trip(SymbolHandle symbol) {
  char *once = read_and_write(json_of(symbol)), *twice = read_and_write(text_of(once, strlen(once)));
  CHECK(strcmp(once, twice) == 0);
  free(once);
  free(twice);
}

char *text_of(const void *bytes, size_t size) {
  char *text = calloc(size + 1, 1);
  CHECK(text);
  return memcpy(text, bytes, size);
}
