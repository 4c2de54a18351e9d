/* Checks, on the system that runs it, all that base/os/ and the choice of kernels do differently there.
 *
 * Usage: system BEST_INSTRUCTION_SET INSTRUCTION_SET_IN_USE, with OMP_NUM_THREADS=2, in a folder that it may fill. */
#include <locale.h>
#include <math.h>
#include <string.h>

#include "../c/client.h"

#ifdef _WIN32
#include <windows.h>
#define PATH(text) L"" text
#define OPEN(path, mode) _wfopen(path, L"" mode)
#else
#include <pthread.h>
#include <unistd.h>
#define PATH(text) text
#define OPEN(path, mode) fopen(path, mode)
#endif

#define NAME "poids-é-重み-🙂"

enum { ROWS = 150, DEPTH = 210, COLUMNS = 130, STACK_STEP = 16, WIDEST_VECTOR = 64 };

static float *data_of(NDArrayHandle array) {
  void *data;
  MUST(MXNDArrayGetData(array, &data));
  return data;
}

/* Small whole numbers, so that sums of their products are exact in any order. */
static NDArrayHandle patterned(int64_t rows, int64_t columns) {
  NDArrayHandle array = filled(rows, columns, 0);
  float *values = data_of(array);
  for (int64_t i = 0; i < rows * columns; i++) values[i] = (float)(i * i % 11 - 5);
  return array;
}

static NDArrayHandle invoke(const char *name, int count, NDArrayHandle *inputs, const char *key, const char *value) {
  NDArrayHandle *outputs = NULL;
  int num_outputs = 0;
  MUST(MXImperativeInvoke(op(name), count, inputs, &num_outputs, &outputs, key != NULL, &key, &value));
  return outputs[0];
}

static void check_product(void) {
  NDArrayHandle a = patterned(ROWS, DEPTH), b = patterned(DEPTH, COLUMNS), product = MXAGBinary(op("dot"), a, b);
  const float *left = data_of(a), *right = data_of(b), *actual = data_of(product);
  for (int i = 0; i < ROWS * COLUMNS; i++) {
    float sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += left[i / COLUMNS * DEPTH + k] * right[k * COLUMNS + i % COLUMNS];
    CHECK(actual[i] == sum);
  }
  MUST(MXNDArrayFree(a) || MXNDArrayFree(b) || MXNDArrayFree(product));
}

static void check_rows(void) {
  NDArrayHandle x = patterned(ROWS, DEPTH), softmax = MXAGUnary(op("softmax"), x), bent = MXAGUnary(op("tanh"), x);
  NDArrayHandle turned = MXAGUnary(op("transpose"), x);
  const float *in = data_of(x), *shares = data_of(softmax), *tangents = data_of(bent), *columns = data_of(turned);
  for (int row = 0; row < ROWS; row++) {
    double sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += exp((double)in[row * DEPTH + k]);
    for (int k = 0, i = row * DEPTH; k < DEPTH; k++, i++) {
      CHECK(fabs(shares[i] * sum / exp((double)in[i]) - 1) < 1e-5);
      CHECK(fabs(tangents[i] - tanh((double)in[i])) < 1e-6);
      CHECK(columns[k * ROWS + row] == in[i]);
    }
  }
  MUST(MXNDArrayFree(x) || MXNDArrayFree(softmax) || MXNDArrayFree(bent) || MXNDArrayFree(turned));
}

/* A caller aligns its stack to 16 bytes only, so a kernel that assumes more crashes at one of these depths. */
static void check_kernels_at_each_alignment(void) {
  doing = "kernels";
  for (int depth = 0; depth < WIDEST_VECTOR; depth += STACK_STEP) {
    volatile char padding[depth + STACK_STEP]; /* NOLINT(clang-diagnostic-vla) */
    padding[0] = 0;
    check_product();
    check_rows();
    CHECK(padding[0] == 0);
  }
}

/* Without a symbol it multiplies. With one, it gets a text and an error, which belong to it and must go with it. */
static void *compute_and_end(void *symbol) {
  const char *json;
  if (symbol)
    CHECK(MXSymbolSaveToJSON(symbol, &json) == 0 && MXNDArrayFree(symbol) != 0);
  else
    check_product();
  return NULL;
}

#ifdef _WIN32
static DWORD WINAPI start_thread(void *symbol) { return compute_and_end(symbol) != NULL; }

static void run_thread(SymbolHandle symbol) {
  HANDLE thread = CreateThread(NULL, 0, start_thread, symbol, 0, NULL);
  CHECK(thread && WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0 && CloseHandle(thread));
}
#else
static void run_thread(SymbolHandle symbol) {
  pthread_t thread;
  MUST(pthread_create(&thread, NULL, compute_and_end, symbol) || pthread_join(thread, NULL));
}
#endif

static int64_t blocks_after_thread(SymbolHandle symbol) {
  run_thread(symbol);
  MUST(MXStorageEmptyCache(MXAG_CPU, 0));
  return status().system_blocks;
}

static void check_that_threads_leave_nothing(void) {
  doing = "threads";
  run_thread(NULL);
  SymbolHandle symbol;
  MUST(MXSymbolCreateVariable("x", &symbol));
  int64_t blocks = blocks_after_thread(symbol);
  CHECK(blocks_after_thread(symbol) == blocks);
  CHECK(!strstr(MXGetLastError(), "MXNDArrayFree"));
  MUST(MXSymbolFree(symbol));
}

static int save(const char *path, float value) {
  NDArrayHandle array = filled(2, 3, value);
  int result = MXNDArraySave(path, 1, &array, NULL);
  MUST(MXNDArrayFree(array));
  return result;
}

/* NaN on failure. */
static float load(const char *path) {
  uint32_t count, num_names;
  NDArrayHandle *arrays;
  const char **names;
  if (MXNDArrayLoad(path, &count, &arrays, &num_names, &names) != 0) return NAN;
  float value = first_value(arrays[0]);
  MUST(MXNDArrayFree(arrays[0]));
  return value;
}

static void check_saving(void) {
  doing = "saving";
  MUST(save(NAME ".params", 1) || save("./" NAME ".params", 2));
  CHECK(load(NAME ".params") == 2);
  CHECK(MXNDArraySave(NAME ".params", 1, (NDArrayHandle[]){NULL}, NULL) != 0 && load(NAME ".params") == 2);
  CHECK(save("missing/a.params", 1) != 0 && strstr(MXGetLastError(), "No such file"));
  CHECK(isnan(load("missing.params")) && strstr(MXGetLastError(), "No such file"));
  CHECK(isnan(load(".")) && strstr(MXGetLastError(), "a folder"));

  /* A reader keeps the old content: either the name goes to a new file, or the save is refused. */
  FILE *reader = OPEN(PATH(NAME ".params"), "rb");
  float last, expected = save(NAME ".params", 3) == 0 ? 3 : 2;
  CHECK(reader && fseek(reader, -(long)(sizeof(uint64_t) + sizeof last), SEEK_END) == 0);
  CHECK(fread(&last, sizeof last, 1, reader) == 1 && last == 2 && fclose(reader) == 0);
  CHECK(load(NAME ".params") == expected);

  /* A writer, such as the owner of a temporary file, sees the new content. */
  FILE *writer = OPEN(PATH(NAME ".params"), "r+b");
  MUST(save(NAME ".params", 4));
  CHECK(writer && fseek(writer, -(long)(sizeof(uint64_t) + sizeof last), SEEK_END) == 0);
  CHECK(fread(&last, sizeof last, 1, writer) == 1 && last == 4 && fclose(writer) == 0);

  /* With its folder, this is longer than the 260 characters that Windows once allowed. */
  char long_name[251] = "";
  memset(long_name, 'n', sizeof long_name - 1);
  CHECK(save(long_name, 5) == 0 && load(long_name) == 5);
}

static void check_binary_files(void) {
  doing = "binary files";
  static const char record[] = "\n\r\n\x1a\n"; /* what text mode would change, or take for the end */
  const size_t beyond_32_bits = (size_t)5 << 30;
  RecordIOHandle file;
  const char *bytes;
  size_t size;
  MUST(MXRecordIOWriterCreate(NAME ".rec", &file) || MXRecordIOWriterWriteRecord(file, record, sizeof record));
  MUST(MXRecordIOWriterTell(file, &size) || MXRecordIOWriterFree(file));
  CHECK(size == 16);
  MUST(MXRecordIOReaderCreate(NAME ".rec", &file) || MXRecordIOReaderReadRecord(file, &bytes, &size));
  CHECK(size == sizeof record && memcmp(bytes, record, size) == 0);
  MUST(MXRecordIOReaderSeek(file, beyond_32_bits) || MXRecordIOReaderTell(file, &size) || MXRecordIOReaderFree(file));
  CHECK(size == beyond_32_bits);
}

/* Every Windows has a German locale. Elsewhere it may be missing. */
static void check_numbers(void) {
  doing = "numbers";
#ifdef _WIN32
  CHECK(setlocale(LC_ALL, "German") && *localeconv()->decimal_point == ',');
#else
  (void)setlocale(LC_ALL, "de_DE.UTF-8");
#endif
  NDArrayHandle x = filled(1, 1, 3), y = invoke("_mul_scalar", 1, &x, "scalar", "0.25");
  NDArrayHandle infinite = invoke("_mul_scalar", 1, &x, "scalar", "-inf");
  const char *text;
  MUST(MXAGNDArrayToText(y, 0, &text));
  CHECK(first_value(y) == 0.75F && strstr(text, "0.75") && first_value(infinite) == -INFINITY);
  MUST(MXNDArrayFree(x) || MXNDArrayFree(y) || MXNDArrayFree(infinite));
  CHECK(setlocale(LC_ALL, "C"));
}

static void check_environment(void) {
  doing = "the environment";
  const char *value;
  MUST(MXSetEnv("MXAUTOGRAD_TEST", NAME) || MXGetEnv("MXAUTOGRAD_TEST", &value));
  CHECK(value && strcmp(value, NAME) == 0);
  MUST(MXSetEnv("MXAUTOGRAD_TEST", NULL) || MXGetEnv("MXAUTOGRAD_TEST", &value));
  CHECK(!value);
}

static void check_memory(void) {
  doing = "memory";
  NDArrayHandle large = filled(2000, 2000, 1), sum = MXAGUnary(op("sum"), large), shared;
  CHECK(first_value(sum) == 2000 * 2000);
  int process, descriptor;
  MUST(MXNDArrayGetSharedMemHandle(sum, &process, &descriptor));
#ifdef _WIN32
  HANDLE self = GetCurrentProcess(), copy;
  CHECK(DuplicateHandle(self, (HANDLE)(intptr_t)descriptor, self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS));
  descriptor = (int)(intptr_t)copy;
#else
  descriptor = dup(descriptor);
#endif
  CHECK(MXNDArrayCreateFromSharedMemEx(process, descriptor, (int[]){1 << 20}, 1, MXAG_FLOAT32, &shared) != 0);
  MUST(MXNDArrayCreateFromSharedMemEx(process, descriptor, (int[]){1}, 1, MXAG_FLOAT32, &shared));
  CHECK(first_value(shared) == 2000 * 2000);
  MUST(MXNDArrayFree(large) || MXNDArrayFree(sum) || MXNDArrayFree(shared));
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  CHECK(strcmp(status().best_instruction_set, argv[1]) == 0);
  CHECK(strcmp(status().instruction_set, argv[2]) == 0);
  CHECK(status().threads == 2);
  check_kernels_at_each_alignment();
  check_that_threads_leave_nothing();
  check_saving();
  check_binary_files();
  check_numbers();
  check_environment();
  check_memory();
  CHECK(status().live_handles == 0);
  printf("The system checks passed on %s.\n", argv[2]);
  return 0;
}
