/* A client's function as a checkpoint. */
#include "autograd/checkpoint.h"

#include "abi/api.h"
#include "abi/invoke.h"
#include "base/memory.h"

typedef struct {
  Segment segment;
  MXAGForwardCallback forward;
  MXAGReleaseCallback release;
  void *context;
} ClientSegment;

static void client_segment_destroy(void *self) {
  ClientSegment client = *(ClientSegment *)self;
  mem_free(self, sizeof client);
  if (client.release) client.release(client.context);
}

static const ObjectType client_segment_type = {"a checkpointed function", client_segment_destroy};

static Val *run_client(Segment *self, Scope *s, const Val *in, int num_in, int *num_out) {
  const ClientSegment *client = (const ClientSegment *)self;
  ClientMode outer;
  NDArrayHandle *inputs = enter_with_handles(s, s->mode, in, num_in, &outer), *outputs = NULL;
  int count = *num_out = 0;
  if (!inputs) return NULL;
  int status = client->forward(num_in, inputs, &count, &outputs, client->context);
  leave_callback(outer);
  if (status != 0) fail(s, "the callback of a checkpoint reported a failure");
  count = arg_count(s, count, outputs, "outputs");
  Val *out = arg_arrays(s, count, outputs, "outputs");
  free_handles(s, outputs, count);
  if (!s->failed) *num_out = count;
  return out;
}

int MXAGCheckpoint(int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback forward, MXAGReleaseCallback release,
                   void *context, int *num_outputs, NDArrayHandle **outputs) {
  Scope s;
  api_enter(&s, __func__);
  int num_in = arg_count(&s, num_inputs, inputs, "inputs"), num_out;
  const Val *in = arg_arrays(&s, num_in, inputs, "inputs");
  if (!forward) fail(&s, "forward: expected a function, got NULL");
  ARG_POINTER(&s, num_outputs);
  ARG_POINTER(&s, outputs);
  ClientSegment *client = scope_new_object(&s, &client_segment_type, sizeof *client);
  if (!client) return api_leave(&s);
  client->segment.run = run_client;
  client->forward = forward;
  client->context = context;
  Val *out = checkpoint(&s, &client->segment, in, num_in, &num_out);
  separate_results(&s, in, num_in, out, num_out);
  NDArrayHandle *handles = ret_arrays(&s, out, num_out);
  RET(&s, outputs, handles);
  RET(&s, num_outputs, num_out);
  if (!s.failed) client->release = release;
  return api_leave(&s);
}
