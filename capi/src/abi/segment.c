#include "abi/segment.h"

#include "base/memory.h"

static void client_segment_destroy(void *self) {
  ClientSegment client = *(ClientSegment *)self;
  mem_free(self, sizeof client);
  if (client.release) client.release(client.context);
}

static const ObjectType client_segment_type = {"a client's function", client_segment_destroy};

static Val *run_client(Segment *self, Scope *s, const Val *in, int num_in, int *num_out) {
  const ClientSegment *client = (const ClientSegment *)self;
  ClientMode outer;
  NDArrayHandle *inputs = enter_with_handles(s, s->mode, in, num_in, &outer), *outputs = NULL;
  int count = *num_out = 0;
  if (!inputs) return NULL;
  thread_mode()->finds_anomalies = s->mode.finds_anomalies;
  int status = client->forward(num_in, inputs, &count, &outputs, client->context);
  leave_callback(outer);
  if (status != 0) fail(s, "the callback reported a failure");
  count = arg_count(s, count, outputs, "outputs");
  Val *out = arg_arrays(s, count, outputs, "outputs");
  free_handles(s, outputs, count);
  if (!s->failed) *num_out = count;
  return out;
}

ClientSegment *arg_segment(Scope *s, MXAGForwardCallback forward, void *context, const char *name) {
  if (!REQUIRE(s, forward, "%s: expected a function, got NULL", name)) return NULL;
  ClientSegment *client = scope_new_object(s, &client_segment_type, sizeof *client);
  if (!client) return NULL;
  client->segment.run = run_client;
  client->forward = forward;
  client->context = context;
  return client;
}
