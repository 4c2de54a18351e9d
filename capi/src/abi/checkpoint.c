/* A client's function as a checkpoint. */
#include "autograd/checkpoint.h"

#include "abi/api.h"
#include "abi/segment.h"
#include "services/results.h"

int MXAGCheckpoint(int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback forward, MXAGReleaseCallback release,
                   void *context, int *num_outputs, NDArrayHandle **outputs) {
  Scope s;
  api_enter(&s, __func__);
  int num_in = arg_count(&s, num_inputs, inputs, "inputs"), num_out;
  const Val *in = arg_arrays(&s, num_in, inputs, "inputs");
  ARG_POINTER(&s, num_outputs);
  ARG_POINTER(&s, outputs);
  ClientSegment *client = arg_segment(&s, forward, context, "forward");
  if (!client) return api_leave(&s);
  Val *out = checkpoint(&s, &client->segment, in, num_in, &num_out);
  separate_results(&s, in, num_in, out, num_out);
  ret_array_list(&s, out, num_out, num_outputs, outputs);
  if (!s.failed) client->release = release;
  return api_leave(&s);
}
