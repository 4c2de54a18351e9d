/* Whole jobs under failing allocations, and work when no thread can be started. Usage: failing_jobs FOLDER */
#include <string.h>
#include <unistd.h>

#include "faults.h"

enum { BATCH = 3, WIDTH = 4, NUM_PARAMETERS = 2 };

static const char MODEL[] =
    "{\"nodes\": [{\"op\": \"null\", \"name\": \"x\", \"inputs\": []},"
    " {\"op\": \"null\", \"name\": \"w\", \"inputs\": []}, {\"op\": \"null\", \"name\": \"b\", \"inputs\": []},"
    " {\"op\": \"FullyConnected\", \"name\": \"fc\", \"attrs\": {\"num_hidden\": \"4\"},"
    "  \"inputs\": [[0, 0], [1, 0], [2, 0]]}, {\"op\": \"tanh\", \"name\": \"h\", \"inputs\": [[3, 0]]},"
    " {\"op\": \"elemwise_mul\", \"name\": \"m\", \"inputs\": [[4, 0], [0, 0]]},"
    " {\"op\": \"softmax\", \"name\": \"p\", \"inputs\": [[5, 0]]},"
    " {\"op\": \"norm\", \"name\": \"loss\", \"inputs\": [[6, 0]]}], \"heads\": [[7, 0]]}";

static void write_model(void) {
  SymbolHandle symbol;
  MUST(MXSymbolCreateFromJSON(MODEL, &symbol));
  MUST(MXSymbolSaveToFile(own(symbol, MXSymbolFree), "model.json"));
  NDArrayHandle parameters[] = {array(filled(WIDTH, WIDTH, 0.25F)), NULL};
  MUST(MXNDArrayAt(parameters[0], 0, &parameters[1]));
  MUST(MXNDArraySyncCopyFromCPU(array(parameters[1]), (float[WIDTH]){0.5F, -1, 0.25F, 0.75F}, WIDTH));
  MUST(MXNDArraySave("model.params", NUM_PARAMETERS, parameters, (const char *[]){"w", "b"}));
  CHECK(end_job());
}

static float load_compile_train_and_save(void) {
  SymbolHandle symbol;
  TRY(MXSymbolCreateFromFile("model.json", &symbol));
  own(symbol, MXSymbolFree);
  NDArrayHandle inputs[1 + NUM_PARAMETERS], *weights = inputs + 1, buffers[NUM_PARAMETERS], *list;
  uint32_t count, name_count;
  const char **names;
  TRY(MXNDArrayLoad("model.params", &count, &list, &name_count, &names));
  own_arrays(weights, list, count);
  inputs[0] = array(filled(BATCH, WIDTH, 0.5F));
  for (int i = 0; i < NUM_PARAMETERS; i++) buffers[i] = apply("zeros_like", weights[i], NULL);
  TRY(MXAutogradMarkVariables(NUM_PARAMETERS, weights, (uint32_t[]){MXAG_GRAD_WRITE, MXAG_GRAD_ADD}, buffers));
  CachedOpHandle model;
  TRY(MXCreateCachedOp(symbol, &model));
  own(model, MXFreeCachedOp);
  for (int order = 1; order <= 2; order++) {
    MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
    NDArrayHandle loss, gradient;
    int outputs = 0;
    list = NULL;
    TRY(MXInvokeCachedOp(model, COUNT_OF(inputs), inputs, &outputs, &list));
    own_arrays(&loss, list, 1);
    if (order == 2) {
      TRY(MXAGAutogradBackward(1, &loss, NULL, 1, weights, MXAG_CREATE_GRAPH, &list));
      own_arrays(&gradient, list, 1);
      loss = apply("square", gradient, NULL);
    }
    MXAGAutogradSetMode(MXAG_RECORDING, 0);
    TRY(MXAutogradBackward(1, &loss, NULL, order == 2));
    for (int i = 0; i < NUM_PARAMETERS; i++)
      TRY(MXImperativeInvoke(op("sgd_update"), 2, (NDArrayHandle[]){weights[i], buffers[i]}, &(int){1},
                             &(NDArrayHandle *){weights + i}, 1, (const char *[]){"lr"}, (const char *[]){"0.5"}));
  }
  TRY(MXNDArraySave("trained.params", NUM_PARAMETERS, weights, (const char *[]){"w", "b"}));
  TRY(MXSymbolSaveToFile(symbol, "trained.json"));
  return first_value(weights[0]);
}

static SymbolHandle layer(const char *name, SymbolHandle input, uint32_t count, const char **keys, const char **vals) {
  SymbolHandle symbol;
  if (!ok(MXSymbolCreateAtomicSymbol(op(name), count, keys, vals, &symbol))) return NULL;
  ok(MXSymbolCompose(own(symbol, MXSymbolFree), name, 1, NULL, &input));
  return symbol;
}

static float compose_bind_and_train(void) {
  SymbolHandle net;
  TRY(MXSymbolCreateVariable("x", &net));
  own(net, MXSymbolFree);
  net = layer("Convolution", net, 2, (const char *[]){"kernel", "num_filter"}, (const char *[]){"(3, 3)", "2"});
  net = layer("BatchNorm", net, 0, NULL, NULL);
  net = layer("Dropout", net, 0, NULL, NULL);
  net = layer("Pooling", net, 1, (const char *[]){"kernel"}, (const char *[]){"(2, 2)"});
  net = layer("Flatten", net, 0, NULL, NULL);
  net = layer("SoftmaxOutput", net, 0, NULL, NULL);
  ExecutorHandle executor;
  uint32_t num_arguments, num_states;
  NDArrayHandle *arguments, *gradients, *states, kept[MAX_HANDLES];
  TRY(MXExecutorSimpleBindEx(net, MXAG_CPU, 0, 0, NULL, NULL, NULL, 0, NULL, (const char *[]){"write"}, 1,
                             (const char *[]){"x"}, (int[]){2, 1, 4, 4}, (uint32_t[]){0, 4}, 0, NULL, NULL, 0, NULL,
                             NULL, 0, NULL, &(int){-1}, NULL, NULL, NULL, NULL, &num_arguments, &arguments, &gradients,
                             &num_states, &states, NULL, &executor));
  own(executor, MXExecutorFree);
  own_arrays(kept, states, num_states);
  own_arrays(kept, arguments, num_arguments);
  own_arrays(kept, gradients, num_arguments);
  MUST(MXRandomSeed(1));
  TRY(MXExecutorForward(executor, true));
  TRY(MXExecutorBackward(executor, 0, NULL));
  const char *listing;
  TRY(MXExecutorPrint(executor, &listing));
  return first_value(kept[num_arguments - 2]);
}

static int double_the_gradient(int num_outputs, NDArrayHandle *output_grads, int num_saved, NDArrayHandle *saved,
                               int num_inputs, NDArrayHandle *input_grads, void *context) {
  CHECK(num_outputs == 1 && num_saved == 1 && num_inputs == 1 && !context);
  input_grads[0] = MXAGScalar(op("_mul_scalar"), output_grads[0], 2);
  ok(input_grads[0] ? 0 : -1);
  MUST(MXNDArrayFree(output_grads[0]));
  MUST(MXNDArrayFree(saved[0]));
  return input_grads[0] ? 0 : -1;
}

static float record_overwrite_and_capture(void) {
  NDArrayHandle x = array(variable(1, 2, 0.5F, MXAG_GRAD_WRITE)), twice = apply("broadcast_add", x, x), y, *list;
  MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
  TRY(MXAGCustomFunctionRecord(1, &x, 1, &twice, 1, &x, double_the_gradient, NULL, NULL, &list));
  own_arrays(&y, list, 1);
  NDArrayHandle plain = apply("sin", x, NULL), head = apply("broadcast_mul", y, plain);
  MXAGAutogradSetMode(MXAG_RECORDING, 0);
  SymbolHandle symbol;
  TRY(MXAutogradGetSymbol(plain, &symbol));
  own(symbol, MXSymbolFree);
  TRY(MXNDArraySyncCopyFromCPU(x, (float[]){3, 4}, 2));
  TRY(MXAutogradComputeGradient(1, &head));
  TRY(MXAGCaptureBegin(1, &x, &list));
  own_arrays(&y, list, 1);
  y = apply("broadcast_mul", y, twice);
  int count;
  const int *positions;
  TRY(MXAGCaptureEnd(1, &y, &symbol, &count, &positions, &list));
  own(symbol, MXSymbolFree);
  own_arrays((NDArrayHandle[2]){0}, list, count);
  return first_gradient(x);
}

/* The norm of x * sin(x). It takes forward mode and vmap through two kinds of operator: sin and the product use the
 * rules that all elementwise operators share, and norm has no forward rule of its own. */
static int norm_of_product(int num_inputs, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs,
                           void *context) {
  (void)num_inputs, (void)context;
  static NDArrayHandle result;
  NDArrayHandle x = array(inputs[0]), norm = apply("norm", apply("broadcast_mul", x, apply("sin", x, NULL)), NULL);
  *num_outputs = 1;
  *outputs = &result;
  return norm && ok(MXShallowCopyNDArray(norm, &result)) ? 0 : -1;
}

static float map_and_differentiate(void) {
  NDArrayHandle x = array(filled(2, 2, 0.5F)), results[5], *list, *tangents;
  int count;
  TRY(MXAGVmap(1, &x, NULL, norm_of_product, NULL, NULL, &count, &list));
  own_arrays(&results[0], list, 1);
  TRY(MXAGJvp(1, &x, &x, norm_of_product, NULL, &count, &list, &tangents));
  own_arrays(&results[1], list, 1);
  own_arrays(&results[2], tangents, 1);
  TRY(MXAGJacobian(1, &x, norm_of_product, NULL, MXAG_FORWARD_MODE, &count, &list));
  own_arrays(&results[3], list, 1);
  TRY(MXAGHessian(1, &results[0], norm_of_product, NULL, &list));
  own_arrays(&results[4], list, 1);
  TRY(MXAGGradCheck(1, &x, norm_of_product, NULL, 1, 1e-6, 1e-5, 1e-5));
  return first_value(results[4]);
}

static NDArrayHandle stored_as(const char *storage_type, NDArrayHandle x) {
  NDArrayHandle *list = NULL;
  if (!ok(MXImperativeInvoke(op("cast_storage"), 1, &x, &(int){0}, &list, 1, (const char *[]){"stype"}, &storage_type)))
    return NULL;
  return array(list[0]);
}

static float train_sparsely_through_a_store(void) {
  NDArrayHandle x = stored_as("csr", array(filled(BATCH, WIDTH, 2))), w = array(filled(WIDTH, WIDTH, 1));
  NDArrayHandle gradient = stored_as("row_sparse", w), loaded;
  TRY(MXAutogradMarkVariables(1, &w, (uint32_t[]){MXAG_GRAD_ADD}, &gradient));
  MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
  NDArrayHandle y = apply("dot", x, w);
  MXAGAutogradSetMode(MXAG_RECORDING, 0);
  TRY(MXAutogradComputeGradient(1, &y));
  const char *bytes;
  size_t size;
  TRY(MXNDArraySaveRawBytes(gradient, &size, &bytes));
  TRY(MXNDArrayLoadFromRawBytes(bytes, size, &loaded));
  array(loaded);
  KVStoreHandle store;
  TRY(MXKVStoreCreate("local", &store));
  TRY(MXKVStoreInit(own(store, MXKVStoreFree), 1, (int[]){0}, &w));
  TRY(MXKVStorePushPull(store, 2, (int[]){0, 0}, 1, (int[]){0}, (NDArrayHandle[]){gradient, loaded}, &w, 0));
  return first_value(w);
}

static float optimize_tied_weights(void) {
  NDArrayHandle w = array(variable(2, WIDTH, 1, MXAG_GRAD_WRITE)), *views, state[9];
  NDArrayHandle unreached = array(variable(1, WIDTH, 1, MXAG_GRAD_WRITE));
  MXAGOptimizerHandle adam;
  TRY(MXAGOptimizerCreate("adamw", 0, NULL, &adam));
  TRY(MXAGOptimizerSet(own(adam, MXAGOptimizerFree), "clip_norm", 1));
  TRY(MXAGOptimizerSetParameters(adam, 3, (const char *[]){"w", "tied", "b"}, (NDArrayHandle[]){w, w, unreached}));
  TRY(MXAutogradBackward(1, &w, NULL, false));
  TRY(MXAGOptimizerStep(adam, 0, NULL));
  int count;
  const char **keys;
  TRY(MXAGOptimizerGetState(adam, 0, NULL, &count, &keys, &views));
  CHECK(count == COUNT_OF(state));
  own_arrays(state, views, count);
  TRY(MXAGOptimizerSetState(adam, 0, NULL, count, keys, state));
  TRY(MXAGOptimizerZeroGrad(adam));
  return first_value(w);
}

/* Frees its input, and gives the result of the module that is its context. */
static int call_module(int count, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs, void *module) {
  bool succeeded = ok(MXAGModuleCall(module, count, NULL, inputs, 0, NULL, num_outputs, outputs));
  MUST(MXNDArrayFree(inputs[0]));
  return succeeded ? 0 : -1;
}

static float train_save_and_export_layers(void) {
  const char *types[] = {"Dense", "BatchNorm", "Sequential"}, *text, **names;
  MXAGModuleHandle modules[3], served;
  NDArrayHandle x = array(filled(BATCH, WIDTH, 1)), *made, kept[8], y;
  int count;
  TRY(MXRandomSeed(0));
  for (int i = 0; i < COUNT_OF(types); i++) {
    TRY(MXAGModuleCreate(types[i], i == 0, (const char *[]){NULL}, (const char *[]){"2"}, &modules[i], &count, &made));
    own(modules[i], MXAGModuleFree);
    own_arrays(kept, made, count);
  }
  MXAGModuleHandle net = modules[2];
  TRY(MXAGModuleSetMembers(net, 0, NULL, NULL, 2, types, modules));
  const int *kinds;
  const NDArrayHandle *followed;
  TRY(MXAGModuleListArrays(net, &count, &names, &kinds, &followed));
  CHECK(count == 6 && kinds[5] == MXAG_STATE);
  MXAGOptimizerHandle adam;
  TRY(MXAGOptimizerCreate("adam", 0, NULL, &adam));
  TRY(MXAGOptimizerSetParameters(own(adam, MXAGOptimizerFree), 4, names, (NDArrayHandle *)followed));
  TRY(MXAGOptimizerSetSchedule(adam, 1, (const char *[]){"warmup_steps"}, (const char *[]){"2"}));
  TRY(MXAGOptimizerSetGroups(adam, 1, (const char *[]){"*.bias"}, (double[]){2}, (double[]){0}));
  MXAGAutogradSetMode(MXAG_RECORDING | MXAG_TRAINING, MXAG_RECORDING | MXAG_TRAINING);
  int code = MXAGModuleCall(net, 1, NULL, &x, 0, NULL, &count, &made);
  MXAGAutogradSetMode(MXAG_RECORDING | MXAG_TRAINING, 0);
  TRY(code);
  own_arrays(&y, made, 1);
  TRY(MXAutogradBackward(1, &y, NULL, false));
  TRY(MXAGModuleFreeze(net, "Dense.*", true));
  TRY(MXAGOptimizerStep(adam, 0, NULL));
  TRY(MXAGModuleSummary(net, &text));
  TRY(MXAGModuleSave(net, "layers.params"));
  TRY(MXAGModuleExport(net, "layers", 0, 1, (const char *[]){"data"}, &x, call_module, net));
  TRY(MXAGModuleLoadCheckpoint("layers", 0, 0, NULL, 0, NULL, &served, &count, &made));
  own(served, MXAGModuleFree);
  own_arrays(kept, made, count);
  TRY(MXAGModuleLoad(served, "layers.params", true, &text));
  TRY(MXAGModuleCall(served, 1, NULL, &x, 0, NULL, &count, &made));
  own_arrays(&y, made, 1);
  return first_value(y);
}

static float bind_buckets_to_one_pool(void) {
  SymbolHandle net;
  TRY(MXSymbolCreateFromJSON(MODEL, &net));
  own(net, MXSymbolFree);
  ExecutorHandle executor = NULL;
  NDArrayHandle pool[2], *updated, *arguments, *gradients, *states, kept[1 + NUM_PARAMETERS];
  const char *pool_names[] = {"x", "grad of x"}, **updated_names;
  int pool_size = 0;
  for (int batch = BATCH; batch >= BATCH - 1; batch--) {
    uint32_t num_arguments, num_states;
    TRY(MXExecutorSimpleBindEx(net, MXAG_CPU, 0, 1, (const char *[]){"group"}, (int[]){MXAG_CPU}, (int[]){1}, 0, NULL,
                               (const char *[]){"write"}, 1, (const char *[]){"x"}, (int[]){batch, WIDTH},
                               (uint32_t[]){0, 2}, 0, NULL, NULL, 0, NULL, NULL, NUM_PARAMETERS,
                               (const char *[]){"w", "b"}, &pool_size, pool_names, pool, &updated_names, &updated,
                               &num_arguments, &arguments, &gradients, &num_states, &states, executor, &executor));
    own(executor, MXExecutorFree);
    CHECK(pool_size == COUNT_OF(pool));
    own_arrays(pool, updated, pool_size);
    own_arrays(kept, arguments, num_arguments);
    own_arrays(kept, gradients, num_arguments);
  }
  TRY(MXExecutorForward(executor, true));
  return first_value(kept[0]);
}

static float predict(void) {
  PredictorHandle predictor;
  float data[BATCH * WIDTH] = {1}, loss;
  TRY(MXPredCreate(MODEL, NULL, 0, MXAG_CPU, 0, 1, (const char *[]){"x"}, (uint32_t[]){0, 2},
                   (uint32_t[]){BATCH, WIDTH}, &predictor));
  TRY(MXPredSetInput(own(predictor, MXPredFree), "x", data, COUNT_OF(data)));
  TRY(MXPredForward(predictor));
  TRY(MXPredGetOutput(predictor, 0, &loss, 1));
  return loss;
}

static const char IMAGE_MODEL[] =
    "{\"nodes\": [{\"op\": \"null\", \"name\": \"x\", \"inputs\": []}, {\"op\": \"null\", \"name\": \"w\", \"inputs\": "
    "[]},"
    " {\"op\": \"Convolution\", \"name\": \"c\", \"inputs\": [[0, 0], [1, 0]],"
    "  \"attrs\": {\"num_filter\": \"16\", \"kernel\": \"(3, 3)\", \"pad\": \"(1, 1)\", \"no_bias\": \"True\"}},"
    " {\"op\": \"relu\", \"name\": \"r\", \"inputs\": [[2, 0]]},"
    " {\"op\": \"Pooling\", \"name\": \"p\", \"attrs\": {\"kernel\": \"(3, 3)\", \"stride\": \"(3, 3)\"}, \"inputs\": "
    "[[3, 0]]},"
    " {\"op\": \"Convolution\", \"name\": \"d\", \"inputs\": [[4, 0], [1, 0]],"
    "  \"attrs\": {\"num_filter\": \"16\", \"kernel\": \"(3, 3)\", \"pad\": \"(1, 1)\", \"no_bias\": \"True\"}},"
    " {\"op\": \"sum\", \"name\": \"total\", \"inputs\": [[5, 0]]}], \"heads\": [[6, 0]]}";

/* The second call keeps the packed weights, and the write before the third drops them. */
static float predict_with_packed_weights(void) {
  static float image[16 * 8 * 8] = {1}, weight[16 * 16 * 3 * 3];
  PredictorHandle predictor;
  float total;
  TRY(MXPredCreate(IMAGE_MODEL, NULL, 0, MXAG_CPU, 0, 2, (const char *[]){"x", "w"}, (uint32_t[]){0, 4, 8},
                   (uint32_t[]){1, 16, 8, 8, 16, 16, 3, 3}, &predictor));
  TRY(MXPredSetInput(own(predictor, MXPredFree), "x", image, COUNT_OF(image)));
  for (int call = 0; call < 3; call++) {
    weight[4] = (float)call;
    if (call != 1) TRY(MXPredSetInput(predictor, "w", weight, COUNT_OF(weight)));
    TRY(MXPredForward(predictor));
  }
  TRY(MXPredGetOutput(predictor, 0, &total, 1));
  CHECK(fabsf(total - 4) < 1e-4F);
  return total;
}

static float index_print_and_bind_by_name(void) {
  NDArrayHandle x = array(filled(BATCH, WIDTH, 0.5F)), mask, part, changed, *made;
  TRY(MXNDArrayCreateEx((uint32_t[]){BATCH}, 1, MXAG_CPU, 0, 0, MXAG_BOOL, &mask));
  TRY(MXNDArraySyncCopyFromCPU(array(mask), (bool[BATCH]){true, false, true}, BATCH));
  struct MXAGIndexItem key[] = {{MXAG_INDEX_ARRAY, .array = mask}, {MXAG_INDEX_SLICE, INT64_MIN, INT64_MIN, -2, NULL}};
  TRY(MXAGNDArraySetItem(x, COUNT_OF(key), key, 0, NULL, 0.25));
  TRY(MXAGNDArrayGetItem(x, COUNT_OF(key), key, MXAG_INDEX_NUMPY, &part));
  TRY(MXAGNDArrayWithItem(x, COUNT_OF(key), key, 0, array(part), 0, &changed));
  const char *text, *names[] = {"x", "w", "b"}, *write = "write";
  TRY(MXAGNDArrayToText(array(changed), MXAG_TEXT_EXACT, &text));

  SymbolHandle symbol;
  ExecutorHandle first, second;
  NDArrayHandle arrays[2 * COUNT_OF(names)];
  TRY(MXSymbolCreateFromJSON(MODEL, &symbol));
  TRY(MXAGExecutorSimpleBind(own(symbol, MXSymbolFree), MXAG_CPU, 0, 1, names, (int64_t[]){0, 2},
                             (int64_t[]){BATCH, WIDTH}, 0, NULL, NULL, 0, NULL, &write, 0, NULL, 1, names, &changed,
                             NULL, MXAG_BIND_STRICT, &made, &first));
  own_arrays(arrays, made, COUNT_OF(arrays));
  TRY(MXAGExecutorBind(symbol, MXAG_CPU, 0, COUNT_OF(names), names, arrays, COUNT_OF(names), NULL,
                       arrays + COUNT_OF(names), 1, names, &write, 0, NULL, NULL, own(first, MXExecutorFree),
                       MXAG_BIND_STRICT, &second));
  own(second, MXExecutorFree);
  return first_value(arrays[0]);
}

static void check_work_without_threads(void) {
  enum { SIDE = 1024, THREADS = 4 };
  MUST(MXSetNumOMPThreads(THREADS));
  for (int attempt = 0; attempt < 2; attempt++) {
    refuse_threads(attempt == 0);
    CHECK(first_value(apply("sum", apply("square", array(filled(SIDE, SIDE, 2)), NULL), NULL)) == 4 * SIDE * SIDE);
    end_job();
  }
  CHECK(refuse_threads(false) > 0);
}

/* Each lookup gives the table one term of its gradient. Without flags the sweep merges those terms as sparse rows, and
 * with MXAG_CREATE_GRAPH it adds them in place. */
static float look_up_rows(int flags) {
  enum { ROWS = 6 };
  NDArrayHandle table = array(variable(ROWS, 2, 3, MXAG_GRAD_WRITE)), rows[ROWS], *list;
  const char *keys[] = {"input_dim", "output_dim", "sparse_grad"}, *values[] = {"6", "2", "True"};
  MXAGAutogradSetMode(MXAG_RECORDING, MXAG_RECORDING);
  for (int i = 0; i < ROWS; i++) {
    NDArrayHandle inputs[] = {array(filled(1, 1, (float)(i % 4))), table};
    list = NULL;
    TRY(MXImperativeInvoke(op("Embedding"), 2, inputs, &(int){0}, &list, COUNT_OF(keys), keys, values));
    own_arrays(&rows[i], list, 1);
  }
  TRY(MXAGAutogradBackward(ROWS, rows, NULL, 0, NULL, flags, NULL));
  float count = first_gradient(table);
  CHECK(isnan(count) || count == 2);
  return count;
}

static float sum_the_gradients_of_rows(void) {
  float sparse = look_up_rows(0);
  return isnan(sparse) ? sparse : look_up_rows(MXAG_CREATE_GRAPH);
}

static int decode_as_grey(int format, const uint8_t *bytes, size_t size, int width, int height, int channels,
                          uint8_t *pixels, char *message, void *context) { /* NOLINT(readability-non-const-parameter) */
  (void)format, (void)bytes, (void)size, (void)message, (void)context;
  memset(pixels, 100, (size_t)width * (size_t)height * (size_t)channels);
  return 0;
}

static void write_examples(void) {
  static const char record[] =
      "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
      "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\5\0\0\0\4\10\2";
  RecordIOHandle writer;
  MUST(MXRecordIOWriterCreate("pictures", &writer));
  MUST(MXRecordIOWriterWriteRecord(writer, record, sizeof record));
  MUST(MXRecordIOWriterFree(writer));
  FILE *rows = fopen("rows", "w");
  CHECK(rows && fputs("1\n2\n3\n", rows) >= 0 && fclose(rows) == 0);
  MUST(MXAGSetImageDecoder(decode_as_grey, NULL));
}

/* Each kind takes the parameters that it knows, and only warns about the others. */
static float read_batches(void) {
  const char *keys[] = {"data_shape", "batch_size", "data_csv", "data_libsvm",       "path_imgrec",
                        "shuffle",    "rotate",     "mean_img", "preprocess_threads"};
  const char *values[] = {"1", "2", "rows", "rows", "pictures", "1", "10", "mean", "1"};
  enum { CSV, LIBSVM, MNIST, PICTURES, ARRAYS };
  uint32_t count;
  DataIterCreator *creators;
  TRY(MXListDataIters(&count, &creators));
  (void)remove("mean");
  float sum = 0;
  for (int kind = CSV, has_batch; kind <= ARRAYS; kind += kind == LIBSVM ? 2 : 1) {
    DataIterHandle iterator;
    NDArrayHandle x = array(filled(3, 2, 1)), label;
    values[0] = kind == PICTURES ? "(3,6,6)" : "1";
    TRY(kind == ARRAYS ? MXAGDataIterCreateFromArrays(2, (NDArrayHandle[]){x, x}, 1, keys + 1, values + 1, &iterator)
                       : MXDataIterCreateIter(creators[kind], COUNT_OF(keys), keys, values, &iterator));
    own(iterator, MXDataIterFree);
    TRY(MXDataIterNext(iterator, &has_batch));
    TRY(MXDataIterGetLabel(iterator, &label));
    sum += first_value(array(label));
  }
  return sum;
}

int main(int argc, char **argv) {
  CHECK(argc == 2 && chdir(argv[1]) == 0);
  MUST(MXAGSetWarningHandler(MXAGKeepWarning, NULL));
  write_model();
  check_job("sum the gradients of rows", sum_the_gradients_of_rows);
  check_job("load, compile, train and save", load_compile_train_and_save);
  check_job("compose, bind and train", compose_bind_and_train);
  check_job("record, overwrite and capture", record_overwrite_and_capture);
  check_job("map and differentiate", map_and_differentiate);
  check_job("train sparsely, through a store", train_sparsely_through_a_store);
  check_job("optimize tied weights", optimize_tied_weights);
  check_job("train, save and export layers", train_save_and_export_layers);
  check_job("bind buckets to one pool", bind_buckets_to_one_pool);
  check_job("index, print and bind by name", index_print_and_bind_by_name);
  check_job("predict", predict);
  write_examples();
  check_job("read batches", read_batches);
  check_job("predict with packed weights", predict_with_packed_weights);
  check_work_without_threads();
  return 0;
}
