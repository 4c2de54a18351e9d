/* Every operator and its gradients under failing allocations.
 *
 * Usage: failing_operators FILE..., each the JSON of one operator whose variables have shapes. */
#include <string.h>

#include "faults.h"

enum { MAX_OPERANDS = 32, DENSE_ALLOCATIONS = 16 };

static struct {
  MXAGPreparedHandle prepared;
  int num_inputs;
  NDArrayHandle values[MAX_OPERANDS];
} subject;

static int call(NDArrayHandle *inputs, NDArrayHandle *outputs) {
  int count = 0;
  NDArrayHandle *list = NULL;
  MUST(MXRandomSeed(1));
  if (!ok(MXAGCallMany(subject.prepared, subject.num_inputs, inputs, &count, &list))) return 0;
  CHECK(count <= MAX_OPERANDS);
  own_arrays(outputs, list, count);
  return count;
}

/* Calls the operator on copies, since an operator may overwrite its inputs. */
static int call_on_copies(NDArrayHandle *inputs, NDArrayHandle *outputs, bool recording) {
  for (int i = 0; i < subject.num_inputs; i++) {
    inputs[i] = array(MXAGUnary(op("_copy"), subject.values[i]));
    if (recording && !ok(MXAutogradMarkVariables(1, &inputs[i], (uint32_t[]){MXAG_GRAD_WRITE}, &subject.values[i])))
      return 0;
  }
  MXAGAutogradSetMode(MXAG_RECORDING | MXAG_TRAINING, MXAG_TRAINING | (recording ? MXAG_RECORDING : 0));
  return call(inputs, outputs);
}

static float compute(void) {
  NDArrayHandle inputs[MAX_OPERANDS], outputs[MAX_OPERANDS];
  return (float)call_on_copies(inputs, outputs, false);
}

static float differentiate(void) {
  NDArrayHandle inputs[MAX_OPERANDS], heads[MAX_OPERANDS], gradients[MAX_OPERANDS], *list;
  int num_heads = call_on_copies(inputs, heads, true);
  const int ways[] = {MXAG_CREATE_GRAPH, 0};
  for (int way = 0; way < COUNT_OF(ways); way++) {
    TRY(MXAGAutogradBackward(num_heads, heads, NULL, subject.num_inputs, inputs, ways[way] | MXAG_ZEROS_IF_UNREACHED,
                             &list));
    own_arrays(gradients, list, subject.num_inputs);
  }
  void *data;
  int ndim;
  const int64_t *sizes;
  TRY(MXNDArrayGetData(gradients[0], &data) | MXNDArrayGetShapeEx64(gradients[0], &ndim, &sizes));
  for (int axis = 0; axis < ndim; axis++)
    if (sizes[axis] == 0) return 0;
  return *(float *)data;
}

static void prepare_operator(SymbolHandle symbol) {
  const char *name, **settings, *keys[MAX_OPERANDS], *values[MAX_OPERANDS];
  uint32_t count;
  MUST(MXSymbolGetAttr(symbol, "op_name", &name, &(int){0}));
  OpHandle handle = op(name);
  MUST(MXSymbolListAttrShallow(symbol, &count, &settings));
  CHECK(count <= MAX_OPERANDS);
  for (size_t i = 0; i < count; i++) keys[i] = settings[2 * i], values[i] = settings[2 * i + 1];
  MUST(MXAGPrepareOp(handle, (int)count, keys, values, &(int){0}, &subject.prepared));
}

/* Ones are valid as indices, labels, sizes and probabilities, nearly everywhere. */
static void make_inputs(SymbolHandle symbol) {
  SymbolHandle *list, variables[MAX_OPERANDS];
  MUST(MXSymbolGetInputSymbols(symbol, &list, &subject.num_inputs));
  CHECK(subject.num_inputs <= MAX_OPERANDS);
  memcpy(variables, list, (size_t)subject.num_inputs * sizeof *list);
  for (int i = 0; i < subject.num_inputs; i++) {
    const char *shape;
    NDArrayHandle *outputs = NULL;
    MUST(MXSymbolGetAttr(variables[i], "__shape__", &shape, &(int){0}));
    MUST(MXImperativeInvoke(op("_ones"), 0, NULL, &(int){0}, &outputs, 1, (const char *[]){"shape"}, &shape));
    subject.values[i] = outputs[0];
    MUST(MXSymbolFree(variables[i]));
  }
}

/* An operator may refuse these inputs, or have no gradient; then it fails for a reason other than memory. */
static int64_t check_if_possible(Job work) {
  work();
  return end_job() ? fail_each_allocation(work, DENSE_ALLOCATIONS) : 0;
}

int main(int argc, char **argv) {
  int64_t allocations = 0, covered = 0;
  MUST(MXSetIsNumpyShape(1, &(int){0}));
  for (int file = 1; file < argc; file++) {
    SymbolHandle symbol;
    doing = argv[file];
    MUST(MXSymbolCreateFromFile(argv[file], &symbol));
    prepare_operator(symbol);
    make_inputs(symbol);
    int64_t failed = check_if_possible(compute) + (subject.num_inputs > 0 ? check_if_possible(differentiate) : 0);
    allocations += failed;
    covered += failed > 0;
    for (int i = 0; i < subject.num_inputs; i++) MUST(MXNDArrayFree(subject.values[i]));
    MUST(MXAGFreePreparedOp(subject.prepared) | MXSymbolFree(symbol));
  }
  printf("  %lld of %d calls: %lld allocations failed in turn\n", (long long)covered, argc - 1, (long long)allocations);
  CHECK(covered > argc / 2);
  return 0;
}
