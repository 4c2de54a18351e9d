/* What MXNet's frontends ask at start-up, and settings that they expect to find. */

#include "abi/api.h"
#include "base/os/process.h"

int MXGetEnv(const char *name, const char **value) {
  Scope s;
  api_enter(&s, __func__);
  if (ARG_POINTER(&s, name)) RET(&s, value, os_environment(name));
  return api_leave(&s);
}

int MXSetEnv(const char *name, const char *value) {
  Scope s;
  api_enter(&s, __func__);
  if (ARG_POINTER(&s, name) &&
      REQUIRE(&s, *name && !strchr(name, '='), "name: expected a name without '=', got '%.200s'", name) &&
      !os_set_environment(name, value))
    fail_out_of_memory(&s, strlen(name) + (value ? strlen(value) : 0));
  return api_leave(&s);
}

int MXEngineSetBulkSize(int bulk_size, int *prev_bulk_size) {
  static _Thread_local int current;
  Scope s;
  api_enter(&s, __func__);
  RET(&s, prev_bulk_size, current);
  if (!s.failed) current = bulk_size;
  return api_leave(&s);
}

static int answer(const char *call, int *ret, bool value) {
  Scope s;
  api_enter(&s, call);
  RET(&s, ret, value);
  return api_leave(&s);
}

int MXKVStoreIsWorkerNode(int *ret) { return answer(__func__, ret, true); }
int MXKVStoreIsServerNode(int *ret) { return answer(__func__, ret, false); }
int MXKVStoreIsSchedulerNode(int *ret) { return answer(__func__, ret, false); }

int MXListFunctions(uint32_t *out_size, void ***out_array) {
  Scope s;
  api_enter(&s, __func__);
  ARG_POINTER(&s, out_array);
  RET(&s, out_size, 0);
  RET(&s, out_array, NULL);
  return api_leave(&s);
}
