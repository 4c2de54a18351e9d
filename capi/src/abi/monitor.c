#include "abi/monitor.h"

#include "base/text.h"

/* One of the two callbacks is set. */
typedef struct {
  Monitor monitor;
  CachedOpMonitorCallback of_cached_op;
  ExecutorMonitorCallback of_executor;
  void *context;
} ClientMonitor;

static void monitor_destroy(void *self) { mem_free(self, sizeof(ClientMonitor)); }
static const ObjectType monitor_type = {"a monitor", monitor_destroy};

/* Clients pick what to watch by MXNet's names, in which the only input of an operator is input0, except for these. */
static const char NAMING_THEIR_INPUT[] =
    "Dropout,GridGenerator,L2Normalization,LRN,LeakyReLU,MakeLoss,Pad,Pooling,Pooling_v1,SequenceLast,"
    "SequenceMask,SequenceReverse,SliceChannel,SwapAxis,_contrib_BilinearResize2D,_contrib_MultiBoxPrior,"
    "_contrib_index_array,_contrib_interleaved_matmul_selfatt_qk,_contrib_quadratic,_image_to_tensor,_linalg_det,"
    "_linalg_extractdiag,_linalg_extracttrian,_linalg_gelqf,_linalg_inverse,_linalg_makediag,_linalg_maketrian,"
    "_linalg_potrf,_linalg_potri,_linalg_slogdet,_linalg_sumlogdiag,_linalg_syevd,_linalg_syrk,_ravel_multi_index,"
    "_sample_exponential,_sample_poisson,_split_v2,_unravel_index,col2im,depth_to_space,diag,im2col,log_softmax,"
    "moments,one_hot,repeat,reverse,softmax,space_to_depth,squeeze,tile";

static const char *shown_input_name(Scope *s, const GraphNode *node, int input) {
  const Op *op = node->op;
  bool is_numbered = !op->arity.variadic && count_words(op->inputs) == 1 && find_word(NAMING_THEIR_INPUT, op->name) < 0;
  return is_numbered ? "input0" : op_input_name(s, op, node->attrs, input);
}

static void show_client(const Monitor *self, const char *name, const Op *op, Val value) {
  Scope *s = value.scope;
  const ClientMonitor *client = (const ClientMonitor *)self;
  ClientMode outer;
  NDArrayHandle *handle =
      enter_with_handles(s, (Mode){.training = s->mode.training}, (Val[]){alias_of(value)}, 1, &outer);
  if (!handle) return;
  if (client->of_cached_op) client->of_cached_op(name, op->name, *handle);
  if (client->of_executor) client->of_executor(name, *handle, client->context);
  leave_callback(outer);
}

static Monitor *new_monitor(Scope *s, ClientMonitor wanted, bool shows_inputs) {
  ClientMonitor *client =
      wanted.of_cached_op || wanted.of_executor ? scope_new_object(s, &monitor_type, sizeof wanted) : NULL;
  if (!client) return NULL;
  *client = wanted;
  client->monitor = (Monitor){.show = show_client, .input_name = shows_inputs ? shown_input_name : NULL};
  object_init(&client->monitor.object, &monitor_type);
  return &client->monitor;
}

Monitor *cached_op_monitor(Scope *s, CachedOpMonitorCallback callback, bool shows_inputs) {
  return new_monitor(s, (ClientMonitor){.of_cached_op = callback}, shows_inputs);
}

Monitor *executor_monitor(Scope *s, ExecutorMonitorCallback callback, void *context, bool shows_inputs) {
  return new_monitor(s, (ClientMonitor){.of_executor = callback, .context = context}, shows_inputs);
}
