/* Settings and facts of the library as a whole. */
#include "abi/api.h"
#include "abi/invoke.h"
#include "base/handle.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/warning.h"
#include "base/work.h"
#include "dispatch/attr_text.h"
#include "dispatch/random_stream.h"
#include "formats/symbol_json.h"
#include "kernels/isa.h"

int MXGetVersion(int *out) {
  Scope s;
  api_enter(&s, __func__);
  RET(&s, out, MXNET_VERSION);
  return api_leave(&s);
}

int MXLibInfoFeatures(const struct LibFeature **libFeature, size_t *size) {
  /* Every name that MXNet 1.9.1 lists is here, because its frontend raises an error for an unlisted one. */
  static const struct LibFeature features[] = {
      {"CUDA", false},           {"CUDNN", false},      {"NCCL", false},         {"CUDA_RTC", false},
      {"TENSORRT", false},       {"CPU_SSE", false},    {"CPU_SSE2", false},     {"CPU_SSE3", false},
      {"CPU_SSE4_1", false},     {"CPU_SSE4_2", false}, {"CPU_SSE4A", false},    {"CPU_AVX", false},
      {"CPU_AVX2", false},       {"OPENMP", false},     {"SSE", false},          {"F16C", false},
      {"JEMALLOC", false},       {"BLAS_OPEN", false},  {"BLAS_ATLAS", false},   {"BLAS_MKL", false},
      {"BLAS_APPLE", false},     {"LAPACK", true},      {"MKLDNN", false},       {"OPENCV", false},
      {"CAFFE", false},          {"PROFILER", true},    {"DIST_KVSTORE", false}, {"CXX14", false},
      {"SIGNAL_HANDLER", false}, {"DEBUG", false},      {"TVM_OP", false},       {"INT64_TENSOR_SIZE", true},
      {"MXAUTOGRAD", true},
  };
  note_newer_client();
  Scope s;
  api_enter(&s, __func__);
  ARG_POINTER(&s, size);
  RET(&s, libFeature, features);
  RET(&s, size, (size_t)COUNT_OF(features));
  return api_leave(&s);
}

static int reseed(const char *call, int seed, Device device) {
  Scope s;
  api_enter(&s, call);
  if (check_device(&s, device) && REQUIRE(&s, !s.mode.trace,
                                          "a captured function cannot seed the random numbers, because later calls "
                                          "would not do so again; seed before calling it"))
    random_seed((uint32_t)seed);
  return api_leave(&s);
}

int MXRandomSeed(int seed) { return reseed(__func__, seed, (Device){DEVICE_CPU, 0}); }

int MXRandomSeedContext(int seed, int dev_type, int dev_id) {
  return reseed(__func__, seed, (Device){dev_type, dev_id});
}

int MXSetNumOMPThreads(int thread_num) {
  Scope s;
  api_enter(&s, __func__);
  if (REQUIRE(&s, thread_num >= 1, "thread_num: expected 1 or more, got %d", thread_num))
    parallel_set_thread_limit(thread_num);
  return api_leave(&s);
}

int MXGetGPUCount(int *out) {
  Scope s;
  api_enter(&s, __func__);
  RET(&s, out, 0);
  return api_leave(&s);
}

int MXStorageEmptyCache(int dev_type, int dev_id) {
  Scope s;
  api_enter(&s, __func__);
  if (check_device(&s, (Device){dev_type, dev_id})) mem_empty_cache();
  return api_leave(&s);
}

/* Nothing is pending, and handles stay valid: clients go on freeing them afterwards. */
int MXNotifyShutdown(void) { return 0; }

int MXAGSetWarningHandler(MXAGWarningHandler handler, void *context) {
  set_warning_handler(handler, context);
  return 0;
}

void MXAGKeepWarning(const char *message, void *context UNUSED) { keep_warning(message); }

const char *MXAGTakeWarning(void) { return take_warning(); }

const uint32_t *MXAGKeptWarningCount(void) { return kept_warning_count(); }

int MXAGGetWork(int64_t *out) {
  Scope s;
  api_enter(&s, __func__);
  RET(&s, out, work_done());
  return api_leave(&s);
}

int MXAGGetStatus(struct MXAGStatus *out) {
  Scope s;
  api_enter(&s, __func__);
  MemoryUse memory = mem_use();
  RET(&s, out,
      ((struct MXAGStatus){.instruction_set = isa_name(active_isa),
                           .best_instruction_set = isa_name(best_isa()),
                           .threads = parallel_thread_limit(),
                           .live_handles = handle_live_count() - prepared_handle_count(),
                           .bytes_in_use = memory.large_bytes,
                           .peak_bytes_in_use = memory.peak_large_bytes,
                           .bytes_cached = memory.cached_bytes,
                           .system_blocks = memory.system_blocks,
                           .system_requests = memory.system_requests}));
  return api_leave(&s);
}
