/* Runs cases.txt, which describes its statements, through the C header alone. A statement returns 0, or -1 with
 * `problem` or the library's last error set. */
#include <math.h>
#include <mxautograd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE = 256, MAX_WORDS = MAX_LINE / 2, MAX_NAMES = 64 };
static const double TOLERANCE = 1e-5;

#define TRY(call)               \
  do {                          \
    if ((call) != 0) return -1; \
  } while (0)

typedef struct {
  int count;
  char *at[MAX_WORDS];
} Words;

typedef struct {
  int count;
  void *at[MAX_WORDS];
} Handles;

typedef struct {
  int count;
  const char *keys[MAX_WORDS], *values[MAX_WORDS];
} Pairs;

typedef int (*Release)(void *handle);

static struct {
  char name[MAX_LINE];
  void *handle;
  Release release;
} names[MAX_NAMES];
static int name_count;
static const char *problem;

static int fail(const char *message) {
  problem = message;
  return -1;
}

static const char *last_error(void) { return problem ? problem : MXGetLastError(); }
static bool is(const char *word, const char *text) { return strcmp(word, text) == 0; }

static Words split(char *text, const char *separators) {
  Words words = {0};
  for (char *word = strtok(text, separators); word; word = strtok(NULL, separators)) words.at[words.count++] = word;
  return words;
}

static Pairs pairs_of(char **words) {
  Pairs pairs = {0};
  for (; *words; words++, pairs.count++) {
    Words pair = split(*words, "=");
    pairs.keys[pairs.count] = pair.at[0];
    pairs.values[pairs.count] = pair.at[1];
  }
  return pairs;
}

/* "null" is bound to nothing, so it gives NULL, as do the entries past the end. */
static Handles find(char *list) {
  Words words = split(list, ",");
  Handles found = {.count = words.count};
  for (int i = 0; i < words.count; i++)
    for (int k = 0; k < name_count; k++)
      if (is(names[k].name, words.at[i])) found.at[i] = names[k].handle;
  return found;
}

static int bind(char *list, void **handles, int count, Release release) {
  Words words = split(list, ",");
  if (words.count != count || name_count + count > MAX_NAMES) return fail("another number of results");
  for (int i = 0; i < count; i++, name_count++) {
    snprintf(names[name_count].name, MAX_LINE, "%s", words.at[i]);
    names[name_count].handle = handles[i];
    names[name_count].release = release;
  }
  return 0;
}

/* ---- Custom functions ---- */

/* factor * x * x * y */
static NDArrayHandle scaled_square_times(double factor, NDArrayHandle x, NDArrayHandle y) {
  OpHandle multiply, scale;
  if (NNGetOpHandle("elemwise_mul", &multiply) || NNGetOpHandle("_mul_scalar", &scale)) return NULL;
  NDArrayHandle square = MXAGBinary(multiply, x, x), scaled = MXAGScalar(scale, square, factor);
  NDArrayHandle product = MXAGBinary(multiply, scaled, y);
  MXNDArrayFree(square);
  MXNDArrayFree(scaled);
  return product;
}

static int custom_backward(int num_outputs, NDArrayHandle *output_grads, int num_saved, NDArrayHandle *saved,
                           int num_inputs, NDArrayHandle *input_grads, void *function) {
  if (is(function, "swap")) {
    for (int i = 0; i < num_inputs; i++) input_grads[i] = output_grads[num_outputs - 1 - i];
    return 0;
  }
  if (is(function, "cube")) input_grads[0] = scaled_square_times(3, saved[0], output_grads[0]);
  MXNDArrayFree(output_grads[0]);
  for (int i = 0; i < num_saved; i++) MXNDArrayFree(saved[i]);
  return is(function, "broken") ? fail("broken") : 0;
}

/* ---- Functions for the transforms ---- */

typedef struct {
  Words operators;
  NDArrayHandle results[2]; /* the library reads them after a callback has returned */
} Function;

/* These two free the arrays that they are given, and pass on NULL after an error. */
static NDArrayHandle run_chain(const Words *operators, NDArrayHandle x) {
  for (int i = 0; i < operators->count && x; i++) {
    OpHandle op;
    NDArrayHandle y = NNGetOpHandle(operators->at[i], &op) ? NULL : MXAGUnary(op, x);
    MXNDArrayFree(x);
    x = y;
  }
  return x;
}

static NDArrayHandle combine(const char *name, NDArrayHandle x, NDArrayHandle y) {
  OpHandle op;
  NDArrayHandle result = NNGetOpHandle(name, &op) ? NULL : MXAGBinary(op, x, y);
  MXNDArrayFree(x);
  MXNDArrayFree(y);
  return result;
}

static int give(Function *function, int count, int *num_outputs, NDArrayHandle **outputs) {
  *num_outputs = count;
  *outputs = function->results;
  return function->results[0] ? 0 : -1;
}

/* The chain on the only input, or on the product of two. */
static int chain(int count, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs, void *context) {
  Function *function = context;
  NDArrayHandle start = count == 1 ? inputs[0] : combine("elemwise_mul", inputs[0], inputs[1]);
  function->results[0] = run_chain(&function->operators, start);
  return give(function, 1, num_outputs, outputs);
}

/* The Jacobian of one number has a first axis of size 1, which the gradient lacks. */
static int gradient_of_chain(int count, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs,
                             void *context) {
  Function *function = context;
  NDArrayHandle arguments[] = {inputs[0], inputs[1]}, *blocks;
  int num_results;
  TRY(MXAGJacobian(count, arguments, chain, function, MXAG_REVERSE_MODE, &num_results, &blocks));
  NDArrayHandle by_weight = blocks[0], by_row = blocks[1];
  TRY(MXNDArrayAt(by_weight, 0, function->results));
  TRY(MXNDArrayFree(by_weight) || MXNDArrayFree(by_row) || MXNDArrayFree(arguments[0]) || MXNDArrayFree(arguments[1]));
  return give(function, 1, num_outputs, outputs);
}

static int scan_step(int count, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs, void *context) {
  Function *function = context;
  TRY(MXShallowCopyNDArray(inputs[0], function->results + 1));
  function->results[0] = combine(function->operators.at[0], inputs[0], inputs[1]);
  return give(function, count, num_outputs, outputs);
}

/* ---- Statements. `w` holds the words after the first, and then NULL ---- */

static int run(char **words);

static int run_custom(char **w) {
  Handles inputs = find(w[2]), results = {0};
  char *function = is(w[0], "cube") ? "cube" : is(w[0], "swap") ? "swap" : "broken";
  bool cube = is(function, "cube");
  int mode = MXAGAutogradSetMode(MXAG_RECORDING, 0);
  for (int i = 0; i < inputs.count; i++) results.at[i] = inputs.at[inputs.count - 1 - i];
  if (cube) results.at[0] = scaled_square_times(1, inputs.at[0], inputs.at[0]);
  MXAGAutogradSetMode(MXAG_RECORDING, mode);
  NDArrayHandle *outputs;
  TRY(MXAGCustomFunctionRecord(inputs.count, inputs.at, inputs.count, results.at, cube, inputs.at, custom_backward,
                               NULL, function, &outputs));
  if (cube) MXNDArrayFree(results.at[0]);
  return bind(w[1], outputs, inputs.count, MXNDArrayFree);
}

static size_t read_values(char **words, float *values) {
  size_t count = 0;
  for (; words[count]; count++) values[count] = strtof(words[count], NULL);
  return count;
}

static uint32_t read_shape(char *list, uint32_t *sizes) {
  Words words = split(list, ",");
  for (int i = 0; i < words.count; i++) sizes[i] = (uint32_t)strtoul(words.at[i], NULL, 0);
  return (uint32_t)words.count;
}

static int run_array(char **w) {
  uint32_t sizes[MAX_WORDS];
  float values[MAX_WORDS];
  NDArrayHandle array;
  TRY(MXNDArrayCreate(sizes, read_shape(w[1], sizes), MXAG_CPU, 0, 0, &array));
  TRY(MXNDArraySyncCopyFromCPU(array, values, read_values(w + 2, values)));
  return bind(w[0], &array, 1, MXNDArrayFree);
}

static int run_expect(char **w) {
  NDArrayHandle array = find(w[0]).at[0];
  uint32_t expected_sizes[MAX_WORDS], rank;
  const uint32_t *sizes;
  TRY(MXNDArrayGetShape(array, &rank, &sizes));
  if (rank != read_shape(w[1], expected_sizes) || memcmp(sizes, expected_sizes, rank * sizeof *sizes) != 0)
    return fail("another shape");
  float expected[MAX_WORDS], actual[MAX_WORDS];
  size_t count = read_values(w + 2, expected);
  TRY(MXNDArraySyncCopyToCPU(array, actual, count));
  for (size_t i = 0; i < count; i++)
    if (!(fabsf(actual[i] - expected[i]) <= TOLERANCE * (1 + fabsf(expected[i])))) return fail("other values");
  return 0;
}

static int run_mark(char **w) {
  Handles variable = find(w[0]), buffer = find(w[1]);
  uint32_t request = is(w[2], "write") ? MXAG_GRAD_WRITE : is(w[2], "add") ? MXAG_GRAD_ADD : MXAG_GRAD_NULL;
  return MXAutogradMarkVariables(1, variable.at, &request, buffer.at);
}

static int set_recording(bool on) {
  int previous;
  TRY(MXAutogradSetIsRecording(on, &previous));
  return MXAutogradSetIsTraining(on, &previous);
}

static int run_record(char **w) { return set_recording(is(w[0], "on")); }

static int run_op(char **w) {
  Handles inputs = find(w[2]);
  Pairs pairs = pairs_of(w + 3);
  OpHandle op;
  NDArrayHandle *outputs = NULL;
  int count = 0;
  TRY(NNGetOpHandle(w[0], &op));
  TRY(MXImperativeInvoke(op, inputs.count, inputs.at, &count, &outputs, pairs.count, pairs.keys, pairs.values));
  return bind(w[1], outputs, count, MXNDArrayFree);
}

static int run_backward(char **w) {
  Handles heads = find(w[0]), head_grads = find(w[1]);
  return MXAutogradBackward(heads.count, heads.at, head_grads.at, is(w[2], "retain"));
}

static int run_grad(char **w) {
  Handles heads = find(w[1]), head_grads = find(w[2]), variables = find(w[3]);
  NDArrayHandle *gradients;
  int *storage_types;
  TRY(MXAutogradBackwardEx(heads.count, heads.at, head_grads.at, variables.count, variables.at, !is(w[4], "free"),
                           is(w[4], "create"), true, &gradients, &storage_types));
  return bind(w[0], gradients, variables.count, MXNDArrayFree);
}

static int run_variable(char **w) {
  SymbolHandle symbol;
  TRY(MXSymbolCreateVariable(w[0], &symbol));
  return bind(w[0], &symbol, 1, MXSymbolFree);
}

static int run_symbol(char **w) {
  Handles inputs = find(w[2]);
  Pairs pairs = pairs_of(w + 3);
  OpHandle op;
  SymbolHandle symbol;
  TRY(NNGetOpHandle(w[0], &op));
  TRY(MXSymbolCreateAtomicSymbol(op, pairs.count, pairs.keys, pairs.values, &symbol));
  TRY(bind(w[1], &symbol, 1, MXSymbolFree));
  return MXSymbolCompose(symbol, w[1], inputs.count, NULL, inputs.at);
}

static int run_cached(char **w) {
  Handles symbols = find(w[1]);
  Pairs flags = pairs_of(w + 2);
  SymbolHandle group;
  CachedOpHandle op;
  TRY(MXSymbolCreateGroup(symbols.count, symbols.at, &group));
  int status = MXCreateCachedOpEx(group, flags.count, flags.keys, flags.values, &op);
  MXSymbolFree(group);
  return status ? status : bind(w[0], &op, 1, MXFreeCachedOp);
}

static int run_call(char **w) {
  Handles op = find(w[0]), inputs = find(w[2]);
  NDArrayHandle *outputs = NULL;
  int count = 0;
  TRY(MXInvokeCachedOp(op.at[0], inputs.count, inputs.at, &count, &outputs));
  return bind(w[1], outputs, count, MXNDArrayFree);
}

static int run_jacobian(char **w) {
  Function function = {.operators = split(w[1], ",")};
  Handles inputs = find(w[2]);
  NDArrayHandle *blocks;
  int count;
  TRY(MXAGJacobian(1, inputs.at, chain, &function, MXAG_CHEAPER_MODE, &count, &blocks));
  return bind(w[0], blocks, count, MXNDArrayFree);
}

static int run_hessian(char **w) {
  Function function = {.operators = split(w[1], ",")};
  Handles inputs = find(w[2]);
  NDArrayHandle *blocks;
  TRY(MXAGHessian(1, inputs.at, chain, &function, &blocks));
  return bind(w[0], blocks, 1, MXNDArrayFree);
}

static int run_per_sample(char **w) {
  Function function = {.operators = split(w[1], ",")};
  NDArrayHandle inputs[] = {find(w[2]).at[0], find(w[3]).at[0]}, *outputs;
  const struct MXAGAxes in_axes = {2, (const int[]){MXAG_NO_AXIS, 0}, NULL};
  int count;
  TRY(MXAGVmap(2, inputs, &in_axes, gradient_of_chain, &function, NULL, &count, &outputs));
  return bind(w[0], outputs, count, MXNDArrayFree);
}

static int run_scan(char **w) {
  Function function = {.operators = split(w[2], ",")};
  NDArrayHandle inputs[] = {find(w[3]).at[0], find(w[4]).at[0]}, *outputs;
  int count;
  TRY(MXAGScan(scan_step, &function, 2, inputs, 1, -1, 0, &count, &outputs));
  TRY(bind(w[0], outputs, 1, MXNDArrayFree));
  return bind(w[1], outputs + 1, count - 1, MXNDArrayFree);
}

static int run_fails(char **w) {
  if (run(w + 1) == 0) return fail("no error");
  return strstr(last_error(), w[0]) ? 0 : -1;
}

static int run(char **words) {
  static const struct {
    const char *word;
    int (*run)(char **);
  } statements[] = {
      {"array", run_array},       {"mark", run_mark},
      {"record", run_record},     {"op", run_op},
      {"custom", run_custom},     {"grad", run_grad},
      {"backward", run_backward}, {"symbol", run_symbol},
      {"variable", run_variable}, {"call", run_call},
      {"cached", run_cached},     {"expect", run_expect},
      {"fails", run_fails},       {"jacobian", run_jacobian},
      {"hessian", run_hessian},   {"per_sample", run_per_sample},
      {"scan", run_scan},
  };
  problem = NULL;
  for (size_t i = 0; i < sizeof statements / sizeof *statements; i++)
    if (is(words[0], statements[i].word)) return statements[i].run(words + 1);
  return fail("not a statement");
}

/* Frees the case's handles, which must be all that there are. */
static int end_case(void) {
  struct MXAGStatus status;
  problem = NULL;
  for (; name_count > 0; name_count--) TRY(names[name_count - 1].release(names[name_count - 1].handle));
  TRY(set_recording(false));
  TRY(MXAGGetStatus(&status));
  return status.live_handles ? fail("leaked handles") : 0;
}

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  if (!file) {
    fputs("usage: runner CASES\n", stderr);
    return EXIT_FAILURE;
  }
  int cases = 0, failed = 0, last_failed_case = 0;
  bool more = true;
  for (int number = 1; more; number++) {
    char line[MAX_LINE] = "";
    more = fgets(line, sizeof line, file) != NULL;
    Words words = split(line, " \n");
    if (more && (words.count == 0 || line[0] == '#')) continue;
    bool at_boundary = !more || is(words.at[0], "case");
    if ((at_boundary ? end_case() : run(words.at)) != 0 && last_failed_case != cases) {
      fprintf(stderr, "%s:%d: %s\n", argv[1], number, last_error());
      last_failed_case = cases;
      failed++;
    }
    cases += more && at_boundary;
  }
  fclose(file);
  printf("%d passed, %d failed\n", cases - failed, failed);
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
