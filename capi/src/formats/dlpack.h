/* DLPack: arrays that two libraries share without a copy. Its unversioned structure is the one that MXNet uses. */
#pragma once

#include "tensor/tensor.h"

typedef struct DLManagedTensor DLManagedTensor;

/* The result keeps the elements of `x` alive until its deleter is called. NULL on failure. */
DLManagedTensor *dlpack_export(Val x);

/* An array over the elements of `managed`, which is still the caller's. With `is_transient`, the structure itself lasts
 * only for this call, and its deleter will be given a copy. */
typedef struct Loan Loan;
Val dlpack_import(Scope *s, DLManagedTensor *managed, bool is_transient, Loan **loan);
/* The same for DLPack 1's structure. The elements of a tensor that is marked read-only are copied. */
typedef struct DLManagedTensorVersioned DLManagedTensorVersioned;
Val dlpack_import_versioned(Scope *s, DLManagedTensorVersioned *managed, Loan **loan);
/* From now on, the deleter is called when the array's storage dies. */
void dlpack_take_over(Loan *loan);

/* Accepts NULL. */
void dlpack_delete(DLManagedTensor *managed);
