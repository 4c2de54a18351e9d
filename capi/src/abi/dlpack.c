/* Sharing arrays with other libraries. */
#include "formats/dlpack.h"

#include "abi/api.h"

int MXNDArrayToDLPack(NDArrayHandle handle, DLManagedTensorHandle *out_dlpack) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  DLManagedTensor *managed = ARG_POINTER(&s, out_dlpack) ? dlpack_export(x) : NULL;
  RET(&s, out_dlpack, managed);
  return api_leave(&s);
}

static int import(const char *call, DLManagedTensorHandle dlpack, bool is_transient, NDArrayHandle *out_handle) {
  Scope s;
  api_enter(&s, call);
  Loan *loan = NULL;
  if (ARG_POINTER(&s, dlpack) && ARG_POINTER(&s, out_handle))
    ret_array(&s, out_handle, dlpack_import(&s, dlpack, is_transient, &loan));
  if (!s.failed) dlpack_take_over(loan);
  return api_leave(&s);
}

int MXNDArrayFromDLPack(DLManagedTensorHandle dlpack, NDArrayHandle *out_handle) {
  return import(__func__, dlpack, false, out_handle);
}

int MXNDArrayFromDLPackEx(DLManagedTensorHandle dlpack, bool transient_handle, NDArrayHandle *out_handle) {
  return import(__func__, dlpack, transient_handle, out_handle);
}

int MXAGNDArrayFromVersionedDLPack(DLManagedTensorHandle versioned, NDArrayHandle *out_handle) {
  Scope s;
  api_enter(&s, __func__);
  Loan *loan = NULL;
  if (ARG_POINTER(&s, versioned) && ARG_POINTER(&s, out_handle))
    ret_array(&s, out_handle, dlpack_import_versioned(&s, versioned, &loan));
  if (!s.failed) dlpack_take_over(loan);
  return api_leave(&s);
}

int MXNDArrayCallDLPackDeleter(DLManagedTensorHandle dlpack) {
  dlpack_delete(dlpack);
  return 0;
}
