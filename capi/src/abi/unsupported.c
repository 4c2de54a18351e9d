/* The rest of MXNet's C API. These are exported, because clients link them, and fail without reading an argument. */
#include "abi/api.h"

static int refuse(const char *call, const char *feature) {
  Scope s;
  api_enter(&s, call);
  fail(&s, "not supported: mxautograd has no %s", feature);
  return api_leave(&s);
}

#define UNSUPPORTED(name, feature) \
  __attribute__((visibility("default"))) int name(void) { return refuse(#name, feature); }

UNSUPPORTED(MXGetGPUMemoryInformation, "GPU code")
UNSUPPORTED(MXGetGPUMemoryInformation64, "GPU code")
UNSUPPORTED(MXRtcCreate, "GPU code")
UNSUPPORTED(MXRtcCudaKernelCall, "GPU code")
UNSUPPORTED(MXRtcCudaKernelCreate, "GPU code")
UNSUPPORTED(MXRtcCudaKernelFree, "GPU code")
UNSUPPORTED(MXRtcCudaModuleCreate, "GPU code")
UNSUPPORTED(MXRtcCudaModuleFree, "GPU code")
UNSUPPORTED(MXRtcFree, "GPU code")
UNSUPPORTED(MXRtcPush, "GPU code")

UNSUPPORTED(MXInitPSEnv, "parameter servers")
UNSUPPORTED(MXKVStoreGetNumDeadNode, "parameter servers")
UNSUPPORTED(MXKVStoreRunServer, "parameter servers")
UNSUPPORTED(MXKVStoreSendCommmandToServers, "parameter servers")
UNSUPPORTED(MXKVStoreSetGradientCompression, "parameter servers")

UNSUPPORTED(MXQuantizeSymbol, "precision conversion of graphs")
UNSUPPORTED(MXReducePrecisionSymbol, "precision conversion of graphs")
UNSUPPORTED(MXSetCalibTableToQuantizedSymbol, "precision conversion of graphs")

UNSUPPORTED(MXEnginePushAsync, "asynchronous engine")
UNSUPPORTED(MXEnginePushAsyncND, "asynchronous engine")
UNSUPPORTED(MXEnginePushSync, "asynchronous engine")
UNSUPPORTED(MXEnginePushSyncND, "asynchronous engine")

UNSUPPORTED(MXLoadLib, "plug-ins")
UNSUPPORTED(MXTVMBridge, "plug-ins")

UNSUPPORTED(MXFuncDescribe, "legacy NDArray functions")
UNSUPPORTED(MXFuncGetInfo, "legacy NDArray functions")
UNSUPPORTED(MXFuncInvoke, "legacy NDArray functions")
UNSUPPORTED(MXFuncInvokeEx, "legacy NDArray functions")
UNSUPPORTED(MXGetFunction, "legacy NDArray functions")

UNSUPPORTED(MXSymbolGrad, "gradient Symbols")

UNSUPPORTED(NNAPISetLastError, "NNVM interface")
UNSUPPORTED(NNAddControlDeps, "NNVM interface")
UNSUPPORTED(NNGraphApplyPasses, "NNVM interface")
UNSUPPORTED(NNGraphCreate, "NNVM interface")
UNSUPPORTED(NNGraphFree, "NNVM interface")
UNSUPPORTED(NNGraphGetJSONAttr, "NNVM interface")
UNSUPPORTED(NNGraphGetSymbol, "NNVM interface")
UNSUPPORTED(NNGraphSetJSONAttr, "NNVM interface")
UNSUPPORTED(NNGraphSetNodeEntryListAttr_, "NNVM interface")
