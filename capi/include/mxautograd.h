/* mxautograd: arrays and automatic differentiation behind MXNet's C ABI.
 *
 * Functions named MX* and NN* have the prototypes, codes and ownership rules of MXNet 1.9.1. Those named MXAG* are
 * additions.
 *
 * Errors.     Unless it says otherwise, a function returns 0, or -1 with a message in MXGetLastError(). A refused
 *             call changes nothing, and the library stays usable.
 * Handles.    Every handle that a call returns is new, and the caller frees it. A NULL, freed or wrong kind of handle
 *             is an error, never a crash. Storage and graphs live as long as anything needs them, so handles may be
 *             freed in any order, at any time, from any thread.
 * Buffers.    Returned lists, strings and shapes belong to the calling thread, and last until its next call of
 *             the same function. Freeing a handle never touches them.
 * Threads.    Calls run on the calling thread and are finished when they return. The recording and training flags
 *             and the last error are per thread. Writing an array that another thread is using is the caller's race.
 * Contexts.   dev_type is 1 (cpu), 3 (cpu_pinned) or 5 (cpu_shared), and is only a label. 2 (gpu) is an error. */
#ifndef MXAUTOGRAD_H
#define MXAUTOGRAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

typedef void *NDArrayHandle;
typedef void *SymbolHandle;
typedef void *CachedOpHandle;
typedef void *ExecutorHandle;
typedef void *KVStoreHandle;
typedef void *PredictorHandle;
typedef void *NDListHandle;
/** The address of a DLManagedTensor, as dlpack.h declares it. */
typedef void *DLManagedTensorHandle;
/** Operator handles are constants: they are never freed. */
typedef void *OpHandle;
typedef void *AtomicSymbolCreator;
typedef void *MXAGPreparedHandle;
typedef void *MXAGOptimizerHandle;
typedef void *MXAGJitHandle;
typedef void *MXAGModuleHandle;
typedef void *ProfileHandle;

/** Element types. */
enum { MXAG_FLOAT32, MXAG_FLOAT64, MXAG_FLOAT16, MXAG_UINT8, MXAG_INT32, MXAG_INT8, MXAG_INT64, MXAG_BOOL };
/** Storage types. */
enum { MXAG_STORAGE_UNDEFINED = -1, MXAG_STORAGE_DENSE, MXAG_STORAGE_ROW_SPARSE, MXAG_STORAGE_CSR };
/** What backward does with a variable's gradient buffer. 2 also means write. */
enum { MXAG_GRAD_NULL = 0, MXAG_GRAD_WRITE = 1, MXAG_GRAD_ADD = 3 };
/** The device type of an ordinary array. */
enum { MXAG_CPU = 1 };

/* ---- The library ---- */

/** The calling thread's last error, in UTF-8, as "Kind: function: text". Later successes do not clear it. */
const char *MXGetLastError(void);

/** The version of MXNet whose ABI this is: 10901. */
int MXGetVersion(int *out);

struct LibFeature {
  const char *name;
  bool enabled;
};

/** Build features under MXNet's names, and MXAUTOGRAD. See also MXAutogradSetIsTraining. */
int MXLibInfoFeatures(const struct LibFeature **libFeature, size_t *size);

/** Restarts the process's random numbers. They do not depend on the number of threads. The first seed is 0, so an
 * unseeded process repeats itself. Each forked child draws numbers of its own, which follow from its parent's seed. */
int MXRandomSeed(int seed);

/** The same: all CPU contexts share one stream. */
int MXRandomSeedContext(int seed, int dev_type, int dev_id);

/** Sets how many threads an operator may use. The default is OMP_NUM_THREADS, or else the processors available,
 * up to MXNET_OMP_MAX_THREADS. A forked child starts with 1. */
int MXSetNumOMPThreads(int thread_num);

/** Chooses how shapes are spelled. With 0, a rank or a size of 0 means unknown. With NumPy shapes, for this thread (1)
 * or for all (2), those are real and -1 means unknown. 0 undoes both. `*prev` is 0 or 1. */
int MXSetIsNumpyShape(int is_np_shape, int *prev);

/** Gives 0, 1 or 2, as MXSetIsNumpyShape takes them. */
int MXIsNumpyShape(int *curr);

/** Always gives 0. */
int MXGetGPUCount(int *out);

/** Returns cached memory to the system, and restarts the peak that MXAGGetStatus reports. */
int MXStorageEmptyCache(int dev_type, int dev_id);

/** Does nothing: the library needs no shutdown, and works afterwards. */
int MXNotifyShutdown(void);

/** Runs on the thread that made the call. It may call the library. */
typedef void (*MXAGWarningHandler)(const char *message, void *context);

/** Sends the process's warnings to `handler`. NULL restores the default, which prints to stderr. */
int MXAGSetWarningHandler(MXAGWarningHandler handler, void *context);

/** A handler for hosts whose callbacks are tied to one thread. It keeps each thread's latest warning. */
void MXAGKeepWarning(const char *message, void *context);

/** Gives the warning that was kept for the calling thread, once, or else NULL. It cannot fail. */
const char *MXAGTakeWarning(void);

/** The address of the number of warnings that MXAGKeepWarning has kept, on any thread. A host for which calls are
 * costly can watch it, and call MXAGTakeWarning only when it has changed. */
const uint32_t *MXAGKeptWarningCount(void);

struct MXAGStatus {
  const char *instruction_set;      /**< in use: baseline, avx2, avx512 or neon. MXAUTOGRAD_ISA can lower it. */
  const char *best_instruction_set; /**< that this processor has */
  int64_t threads;
  int64_t live_handles; /**< without prepared operators, which bindings keep in bounded caches */
  int64_t bytes_in_use; /**< in blocks above 1 KB, as are the next two */
  int64_t peak_bytes_in_use;
  int64_t bytes_cached;
  int64_t system_blocks;   /**< blocks of any size taken from the system and not yet given back */
  int64_t system_requests; /**< how often the system was asked for memory */
};

/** What the library is using at this moment. */
int MXAGGetStatus(struct MXAGStatus *out);

/** A count that rises with the calling thread's work: graph nodes walked, arrays searched for overlaps, and new array
 * memory in units of 64 bytes. It shows how a program's cost grows, without a clock. Its scale may change. */
int MXAGGetWork(int64_t *out);

/* ---- Arrays ---- */

/** A float32 array with unspecified values. `delay_alloc` is ignored. */
int MXNDArrayCreate(const uint32_t *shape, uint32_t ndim, int dev_type, int dev_id, int delay_alloc,
                    NDArrayHandle *out);

/** The same, with a dtype. An array has at most 12 dimensions. */
int MXNDArrayCreateEx(const uint32_t *shape, uint32_t ndim, int dev_type, int dev_id, int delay_alloc, int dtype,
                      NDArrayHandle *out);

/** The same, with 64-bit sizes. */
int MXNDArrayCreateEx64(const int64_t *shape, int ndim, int dev_type, int dev_id, int delay_alloc, int dtype,
                        NDArrayHandle *out);

/** A handle that holds no array until it is given as an operator's output. Its dtype and storage type are -1. */
int MXNDArrayCreateNone(NDArrayHandle *out);

/** Frees the handle. NULL is accepted. */
int MXNDArrayFree(NDArrayHandle handle);

/** A second handle to the same values, with the same place in a graph. */
int MXShallowCopyNDArray(NDArrayHandle src, NDArrayHandle *out);

/** Copies values in. `size` counts elements and must be the array's. */
int MXNDArraySyncCopyFromCPU(NDArrayHandle handle, const void *data, size_t size);

/** Copies values out. `size` counts elements and must be the array's. */
int MXNDArraySyncCopyToCPU(NDArrayHandle handle, void *data, size_t size);

/** Styles of text. Plain is `[0.3333333 Inf]`, with 7 digits (15 for float64) and bools as 0 and 1. Exact is
 * `[0.33333334, Infinity]`, with the digits that identify each number, and bools as False and True. */
enum { MXAG_TEXT_PLAIN, MXAG_TEXT_EXACT };

/** A dense array's elements in nested brackets and aligned columns. With more than 1000 elements, only the first and
 * last three positions of each axis are shown. */
int MXAGNDArrayToText(NDArrayHandle handle, int style, const char **out);

/** The address of the elements, in row-major order. It never changes. Call MXNDArrayWaitToWrite before each write. */
int MXNDArrayGetData(NDArrayHandle handle, void **out_pdata);

/** Checks the handle. Values are always ready. */
int MXNDArrayWaitToRead(NDArrayHandle handle);

/** Announces a write through the data pointer, so that graphs which need the present values can keep them. */
int MXNDArrayWaitToWrite(NDArrayHandle handle);

/** Does nothing: no work is ever pending. */
int MXNDArrayWaitAll(void);

/** The shape. Fails if a size does not fit. */
int MXNDArrayGetShape(NDArrayHandle handle, uint32_t *out_dim, const uint32_t **out_pdata);

/** The same, with signed sizes. */
int MXNDArrayGetShapeEx(NDArrayHandle handle, int *out_dim, const int **out_pdata);

/** The same, with 64-bit sizes. */
int MXNDArrayGetShapeEx64(NDArrayHandle handle, int *out_dim, const int64_t **out_pdata);

/** The element type. */
int MXNDArrayGetDType(NDArrayHandle handle, int *out_dtype);

/** The storage type. */
int MXNDArrayGetStorageType(NDArrayHandle handle, int *out_storage_type);

/** The context that the array is labelled with. */
int MXNDArrayGetContext(NDArrayHandle handle, int *out_dev_type, int *out_dev_id);

/** Gives this process's id, and a file descriptor for the array's elements that lasts as long as they do. Arrays
 * created with dev_type 5 have one. Any other moves to shared memory, and so changes its address; it may have no views.
 */
int MXNDArrayGetSharedMemHandle(NDArrayHandle handle, int *shared_pid, int *shared_id);

/** An array over the memory of such a descriptor, which the call closes if it succeeds. `shared_pid` is ignored. */
int MXNDArrayCreateFromSharedMem(int shared_pid, int shared_id, const uint32_t *shape, uint32_t ndim, int dtype,
                                 NDArrayHandle *out);

/** The same. */
int MXNDArrayCreateFromSharedMemEx(int shared_pid, int shared_id, const int *shape, int ndim, int dtype,
                                   NDArrayHandle *out);

/* ---- Views: they share the array's storage, and are recorded if they are made while recording ---- */

/** Another shape. One size may be -1, for what is left, and 0 keeps a size. */
int MXNDArrayReshape(NDArrayHandle handle, int ndim, int *dims, NDArrayHandle *out);

/** The same, with all the codes of the Reshape operator. Outside recording, the view may have fewer elements. */
int MXNDArrayReshape64(NDArrayHandle handle, int ndim, int64_t *dims, bool reverse, NDArrayHandle *out);

/** Rows [slice_begin, slice_end) of the first axis. */
int MXNDArraySlice(NDArrayHandle handle, uint32_t slice_begin, uint32_t slice_end, NDArrayHandle *out);

/** The same, with 64-bit indices. */
int MXNDArraySlice64(NDArrayHandle handle, int64_t slice_begin, int64_t slice_end, NDArrayHandle *out);

/** One row, without the first axis. A row of a vector has shape (1,). */
int MXNDArrayAt(NDArrayHandle handle, uint32_t idx, NDArrayHandle *out);

/** The same, with a 64-bit index. */
int MXNDArrayAt64(NDArrayHandle handle, int64_t idx, NDArrayHandle *out);

/** The same values with no history. This one is never recorded. */
int MXNDArrayDetach(NDArrayHandle handle, NDArrayHandle *out);

/* ---- Indexing: x[key] as in NumPy, where a key is a list of items ---- */

/** The kinds of item. An integer takes one position of an axis and drops the axis; a slice takes some positions; a new
 * axis has size 1; an ellipsis stands for the axes that the other items leave. An array of bools is a mask over as many
 * axes as it has. Any other array holds positions in one axis. Negative positions count from the end. */
enum { MXAG_INDEX_INTEGER, MXAG_INDEX_SLICE, MXAG_INDEX_NEW_AXIS, MXAG_INDEX_ELLIPSIS, MXAG_INDEX_ARRAY };

/** An item reads only the fields of its kind. */
struct MXAGIndexItem {
  int64_t kind;
  int64_t start, stop, step; /**< of a slice, as in Python, with INT64_MIN for one left out. An integer is `start`. */
  NDArrayHandle array;
};

/** The `flags` of the calls below choose the rules. A key selects the same elements under both.
 *
 *                           0: MXNet's classic rules           MXAG_INDEX_NUMPY
 *   One element             has shape (1,)                     has shape ()
 *   Views                   a row, or a run of rows            what a key without arrays selects, if it is contiguous
 *                                                              and is not one element that only integers select
 *   Floats as positions     are truncated; a comparison's      are an IndexError
 *                           result gets a warning
 *   A `number` outside an   gets a warning                     is an OverflowError; NaN is a ValueError
 *   integer dtype's range
 *
 * Any selection that is not a view is a copy, so writing to it leaves the array alone. */
enum { MXAG_INDEX_NUMPY = 1 };

/** x[key], which may be empty. The arrays of a key broadcast together, with a mask as the vector of the positions that
 * it selects. Their shape takes the place of the axes that they index, or comes first if a slice, a new axis or an
 * ellipsis stands between two arrays or integers. A position outside its axis, or a key that does not fit the shape, is
 * an IndexError. The result is recorded like an operator's. A capture refuses a mask, unless the captured code made it
 * from values of its own, because the result's shape would depend on the data. */
int MXAGNDArrayGetItem(NDArrayHandle handle, int num_items, const struct MXAGIndexItem *items, int flags,
                       NDArrayHandle *out);

/** x[key] = value, or with a NULL value x[key] = number. The value is converted to the array's dtype and broadcast to
 * the selection, or else is a ValueError. Of several values for one element, the last wins. While recording, the array
 * must be outside the graph, and then gets the history of the value. A capture takes a mask if that is the key's only
 * array and every position that it selects gets the same value. */
int MXAGNDArraySetItem(NDArrayHandle handle, int num_items, const struct MXAGIndexItem *items, int flags,
                       NDArrayHandle value, double number);

/** A new array with the values that x would have after MXAGNDArraySetItem; x is not changed. It works on any array
 * while recording or capturing, and has gradients of every order: x gets that of the elements that were kept, and the
 * value that of the elements where it won. To offer `x[key] = value` there, point the name x at the result. */
int MXAGNDArrayWithItem(NDArrayHandle handle, int num_items, const struct MXAGIndexItem *items, int flags,
                        NDArrayHandle value, double number, NDArrayHandle *out);

/* ---- Sparse arrays: values, and int64 index arrays. row_sparse has its rows (0); csr has indptr (0) and columns (1).
 * Indices must rise, and are checked when the array is first used. Such an array has no views and no data pointer. ----
 */

/** A sparse array of zeros. `aux_type` gives MXAG_INT64 for each index array; their shapes are ignored, because
 * MXNDArraySyncCopyFromNDArray sets them. */
int MXNDArrayCreateSparseEx(int storage_type, const uint32_t *shape, uint32_t ndim, int dev_type, int dev_id,
                            int delay_alloc, int dtype, uint32_t num_aux, int *aux_type, uint32_t *aux_ndims,
                            const uint32_t *aux_shape, NDArrayHandle *out);

/** The same, with 64-bit sizes. */
int MXNDArrayCreateSparseEx64(int storage_type, const int64_t *shape, int ndim, int dev_type, int dev_id,
                              int delay_alloc, int dtype, uint32_t num_aux, int *aux_type, int *aux_ndims,
                              const int64_t *aux_shape, NDArrayHandle *out);

/** Copies a dense array to or from index array `i` of a sparse one, or its values if `i` is -1. With -1, both may be
 * dense. A dense destination must have as many elements as the source. */
int MXNDArraySyncCopyFromNDArray(NDArrayHandle handle_dst, NDArrayHandle handle_src, int i);

/** Fails unless the shapes of the parts fit together and, with `full_check`, every index is valid. */
int MXNDArraySyncCheckFormat(NDArrayHandle handle, bool full_check);

/** A copy of the stored values. */
int MXNDArrayGetDataNDArray(NDArrayHandle handle, NDArrayHandle *out);

/** A copy of index array `i`. */
int MXNDArrayGetAuxNDArray(NDArrayHandle handle, uint32_t i, NDArrayHandle *out);

/** The dtype of index array `i`. */
int MXNDArrayGetAuxType(NDArrayHandle handle, uint32_t i, int *out_type);

/* ---- DLPack: arrays shared with other libraries. A graph that needs such an array's values copies them ---- */

/** Lends the array's elements, which stay alive until the tensor's deleter is called, from any thread. */
int MXNDArrayToDLPack(NDArrayHandle handle, DLManagedTensorHandle *out_dlpack);

/** An array over the tensor's elements, which must be contiguous, aligned and in CPU memory. On success the library
 * calls the deleter when it no longer needs them; on failure the tensor is still the caller's. */
int MXNDArrayFromDLPack(DLManagedTensorHandle dlpack, NDArrayHandle *out_handle);

/** The same. With `transient_handle`, the structure need only last for the call, and the deleter is given a copy. */
int MXNDArrayFromDLPackEx(DLManagedTensorHandle dlpack, bool transient_handle, NDArrayHandle *out_handle);

/** MXNDArrayFromDLPack for a `DLManagedTensorVersioned` of DLPack 1. One that is marked read-only is copied. */
int MXAGNDArrayFromVersionedDLPack(DLManagedTensorHandle versioned, NDArrayHandle *out_handle);

/** Calls the deleter of a tensor that nobody took. NULL is accepted. */
int MXNDArrayCallDLPackDeleter(DLManagedTensorHandle dlpack);

/* ---- Operators ---- */

/** Every operator's name and aliases, sorted. */
int MXAGListOpNames(uint32_t *out_size, const char ***out_array);

/** Those, and then the names of MXNet's operators that this library lacks, which its frontends need to see. They have
 * handles and descriptions, but using one is an error. */
int MXListAllOpNames(uint32_t *out_size, const char ***out_array);

/** The same. */
int NNListAllOpNames(uint32_t *out_size, const char ***out_array);

/** The handle of the operator with this name or alias. It also serves as an AtomicSymbolCreator. */
int NNGetOpHandle(const char *op_name, OpHandle *op_out);

/** Every operator's handle, once. The list is a constant. */
int MXSymbolListAtomicSymbolCreators(uint32_t *out_size, AtomicSymbolCreator **out_array);

/** The same. */
int NNListUniqueOps(uint32_t *out_size, OpHandle **out_array);

/** An operator's canonical name. */
int MXSymbolGetAtomicSymbolName(AtomicSymbolCreator creator, const char **name);

/** An operator's signature: its inputs, whose type starts with "NDArray", and then its parameters, whose type ends with
 * ", required" or ", optional, default=VALUE". An input or return type that ends with "[]" is a list.
 * `key_var_num_args` is the parameter that counts such inputs, or "". An input has a description only if parameters
 * may leave it out. Types use MXNet's words, so two facts are in a parameter's description: it ends with "has no
 * effect." if it is ignored, and with "An entry may be None." if a tuple's may. `return_type` may be NULL. All the
 * lists and texts are constants. */
int MXSymbolGetAtomicSymbolInfo(AtomicSymbolCreator creator, const char **name, const char **description,
                                uint32_t *num_args, const char ***arg_names, const char ***arg_type_infos,
                                const char ***arg_descriptions, const char **key_var_num_args,
                                const char **return_type);

/** The same, without `key_var_num_args`. */
int NNGetOpInfo(OpHandle creator, const char **name, const char **description, uint32_t *num_args,
                const char ***arg_names, const char ***arg_type_infos, const char ***arg_descriptions,
                const char **return_type);

/** Runs an operator, and records it if recording is on and an input is in a graph. Parameters are text, as Python's
 * str() writes them: "0.5", "True", "(1, 2)", "None".
 *
 * If `*outputs` is NULL, the call makes the outputs and sets `*outputs` and `*num_outputs`; reset it before the next
 * call. Otherwise it writes to those `*num_outputs` arrays, which must have the results' shapes and dtypes and may be
 * inputs. While recording, they may not be in a graph, nor be inputs of a call that is recorded. */
int MXImperativeInvoke(AtomicSymbolCreator creator, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                       NDArrayHandle **outputs, int num_params, const char **param_keys, const char **param_vals);

/** The same, and gives the outputs' storage types. */
int MXImperativeInvokeEx(AtomicSymbolCreator creator, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                         NDArrayHandle **outputs, int num_params, const char **param_keys, const char **param_vals,
                         const int **out_stypes);

/* ---- Narrow calls: operators without lists or text. Those that return a handle return NULL on an error ---- */

/** An operator with one input, one output and default parameters. */
NDArrayHandle MXAGUnary(OpHandle op, NDArrayHandle x);

/** An operator with two inputs, one output and default parameters. */
NDArrayHandle MXAGBinary(OpHandle op, NDArrayHandle lhs, NDArrayHandle rhs);

/** One of the `_*_scalar` operators, other than MXNet's `_npi_*` ones. For `_numpy_*_scalar`, the number is a float. */
NDArrayHandle MXAGScalar(OpHandle op, NDArrayHandle x, double scalar);

/** The same with an integer, which an int64 array meets exactly, and which leaves an integer array one. */
NDArrayHandle MXAGIntegerScalar(OpHandle op, NDArrayHandle x, int64_t scalar);

/** Parses an operator's parameters once, for any number of calls from any thread, and says how many outputs it has. */
int MXAGPrepareOp(OpHandle op, int num_params, const char **keys, const char **vals, int *num_outputs,
                  MXAGPreparedHandle *out);

/** Frees a prepared operator. NULL is accepted. */
int MXAGFreePreparedOp(MXAGPreparedHandle handle);

/** A prepared operator with one output and up to three inputs; pass NULL for the rest. With `out`, it writes there and
 * returns that same handle. */
NDArrayHandle MXAGCall(MXAGPreparedHandle prepared, NDArrayHandle first, NDArrayHandle second, NDArrayHandle third,
                       NDArrayHandle out);

/** Any prepared operator, with the conventions of MXImperativeInvoke. */
int MXAGCallMany(MXAGPreparedHandle prepared, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                 NDArrayHandle **outputs);

/* ---- Automatic differentiation ---- */

/** Turns recording on or off for the calling thread, and gives the previous state. It is off in a new thread. */
int MXAutogradSetIsRecording(int is_recording, int *prev);

/** The same for training mode, which steers Dropout and BatchNorm. As in MXNet before 0.11, it also switches recording,
 * until the process first calls MXAutogradSetIsRecording or MXLibInfoFeatures. */
int MXAutogradSetIsTraining(int is_training, int *prev);

/** Whether the calling thread is recording. */
int MXAutogradIsRecording(bool *curr);

/** Whether the calling thread is in training mode. */
int MXAutogradIsTraining(bool *curr);

/** Flags for MXAGAutogradSetMode (the first two) and MXAGAutogradBackward (all but the first). */
enum {
  MXAG_RECORDING = 1,
  MXAG_TRAINING = 2,
  MXAG_RETAIN_GRAPH = 4,
  MXAG_CREATE_GRAPH = 8,
  MXAG_ZEROS_IF_UNREACHED = 16
};

/** Sets those of the calling thread's two flags that are in `mask` to their state in `flags`, and returns both previous
 * ones. It cannot fail, and it neither uses nor ends the rule of MXAutogradSetIsTraining. */
int MXAGAutogradSetMode(int mask, int flags);

/** Makes each array a variable, with no history. Backward treats its gradient buffer, which has the same shape and
 * dtype, as the request (MXAG_GRAD_*) says. */
int MXAutogradMarkVariables(uint32_t num_var, NDArrayHandle *var_handles, uint32_t *reqs_array,
                            NDArrayHandle *grad_handles);

/** Whether a gradient could flow back from the array: it is marked, or recorded in a graph that is not yet freed. */
int MXAGIsInGraph(NDArrayHandle handle, bool *out);

/** A variable's gradient buffer, with its history after create_graph. Gives NULL for an array that is not marked. */
int MXNDArrayGetGrad(NDArrayHandle handle, NDArrayHandle *out);

/** Whether backward has written the variable's gradient since this flag was last cleared. */
int MXNDArrayGetGradState(NDArrayHandle handle, int *out);

/** Sets that flag. The array must be marked. */
int MXNDArraySetGradState(NDArrayHandle handle, int state);

/** Differentiates the heads, using the values that the forward pass saw. `ograd_handles`, or any entry, may be NULL for
 * ones.
 *
 * With no variables, every marked variable that the heads reach gets its gradient in its buffer. Otherwise no buffer is
 * touched, and the gradients of `var_handles`, which may be any recorded arrays that the heads reach, come back as new
 * handles. Unless `retain_graph` is set, the graph is freed on the way. `create_graph` records the pass itself, for
 * higher derivatives, and keeps the graph. `is_train` reaches custom functions; operators use the mode of their forward
 * pass. If memory runs out or a callback fails, the graph may be partly freed and the buffers partly written. */
int MXAutogradBackwardEx(uint32_t num_output, NDArrayHandle *output_handles, NDArrayHandle *ograd_handles,
                         uint32_t num_variables, NDArrayHandle *var_handles, int retain_graph, int create_graph,
                         int is_train, NDArrayHandle **grad_handles, int **grad_stypes);

/** MXAutogradBackwardEx with no variables, in training mode. */
int MXAutogradBackward(uint32_t num_output, NDArrayHandle *output_handles, NDArrayHandle *ograd_handles,
                       int retain_graph);

/** MXAutogradBackward with ones as the head gradients, freeing the graph. */
int MXAutogradComputeGradient(uint32_t num_output, NDArrayHandle *output_handles);

/** MXAutogradBackwardEx with flags. With MXAG_ZEROS_IF_UNREACHED, a variable that the heads do not reach gets zeros. */
int MXAGAutogradBackward(int num_heads, NDArrayHandle *heads, NDArrayHandle *head_grads, int num_variables,
                         NDArrayHandle *variables, int flags, NDArrayHandle **grad_handles);

/* ---- Symbols: named graphs of operators ---- */

/** A Symbol that stands for an input. Names and attributes are UTF-8. */
int MXSymbolCreateVariable(const char *name, SymbolHandle *out);

/** An operator with its parameters, which MXSymbolCompose then gives inputs. Keys like `__key__` are user attributes.
 */
int MXSymbolCreateAtomicSymbol(AtomicSymbolCreator creator, uint32_t num_param, const char **keys, const char **vals,
                               SymbolHandle *out);

/** Changes what the handle `sym` stands for; other handles are unaffected. An atomic Symbol gets `args` as its inputs,
 * by name or, if `keys` is NULL, by position, and each missing one becomes a variable called `<name>_<input>`. In any
 * other Symbol, `args` replace the variables that `keys` name. `name` may be NULL. */
int MXSymbolCompose(SymbolHandle sym, const char *name, uint32_t num_args, const char **keys, SymbolHandle *args);

/** The same as MXSymbolCompose. */
int NNSymbolCompose(SymbolHandle sym, const char *name, uint32_t num_args, const char **keys, SymbolHandle *args);

/** A Symbol with all the outputs of `symbols`, in order. */
int MXSymbolCreateGroup(uint32_t num_symbols, SymbolHandle *symbols, SymbolHandle *out);

/** The graph that recorded an array, which may be a gradient. Marked variables and constants become variables, and a
 * CachedOp shows its operators. A custom function in the graph is an error. */
int MXAutogradGetSymbol(NDArrayHandle handle, SymbolHandle *out);

/** Frees the handle. NULL is accepted. */
int MXSymbolFree(SymbolHandle symbol);

/** The same as MXSymbolFree. */
int NNSymbolFree(SymbolHandle symbol);

/** A copy that shares no node with the original. */
int MXSymbolCopy(SymbolHandle symbol, SymbolHandle *out);

/** A second handle to the same nodes. */
int MXShallowCopySymbol(SymbolHandle src, SymbolHandle *out);

/** A copy without amp_cast and amp_multicast nodes. */
int MXSymbolRemoveAmpCast(SymbolHandle sym_handle, SymbolHandle *ret_sym_handle);

/** An atomic Symbol with the operator and attributes of the node that gives all of this one's outputs. */
int MXGenAtomicSymbolFromSymbol(SymbolHandle sym_handle, SymbolHandle *ret_sym_handle);

/** How many outputs the Symbol has. */
int MXSymbolGetNumOutputs(SymbolHandle symbol, uint32_t *output_count);

/** One output, as a Symbol. */
int MXSymbolGetOutput(SymbolHandle symbol, uint32_t index, SymbolHandle *out);

/** A group of every variable and every operator's visible outputs. */
int MXSymbolGetInternals(SymbolHandle symbol, SymbolHandle *out);

/** A group of the inputs of the nodes that give the outputs. For a variable it is empty. */
int MXSymbolGetChildren(SymbolHandle symbol, SymbolHandle *out);

/** A new handle for each variable. */
int MXSymbolGetInputSymbols(SymbolHandle sym, SymbolHandle **inputs, int *input_size);

/** Cuts the body of a loop or a branch loose from the graph around it. `sym` keeps the nodes that share its first
 * output's `__subgraph_name__` attribute. Each value that they take from other nodes comes back as a new Symbol, and a
 * variable with that value's name takes its place. */
int MXSymbolCutSubgraph(SymbolHandle sym, SymbolHandle **inputs, int *input_size);

/** The names of variables, depth first: with option 0 all, with 1 the arguments, with 2 the auxiliary states. */
int NNSymbolListInputNames(SymbolHandle symbol, int option, uint32_t *out_size, const char ***out_str_array);

/** The names of the variables that no operator overwrites. */
int MXSymbolListArguments(SymbolHandle symbol, uint32_t *out_size, const char ***out_str_array);

/** The names of the variables that an operator overwrites, such as BatchNorm's statistics. */
int MXSymbolListAuxiliaryStates(SymbolHandle symbol, uint32_t *out_size, const char ***out_str_array);

/** The names of the outputs, such as "fc1_output". */
int MXSymbolListOutputs(SymbolHandle symbol, uint32_t *out_size, const char ***out_str_array);

/** The name of the node that gives all outputs. For a group of several nodes, `*success` is 0. */
int MXSymbolGetName(SymbolHandle symbol, const char **out, int *success);

/** An attribute or a parameter of that node; "name" and "op_name" work too. `*success` is 0 if there is none. */
int MXSymbolGetAttr(SymbolHandle symbol, const char *key, const char **out, int *success);

/** Sets an attribute of that node, for every Symbol that shares it. Existing CachedOps and Executors are unaffected. */
int MXSymbolSetAttr(SymbolHandle symbol, const char *key, const char *value);

/** That node's attributes, as `*out_size` pairs of a key and a value. */
int MXSymbolListAttrShallow(SymbolHandle symbol, uint32_t *out_size, const char ***out);

/** The same for all nodes, with keys like "fc1$num_hidden". */
int MXSymbolListAttr(SymbolHandle symbol, uint32_t *out_size, const char ***out);

/** A listing of the graph for people to read. */
int MXSymbolPrint(SymbolHandle symbol, const char **out_str);

/** Sets several attributes as MXSymbolSetAttr does: all of them or, on an error, none. */
int NNSymbolSetAttrs(SymbolHandle symbol, uint32_t num_param, const char **keys, const char **vals);

/** With option 0 the same as MXSymbolListAttr, and with 1 as MXSymbolListAttrShallow. */
int NNSymbolListAttrs(SymbolHandle symbol, int recursive_option, uint32_t *out_size, const char ***out);

/** A new handle for each variable that NNSymbolListInputNames would name. */
int NNSymbolListInputVariables(SymbolHandle symbol, int option, uint32_t *out_size, SymbolHandle **out_sym_array);

/** The same as MXSymbolCreateVariable. */
int NNSymbolCreateVariable(const char *name, SymbolHandle *out);

/** The same as MXSymbolCreateAtomicSymbol. */
int NNSymbolCreateAtomicSymbol(OpHandle creator, uint32_t num_param, const char **keys, const char **vals,
                               SymbolHandle *out);

/** The same as MXSymbolCreateGroup. */
int NNSymbolCreateGroup(uint32_t num_symbols, SymbolHandle *symbols, SymbolHandle *out);

/** The same as MXSymbolCopy. */
int NNSymbolCopy(SymbolHandle symbol, SymbolHandle *out);

/** The same as MXSymbolGetNumOutputs. */
int NNSymbolGetNumOutputs(SymbolHandle symbol, uint32_t *output_count);

/** The same as MXSymbolGetOutput. */
int NNSymbolGetOutput(SymbolHandle symbol, uint32_t index, SymbolHandle *out);

/** The same as MXSymbolGetInternals. */
int NNSymbolGetInternals(SymbolHandle symbol, SymbolHandle *out);

/** The same as MXSymbolGetChildren. */
int NNSymbolGetChildren(SymbolHandle symbol, SymbolHandle *out);

/** The same as MXSymbolListOutputs. */
int NNSymbolListOutputNames(SymbolHandle symbol, uint32_t *out_size, const char ***out_str_array);

/** The same as MXSymbolGetAttr. */
int NNSymbolGetAttr(SymbolHandle symbol, const char *key, const char **out, int *success);

/** The same as MXSymbolPrint. */
int NNSymbolPrint(SymbolHandle symbol, const char **out_str);

/** Infers the shapes of the arguments, outputs and auxiliary states, forwards and backwards.
 *
 * Shape i, for the variable keys[i] or, if `keys` is NULL, for argument i, is arg_shape_data[arg_ind_ptr[i]] up to
 * arg_shape_data[arg_ind_ptr[i + 1]]. A variable without one uses its `__shape__` attribute. An unknown rank or size is
 * 0, or -1 under NumPy shapes. If some stay unknown, `*complete` is 0; a conflict is an error. */
int MXSymbolInferShapeEx(SymbolHandle sym, uint32_t num_args, const char **keys, const uint32_t *arg_ind_ptr,
                         const int *arg_shape_data, uint32_t *in_shape_size, const int **in_shape_ndim,
                         const int ***in_shape_data, uint32_t *out_shape_size, const int **out_shape_ndim,
                         const int ***out_shape_data, uint32_t *aux_shape_size, const int **aux_shape_ndim,
                         const int ***aux_shape_data, int *complete);

/** The same, but `*complete` is always 1. */
int MXSymbolInferShapePartialEx(SymbolHandle sym, uint32_t num_args, const char **keys, const uint32_t *arg_ind_ptr,
                                const int *arg_shape_data, uint32_t *in_shape_size, const int **in_shape_ndim,
                                const int ***in_shape_data, uint32_t *out_shape_size, const int **out_shape_ndim,
                                const int ***out_shape_data, uint32_t *aux_shape_size, const int **aux_shape_ndim,
                                const int ***aux_shape_data, int *complete);

/** MXSymbolInferShapeEx with 64-bit sizes. */
int MXSymbolInferShapeEx64(SymbolHandle sym, uint32_t num_args, const char **keys, const int64_t *arg_ind_ptr,
                           const int64_t *arg_shape_data, size_t *in_shape_size, const int **in_shape_ndim,
                           const int64_t ***in_shape_data, size_t *out_shape_size, const int **out_shape_ndim,
                           const int64_t ***out_shape_data, size_t *aux_shape_size, const int **aux_shape_ndim,
                           const int64_t ***aux_shape_data, int *complete);

/** MXSymbolInferShapePartialEx with 64-bit sizes. */
int MXSymbolInferShapePartialEx64(SymbolHandle sym, uint32_t num_args, const char **keys, const int64_t *arg_ind_ptr,
                                  const int64_t *arg_shape_data, size_t *in_shape_size, const int **in_shape_ndim,
                                  const int64_t ***in_shape_data, size_t *out_shape_size, const int **out_shape_ndim,
                                  const int64_t ***out_shape_data, size_t *aux_shape_size, const int **aux_shape_ndim,
                                  const int64_t ***aux_shape_data, int *complete);

/** MXSymbolInferShapeEx with unsigned sizes; what is unknown comes back as 0. */
int MXSymbolInferShape(SymbolHandle sym, uint32_t num_args, const char **keys, const uint32_t *arg_ind_ptr,
                       const uint32_t *arg_shape_data, uint32_t *in_shape_size, const uint32_t **in_shape_ndim,
                       const uint32_t ***in_shape_data, uint32_t *out_shape_size, const uint32_t **out_shape_ndim,
                       const uint32_t ***out_shape_data, uint32_t *aux_shape_size, const uint32_t **aux_shape_ndim,
                       const uint32_t ***aux_shape_data, int *complete);

/** MXSymbolInferShapePartialEx with unsigned sizes; what is unknown comes back as 0. */
int MXSymbolInferShapePartial(SymbolHandle sym, uint32_t num_args, const char **keys, const uint32_t *arg_ind_ptr,
                              const uint32_t *arg_shape_data, uint32_t *in_shape_size, const uint32_t **in_shape_ndim,
                              const uint32_t ***in_shape_data, uint32_t *out_shape_size,
                              const uint32_t **out_shape_ndim, const uint32_t ***out_shape_data,
                              uint32_t *aux_shape_size, const uint32_t **aux_shape_ndim,
                              const uint32_t ***aux_shape_data, int *complete);

/** Infers dtypes in the same way, from the given ones and `__dtype__` attributes; -1 is unknown. An input that may have
 * any dtype, such as a label, gets that of its operator's data if nothing else decides. */
int MXSymbolInferType(SymbolHandle sym, uint32_t num_args, const char **keys, const int *arg_type_data,
                      uint32_t *in_type_size, const int **in_type_data, uint32_t *out_type_size,
                      const int **out_type_data, uint32_t *aux_type_size, const int **aux_type_data, int *complete);

/** The same, but `*complete` is always 1. */
int MXSymbolInferTypePartial(SymbolHandle sym, uint32_t num_args, const char **keys, const int *arg_type_data,
                             uint32_t *in_type_size, const int **in_type_data, uint32_t *out_type_size,
                             const int **out_type_data, uint32_t *aux_type_size, const int **aux_type_data,
                             int *complete);

/* ---- CachedOp: a Symbol that is called like an operator ---- */

/** A CachedOp runs the Symbol as it is now. It compiles a plan for each set of shapes, dtypes, mode and wanted
 * gradients that it meets, and keeps the 64 latest. Any number of threads may call it at once. */
int MXCreateCachedOp(SymbolHandle handle, CachedOpHandle *out);

/** The same, with MXNet's flags: static_alloc, static_shape, is_dynamic, inline_limit, forward_bulk_size,
 * backward_bulk_size, data_indices, param_indices and subgraph. They are checked, and have no effect. */
int MXCreateCachedOpEx(SymbolHandle handle, int num_flags, const char **keys, const char **vals, CachedOpHandle *out);

/** The same. Every CachedOp is thread-safe. */
int MXCreateCachedOpEX(SymbolHandle handle, int num_flags, const char **keys, const char **vals, CachedOpHandle *out,
                       bool thread_safe);

/** Frees the handle. NULL is accepted. Calls that were recorded can still be differentiated. */
int MXFreeCachedOp(CachedOpHandle handle);

/** Runs the graph on one array for each of its inputs, in the order of NNSymbolListInputNames. The call is recorded
 * like an operator, and is differentiable to any order. Outputs follow the conventions of MXImperativeInvoke. */
int MXInvokeCachedOp(CachedOpHandle handle, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                     NDArrayHandle **outputs);

/** The same, and gives the outputs' storage types. */
int MXInvokeCachedOpEx(CachedOpHandle handle, int num_inputs, NDArrayHandle *inputs, int *num_outputs,
                       NDArrayHandle **outputs, const int **out_stypes);

/** The callback owns the handle. */
typedef void (*CachedOpMonitorCallback)(const char *name, const char *op_name, NDArrayHandle array);

/** Shows the callback each operator's outputs, and with `monitor_all` its inputs first. `handle` is a CachedOp, which
 * then runs operator by operator. A NULL callback ends that. */
int MXCachedOpRegisterOpHook(NDArrayHandle handle, CachedOpMonitorCallback callback, bool monitor_all);

/** The passes that improve a plan. */
enum {
  MXAG_PASS_SIMPLIFY = 1,
  MXAG_PASS_FOLD_CONSTANTS = 2,
  MXAG_PASS_MERGE_REPEATS = 4,
  MXAG_PASS_PRUNE = 8,
  MXAG_PASS_RECOMPUTE = 16,
  MXAG_PASS_ACCUMULATE = 32,
  MXAG_PASS_FUSE = 64,
  MXAG_PASS_EPILOGUES = 128,
  MXAG_PASS_REUSE_MEMORY = 256,
  MXAG_PASS_CHANNELS_LAST = 512,
  MXAG_PASS_PACK_DENSE = 1024,
  MXAG_ALL_PASSES = 2047
};

/** Chooses the passes for the whole process, to find a fault or measure a gain, and gives the previous choice. */
int MXAGSetPasses(int passes, int *previous);

/* ---- Executor: a Symbol bound to its arrays ---- */

/** Binds a Symbol to an array for each argument and auxiliary state. An argument gets a gradient if its request
 * (MXAG_GRAD_*) is not null and its entry of `arg_grad_store` is not NULL. */
int MXExecutorBind(SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t len, NDArrayHandle *in_args,
                   NDArrayHandle *arg_grad_store, uint32_t *grad_req_type, uint32_t aux_states_len,
                   NDArrayHandle *aux_states, ExecutorHandle *out);

/** The same. The map from context groups to contexts is checked, and has no effect. */
int MXExecutorBindX(SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_map_keys, const char **map_keys,
                    const int *map_dev_types, const int *map_dev_ids, uint32_t len, NDArrayHandle *in_args,
                    NDArrayHandle *arg_grad_store, uint32_t *grad_req_type, uint32_t aux_states_len,
                    NDArrayHandle *aux_states, ExecutorHandle *out);

/** The same. `shared_exec` may be NULL. Executors that share keep the saved values of only their latest forward pass; a
 * backward pass of another first repeats its own. */
int MXExecutorBindEX(SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_map_keys, const char **map_keys,
                     const int *map_dev_types, const int *map_dev_ids, uint32_t len, NDArrayHandle *in_args,
                     NDArrayHandle *arg_grad_store, uint32_t *grad_req_type, uint32_t aux_states_len,
                     NDArrayHandle *aux_states, ExecutorHandle shared_exec, ExecutorHandle *out);

/** For the two calls below: a name that the Symbol does not have is an error. Without it, such a name is ignored. */
enum { MXAG_BIND_STRICT = 1 };

/** Binds a Symbol to arrays that come by name. A list whose names are NULL is in the Symbol's order instead, and is
 * complete or empty. Every argument and auxiliary state needs an array. An argument gets no gradient if `grads` or
 * `requests` leaves it out, or its gradient is NULL. Requests are "null", "write" or "add"; with no names and a count
 * of 0, `requests[0]` is for all. A list that does not fit the Symbol is a ValueError. `shared_exec` may be NULL. */
int MXAGExecutorBind(SymbolHandle symbol, int dev_type, int dev_id, int num_args, const char **arg_names,
                     NDArrayHandle *args, int num_grads, const char **grad_names, NDArrayHandle *grads,
                     int num_requests, const char **request_names, const char **requests, int num_aux,
                     const char **aux_names, NDArrayHandle *aux, ExecutorHandle shared_exec, int flags,
                     ExecutorHandle *out);

/** Binds a Symbol to dense arrays of zeros, whose shapes and dtypes follow from those given by name, with float32 where
 * none does. Shape i is `sizes[starts[i]]` up to `sizes[starts[i + 1]]`. The auxiliary states and the arguments in
 * `shared_names` are those of `shared_exec`, unless that is NULL. Any other argument is a view of its entry in
 * `buffers`, if it has one of its dtype that is large enough. `*arrays` gets the arguments, then their gradients (NULL
 * where there is none), then the auxiliary states, each in the Symbol's order. */
int MXAGExecutorSimpleBind(SymbolHandle symbol, int dev_type, int dev_id, int num_shapes, const char **shape_names,
                           const int64_t *starts, const int64_t *sizes, int num_dtypes, const char **dtype_names,
                           const int *dtypes, int num_requests, const char **request_names, const char **requests,
                           int num_shared, const char **shared_names, int num_buffers, const char **buffer_names,
                           NDArrayHandle *buffers, ExecutorHandle shared_exec, int flags, NDArrayHandle **arrays,
                           ExecutorHandle *out);

/** Infers shapes and dtypes from those given by name, makes arrays of zeros and binds them. Names that the Symbol lacks
 * are ignored. An array whose variable is in a context group is labelled with that group's context.
 *
 * Requests are "null", "write" or "add": one for all if the length is 0, one for each argument if there are no names,
 * otherwise by name with null for the rest. With `shared_exec_handle`, the auxiliary states and the arguments in
 * `shared_arg_name_list` are that executor's. Unless `*shared_buffer_len` is -1, the other arguments and their
 * gradients are cut from the named buffers, and the updated list comes back with new handles. An entry of `*arg_grads`
 * is NULL if that argument gets no gradient. */
int MXExecutorSimpleBindEx(
    SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_g2c_keys, const char **g2c_keys,
    const int *g2c_dev_types, const int *g2c_dev_ids, uint32_t provided_grad_req_list_len,
    const char **provided_grad_req_names, const char **provided_grad_req_types, uint32_t num_provided_arg_shapes,
    const char **provided_arg_shape_names, const int *provided_arg_shape_data, const uint32_t *provided_arg_shape_idx,
    uint32_t num_provided_arg_dtypes, const char **provided_arg_dtype_names, const int *provided_arg_dtypes,
    uint32_t num_provided_arg_stypes, const char **provided_arg_stype_names, const int *provided_arg_stypes,
    uint32_t num_shared_arg_names, const char **shared_arg_name_list, int *shared_buffer_len,
    const char **shared_buffer_name_list, NDArrayHandle *shared_buffer_handle_list,
    const char ***updated_shared_buffer_name_list, NDArrayHandle **updated_shared_buffer_handle_list,
    uint32_t *num_in_args, NDArrayHandle **in_args, NDArrayHandle **arg_grads, uint32_t *num_aux_states,
    NDArrayHandle **aux_states, ExecutorHandle shared_exec_handle, ExecutorHandle *out);

/** The same, with unsigned sizes. */
int MXExecutorSimpleBind(
    SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_g2c_keys, const char **g2c_keys,
    const int *g2c_dev_types, const int *g2c_dev_ids, uint32_t provided_grad_req_list_len,
    const char **provided_grad_req_names, const char **provided_grad_req_types, uint32_t num_provided_arg_shapes,
    const char **provided_arg_shape_names, const uint32_t *provided_arg_shape_data,
    const uint32_t *provided_arg_shape_idx, uint32_t num_provided_arg_dtypes, const char **provided_arg_dtype_names,
    const int *provided_arg_dtypes, uint32_t num_provided_arg_stypes, const char **provided_arg_stype_names,
    const int *provided_arg_stypes, uint32_t num_shared_arg_names, const char **shared_arg_name_list,
    int *shared_buffer_len, const char **shared_buffer_name_list, NDArrayHandle *shared_buffer_handle_list,
    const char ***updated_shared_buffer_name_list, NDArrayHandle **updated_shared_buffer_handle_list,
    uint32_t *num_in_args, NDArrayHandle **in_args, NDArrayHandle **arg_grads, uint32_t *num_aux_states,
    NDArrayHandle **aux_states, ExecutorHandle shared_exec_handle, ExecutorHandle *out);

/** The same, with 64-bit sizes. */
int MXExecutorSimpleBindEx64(
    SymbolHandle symbol_handle, int dev_type, int dev_id, uint32_t num_g2c_keys, const char **g2c_keys,
    const int *g2c_dev_types, const int *g2c_dev_ids, uint32_t provided_grad_req_list_len,
    const char **provided_grad_req_names, const char **provided_grad_req_types, uint32_t num_provided_arg_shapes,
    const char **provided_arg_shape_names, const int64_t *provided_arg_shape_data,
    const uint32_t *provided_arg_shape_idx, uint32_t num_provided_arg_dtypes, const char **provided_arg_dtype_names,
    const int *provided_arg_dtypes, uint32_t num_provided_arg_stypes, const char **provided_arg_stype_names,
    const int *provided_arg_stypes, uint32_t num_shared_arg_names, const char **shared_arg_name_list,
    int *shared_buffer_len, const char **shared_buffer_name_list, NDArrayHandle *shared_buffer_handle_list,
    const char ***updated_shared_buffer_name_list, NDArrayHandle **updated_shared_buffer_handle_list,
    uint32_t *num_in_args, NDArrayHandle **in_args, NDArrayHandle **arg_grads, uint32_t *num_aux_states,
    NDArrayHandle **aux_states, ExecutorHandle shared_exec_handle, ExecutorHandle *out);

/** A new executor for other shapes, over the arrays of `shared_exec`. Without `partial_shaping`, only the named
 * arguments may change shape. Without `allow_up_sizing`, none may outgrow its array; with it, that one gets a new
 * array. */
int MXExecutorReshapeEx(int partial_shaping, int allow_up_sizing, int dev_type, int dev_id, uint32_t num_map_keys,
                        const char **map_keys, const int *map_dev_types, const int *map_dev_ids,
                        uint32_t num_provided_arg_shapes, const char **provided_arg_shape_names,
                        const int *provided_arg_shape_data, const uint32_t *provided_arg_shape_idx,
                        uint32_t *num_in_args, NDArrayHandle **in_args, NDArrayHandle **arg_grads,
                        uint32_t *num_aux_states, NDArrayHandle **aux_states, ExecutorHandle shared_exec,
                        ExecutorHandle *out);

/** The same, with unsigned sizes. */
int MXExecutorReshape(int partial_shaping, int allow_up_sizing, int dev_type, int dev_id, uint32_t num_map_keys,
                      const char **map_keys, const int *map_dev_types, const int *map_dev_ids,
                      uint32_t num_provided_arg_shapes, const char **provided_arg_shape_names,
                      const uint32_t *provided_arg_shape_data, const uint32_t *provided_arg_shape_idx,
                      uint32_t *num_in_args, NDArrayHandle **in_args, NDArrayHandle **arg_grads,
                      uint32_t *num_aux_states, NDArrayHandle **aux_states, ExecutorHandle shared_exec,
                      ExecutorHandle *out);

/** Frees the handle. NULL is accepted. */
int MXExecutorFree(ExecutorHandle handle);

/** New handles to the arrays that every forward pass writes. */
int MXExecutorOutputs(ExecutorHandle handle, uint32_t *out_size, NDArrayHandle **out);

/** Runs the graph on the bound arrays. It is never recorded. */
int MXExecutorForward(ExecutorHandle handle, int is_train);

/** Writes or adds the gradients of the last forward pass, in that pass's mode. It reads the bound arrays as they are
 * now, and may be repeated. A head gradient may be NULL, or left off the end, only if nothing reads it, as for a loss
 * head. If there has been no forward pass, it runs one first, with `is_train`. */
int MXExecutorBackwardEx(ExecutorHandle handle, uint32_t len, NDArrayHandle *head_grads, int is_train);

/** MXExecutorBackwardEx with `is_train` set. */
int MXExecutorBackward(ExecutorHandle handle, uint32_t len, NDArrayHandle *head_grads);

/** The plan, one kernel or fused program to a line, and the memory that it needs. */
int MXExecutorPrint(ExecutorHandle handle, const char **out_str);

/** The Symbol that was bound. Optimising makes a plan, not another Symbol. */
int MXExecutorGetOptimizedSymbol(ExecutorHandle handle, SymbolHandle *out);

/** The callback owns the handle. */
typedef void (*ExecutorMonitorCallback)(const char *name, NDArrayHandle array, void *context);

/** Shows the callback each operator's outputs in forward passes, which then run operator by operator. NULL ends that.
 */
int MXExecutorSetMonitorCallback(ExecutorHandle handle, ExecutorMonitorCallback callback, void *callback_handle);

/** The same. With `monitor_all`, it is shown each operator's inputs too. */
int MXExecutorSetMonitorCallbackEX(ExecutorHandle handle, ExecutorMonitorCallback callback, void *callback_handle,
                                   bool monitor_all);

/* ---- Speed hints. In MXNet they hand groups of operators to a backend, such as "MKLDNN". Here every graph is fused
 * anyway, so they accept any backend and change nothing ---- */

/** A copy of the Symbol. */
int MXGenBackendSubgraph(SymbolHandle sym_handle, const char *backend, SymbolHandle *ret_sym_handle);

/** A copy of the Symbol, and two empty lists of arrays that the backend added. The arrays, options, shapes and types
 * that describe the inputs are not used. */
int MXOptimizeForBackend(SymbolHandle sym_handle, const char *backend_name, int dev_type, SymbolHandle *ret_sym_handle,
                         uint32_t args_len, NDArrayHandle *in_args_handle, uint32_t aux_len,
                         NDArrayHandle *in_aux_handle, uint32_t num_options, const char **keys, const char **vals,
                         uint32_t num_input_shapes, const char **input_shape_names, const int64_t *input_shape_data,
                         const uint32_t *input_shape_idx, uint32_t num_input_dtypes, const char **input_dtype_names,
                         const int *input_dtypes, uint32_t num_input_stypes, const char **input_stype_names,
                         const int *input_stypes, bool skip_infer, int *new_args_cnt, NDArrayHandle **new_args_handle,
                         char ***new_arg_names_handle, int *new_aux_cnt, NDArrayHandle **new_aux_handle,
                         char ***new_aux_names_handle);

/** A copy of the Symbol. `op_names` are the operators that MXNet would group. */
int MXBuildSubgraphByOpNames(SymbolHandle sym_handle, const char *prop_name, uint32_t num_ops, const char **op_names,
                             SymbolHandle *ret_sym_handle);

/** Checks its arguments. In MXNet it chooses the operators that the backend `prop_name` groups. */
int MXSetSubgraphPropertyOpNames(const char *prop_name, uint32_t num_ops, const char **op_names);

/** The same. */
int MXSetSubgraphPropertyOpNamesV2(const char *prop_name, uint32_t num_ops, const char **op_names);

/** Checks its argument. In MXNet it withdraws that choice. */
int MXRemoveSubgraphPropertyOpNames(const char *prop_name);

/** The same. */
int MXRemoveSubgraphPropertyOpNamesV2(const char *prop_name);

/* ---- KVStore: arrays by key, to sum gradients over contexts. Lists pair keys with arrays, and may repeat a key. One
 * store's keys are all integers or all strings. `priority` is ignored ---- */

/** An empty store. `type` is "local" or "device", which mean the same; another name means "local", with a warning.
 * "nccl" and the "dist" types are refused: Python's mxautograd.compat builds "dist_sync" from a local store and MPI. */
int MXKVStoreCreate(const char *type, KVStoreHandle *out);

/** Frees the store. NULL is accepted. */
int MXKVStoreFree(KVStoreHandle handle);

/** Stores a copy of each array under a new key. */
int MXKVStoreInit(KVStoreHandle handle, uint32_t num, const int *keys, NDArrayHandle *vals);

/** The same, with string keys. */
int MXKVStoreInitEx(KVStoreHandle handle, uint32_t num, const char **keys, NDArrayHandle *vals);

/** Sums the arrays of each key. The sum goes to the updater or, without one, becomes the stored value, with its
 * dtype. */
int MXKVStorePush(KVStoreHandle handle, uint32_t num, const int *keys, NDArrayHandle *vals, int priority);

/** The same, with string keys. */
int MXKVStorePushEx(KVStoreHandle handle, uint32_t num, const char **keys, NDArrayHandle *vals, int priority);

/** Copies stored values into those of the arrays that are dense. */
int MXKVStorePull(KVStoreHandle handle, uint32_t num, const int *keys, NDArrayHandle *vals, int priority);

/** The same, with string keys. */
int MXKVStorePullEx(KVStoreHandle handle, uint32_t num, const char **keys, NDArrayHandle *vals, int priority);

/** Copies stored values into the arrays: sparse ones too, unless `ignore_sparse`. */
int MXKVStorePullWithSparse(KVStoreHandle handle, uint32_t num, const int *keys, NDArrayHandle *vals, int priority,
                            bool ignore_sparse);

/** The same, with string keys. */
int MXKVStorePullWithSparseEx(KVStoreHandle handle, uint32_t num, const char **keys, NDArrayHandle *vals, int priority,
                              bool ignore_sparse);

/** Each array gets the stored rows that its entry of `row_ids` names. It and the stored one are row_sparse. */
int MXKVStorePullRowSparse(KVStoreHandle handle, uint32_t num, const int *keys, NDArrayHandle *vals,
                           const NDArrayHandle *row_ids, int priority);

/** The same, with string keys. */
int MXKVStorePullRowSparseEx(KVStoreHandle handle, uint32_t num, const char **keys, NDArrayHandle *vals,
                             const NDArrayHandle *row_ids, int priority);

/** MXKVStoreInit on `vals`, and then MXKVStorePull on `outs`. */
int MXKVStoreBroadcast(KVStoreHandle handle, uint32_t vnum, const int *vkeys, uint32_t onum, const int *okeys,
                       NDArrayHandle *vals, NDArrayHandle *outs, int priority);

/** The same, with string keys. */
int MXKVStoreBroadcastEx(KVStoreHandle handle, uint32_t vnum, const char **vkeys, uint32_t onum, const char **okeys,
                         NDArrayHandle *vals, NDArrayHandle *outs, int priority);

/** MXKVStorePush on `vals`, and then MXKVStorePull on `outs`. */
int MXKVStorePushPull(KVStoreHandle handle, uint32_t vnum, const int *vkeys, uint32_t onum, const int *okeys,
                      NDArrayHandle *vals, NDArrayHandle *outs, int priority);

/** The same, with string keys. */
int MXKVStorePushPullEx(KVStoreHandle handle, uint32_t vnum, const char **vkeys, uint32_t onum, const char **okeys,
                        NDArrayHandle *vals, NDArrayHandle *outs, int priority);

/** Changes `local`, the stored array, given `recv`, the sum that was pushed. It frees both handles. */
typedef void(MXKVStoreUpdater)(int key, NDArrayHandle recv, NDArrayHandle local, void *handle);
/** The same, for a string key. */
typedef void(MXKVStoreStrUpdater)(const char *key, NDArrayHandle recv, NDArrayHandle local, void *handle);

/** Sets the updater, or with NULL removes it. For a string key, it gets how many keys were initialised before. */
int MXKVStoreSetUpdater(KVStoreHandle handle, MXKVStoreUpdater *updater, void *updater_handle);

/** The same, but string keys go to `str_updater`. */
int MXKVStoreSetUpdaterEx(KVStoreHandle handle, MXKVStoreUpdater *updater, MXKVStoreStrUpdater *str_updater,
                          void *updater_handle);

/** The type that the store was made with, in lower case. */
int MXKVStoreGetType(KVStoreHandle handle, const char **type);

/** Gives 0. */
int MXKVStoreGetRank(KVStoreHandle handle, int *ret);

/** Gives 1. */
int MXKVStoreGetGroupSize(KVStoreHandle handle, int *ret);

/** Checks the handle: there is no other worker to wait for. */
int MXKVStoreBarrier(KVStoreHandle handle);

/** Likewise. */
int MXKVStoreSetBarrierBeforeExit(KVStoreHandle handle, int barrier_before_exit);

/* ---- Optimizers: update named arrays in place from their gradients. Nothing here is recorded ---- */

/** An optimizer with no parameters yet. `rule` is "sgd", "adam", "adamw" or "custom". `slots` is NULL, unless the
 * client will update each parameter itself (see MXAGOptimizerBeginStep): then it names the arrays, at most 16, to keep
 * for each parameter. */
int MXAGOptimizerCreate(const char *rule, int num_slots, const char **slots, MXAGOptimizerHandle *out);

/** Frees the optimizer and its state. NULL is accepted. */
int MXAGOptimizerFree(MXAGOptimizerHandle optimizer);

/** Changes a setting. None may be negative, and a rule ignores those that it has no use for.
 *   learning_rate           0.01 for "sgd", otherwise 0.001
 *   weight_decay            0.01 for "adamw", otherwise 0
 *   clip_norm, clip_value   bounds on the gradients' joint norm, and then on each element; infinity at first
 *   momentum                0; below 1. "sgd" keeps velocities if it is not 0 when the parameters are set.
 *   beta1, beta2, epsilon   0.9, 0.999 and 1e-8; the first two below 1
 *   step                    how many steps have been taken */
int MXAGOptimizerSet(MXAGOptimizerHandle optimizer, const char *name, double value);

/** Reads a setting. */
int MXAGOptimizerGet(MXAGOptimizerHandle optimizer, const char *name, double *out);

/** Lists the arrays to update, in place of any earlier list. A name keeps the state that it had, even while it is not
 * listed. The handles stay the caller's: each step looks them up, so it sees later marking, and fails if one is freed.
 */
int MXAGOptimizerSetParameters(MXAGOptimizerHandle optimizer, int num_parameters, const char **names,
                               NDArrayHandle *parameters);

/** Has each step multiply learning_rate by a factor that follows from the count of steps. No options mean no schedule.
 *   warmup_steps    the factor first rises in so many equal steps to 1, and the decay starts after them
 *   decay           "constant" by default
 *     "linear", "cosine"   down to final_factor (0 by default) after total_steps, which include the warm-up
 *     "step"               times gamma (0.1 by default) every step_size steps, and at each of the list milestones
 *     "exponential"        times gamma at each step
 *     "inverse_sqrt"       in proportion to 1 / sqrt(the step's number)
 * This and groups are refused by an optimizer whose client updates the parameters, and are not part of the state. */
int MXAGOptimizerSetSchedule(MXAGOptimizerHandle optimizer, int num_options, const char **keys, const char **vals);

/** The learning rate of the next step, with the schedule's factor. */
int MXAGOptimizerGetRate(MXAGOptimizerHandle optimizer, double *out);

/** Gives the parameters whose names match a pattern, in which * stands for any text, a factor for their learning rate
 * and a weight decay of their own. NaN leaves one as it is; of several groups that set one, the last counts. Each
 * pattern must match a listed parameter. The groups replace any earlier ones. */
int MXAGOptimizerSetGroups(MXAGOptimizerHandle optimizer, int num_groups, const char **patterns,
                           const double *rate_factors, const double *weight_decays);

/** What a variable's gradient buffer holds:
 *   NONE   nothing for a step: the variable is frozen (MXAG_GRAD_NULL), or nothing has written the buffer since it was
 *          attached, cleared by MXAGOptimizerZeroGrad, or used by a step before the latest backward pass
 *   NEW    what backward or the client has written since then. A write through MXNDArrayGetData counts once it is
 *          announced with MXNDArrayWaitToWrite.
 *   USED   what a step has used since the latest backward pass */
enum { MXAG_GRADIENT_NONE, MXAG_GRADIENT_NEW, MXAG_GRADIENT_USED };

/** An array's gradient request and that status. An array that is not a variable counts as frozen. */
int MXAGGetGradStatus(NDArrayHandle handle, int *out_request, int *out_status);

/** Takes one step. `gradients` has one for each parameter, or is NULL for their gradient buffers. The gradients stay
 * as they are. A parameter is left alone if it is frozen, its entry is NULL, or its buffer has MXAG_GRADIENT_NONE; so
 * is one whose buffer this optimizer has used, if another's is new. Parameters over the same elements move once. */
int MXAGOptimizerStep(MXAGOptimizerHandle optimizer, int num_gradients, NDArrayHandle *gradients);

/** Clears the gradient buffers of the parameters that have one. */
int MXAGOptimizerZeroGrad(MXAGOptimizerHandle optimizer);

/** The state, ready for MXNDArraySave: "step", "learning_rate", and views of the arrays kept for each parameter, as
 * "SLOT:NAME". Adam adds "step:NAME" for a parameter that has missed steps. `labels` is NULL, or has a name to use for
 * each parameter instead of its own. */
int MXAGOptimizerGetState(MXAGOptimizerHandle optimizer, int num_labels, const char **labels, int *out_size,
                          const char ***out_keys, NDArrayHandle **out_arr);

/** Copies such a state in. With the same settings and weights, training then goes on bit for bit. */
int MXAGOptimizerSetState(MXAGOptimizerHandle optimizer, int num_labels, const char **labels, int num_arrays,
                          const char **keys, NDArrayHandle *arrays);

/** Starts and counts a step in which the client updates each parameter. Gives the factor that clip_norm calls for, and
 * for each parameter in turn its gradient and then its slots, which are all NULL if it is to be left alone. */
int MXAGOptimizerBeginStep(MXAGOptimizerHandle optimizer, double *rescale_grad, int *out_size, NDArrayHandle **out_arr);

/** Ends that step. Unless it is `complete`, it no longer counts. */
int MXAGOptimizerEndStep(MXAGOptimizerHandle optimizer, int complete);

/** Within such a step, applies the optimizer's own rule to `arrays`: a weight, its gradient and its slots. The new
 * weight goes to `out`. The other arguments are those of the operator sgd_update. */
int MXAGOptimizerUpdate(MXAGOptimizerHandle optimizer, int num_arrays, NDArrayHandle *arrays, double wd,
                        double rescale_grad, double clip_gradient, int lazy_update, NDArrayHandle out);

/** Within such a step, the `lr` and `epsilon` with which the operator adam_update takes a step of size `rate`, with
 * the bias of its averages corrected. */
int MXAGOptimizerCorrectBias(MXAGOptimizerHandle optimizer, double rate, double *out_lr, double *out_epsilon);

/* ---- Prediction: a saved model, served through plain buffers. A predictor is for one thread at a time ---- */

/** A predictor from the contents of a symbol file and a .params file. Input i has the sizes from
 * `input_shape_indptr[i]` up to `input_shape_indptr[i + 1]` in `input_shape_data`. It starts from its value among the
 * parameters, if that has its shape. Any other argument that they lack is zeros, with a warning unless it is a label.
 */
int MXPredCreate(const char *symbol_json_str, const void *param_bytes, int param_size, int dev_type, int dev_id,
                 uint32_t num_input_nodes, const char **input_keys, const uint32_t *input_shape_indptr,
                 const uint32_t *input_shape_data, PredictorHandle *out);

/** The same, with dtypes for some of the inputs and parameters. A parameter is converted to its dtype. */
int MXPredCreateEx(const char *symbol_json_str, const void *param_bytes, int param_size, int dev_type, int dev_id,
                   uint32_t num_input_nodes, const char **input_keys, const uint32_t *input_shape_indptr,
                   const uint32_t *input_shape_data, uint32_t num_provided_arg_dtypes,
                   const char **provided_arg_dtype_names, const int *provided_arg_dtypes, PredictorHandle *out);

/** MXPredCreate, but the outputs are those of the nodes with these names, such as "fc1". */
int MXPredCreatePartialOut(const char *symbol_json_str, const void *param_bytes, int param_size, int dev_type,
                           int dev_id, uint32_t num_input_nodes, const char **input_keys,
                           const uint32_t *input_shape_indptr, const uint32_t *input_shape_data,
                           uint32_t num_output_nodes, const char **output_keys, PredictorHandle *out);

/** Fills `out` with `num_threads` predictors that share one copy of the parameters and may run at the same time. */
int MXPredCreateMultiThread(const char *symbol_json_str, const void *param_bytes, int param_size, int dev_type,
                            int dev_id, uint32_t num_input_nodes, const char **input_keys,
                            const uint32_t *input_shape_indptr, const uint32_t *input_shape_data, int num_threads,
                            PredictorHandle *out);

/** A new predictor for other input shapes, which shares the parameters. The first stays usable; free both. */
int MXPredReshape(uint32_t num_input_nodes, const char **input_keys, const uint32_t *input_shape_indptr,
                  const uint32_t *input_shape_data, PredictorHandle handle, PredictorHandle *out);

/** Copies an input in. `data` holds `size` elements of that input's dtype, even if that is not float32. */
int MXPredSetInput(PredictorHandle handle, const char *key, const float *data, uint32_t size);

/** Computes the outputs. */
int MXPredForward(PredictorHandle handle);

/** The whole model is step 0, so `*step_left` is always 0. */
int MXPredPartialForward(PredictorHandle handle, int step, int *step_left);

/** An output's shape, which is known from the start and lasts as long as the predictor. */
int MXPredGetOutputShape(PredictorHandle handle, uint32_t index, uint32_t **shape_data, uint32_t *shape_ndim);

/** An output's dtype. */
int MXPredGetOutputType(PredictorHandle handle, uint32_t out_index, int *out_dtype);

/** Copies an output out, as `size` elements of its own dtype. */
int MXPredGetOutput(PredictorHandle handle, uint32_t index, float *data, uint32_t size);

/** Frees the array that it is given. */
typedef void (*PredMonitorCallback)(const char *name, NDArrayHandle array, void *context);

/** As MXExecutorSetMonitorCallbackEX. */
int MXPredSetMonitorCallback(PredictorHandle handle, PredMonitorCallback callback, void *callback_handle,
                             bool monitor_all);

/** Frees the predictor. NULL is accepted. */
int MXPredFree(PredictorHandle handle);

/** The arrays in the contents of a .params file, such as a mean image, as float32. */
int MXNDListCreate(const char *nd_file_bytes, int nd_file_size, NDListHandle *out, uint32_t *out_length);

/** One of them, with its name or "". The results last as long as the list. */
int MXNDListGet(NDListHandle handle, uint32_t index, const char **out_key, const float **out_data,
                const uint32_t **out_shape, uint32_t *out_ndim);

/** Frees the list. NULL is accepted. */
int MXNDListFree(NDListHandle handle);

/* ---- Capture: turns a client's code into a Symbol, by running it once on arrays that have shapes but no values ----
 */

/** Starts a capture on the calling thread, and gives a stand-in for each input. Until it ends, every operator, CachedOp
 * and request for the gradients of given variables adds to a graph and computes nothing. Other arrays may be used as
 * inputs. Reading values, writing to an outside array or an input, and custom functions are errors.
 *
 * Captures nest, at most 32 deep. To an inner one, the arrays of those around it are outside arrays. A callback can end
 * only the captures that it began, and its return cancels any that are still open. */
int MXAGCaptureBegin(int num_inputs, NDArrayHandle *inputs, NDArrayHandle **stand_ins);

/** Ends the innermost capture, and gives the graph of `outputs`, with any updates of auxiliary states. It is valid for
 * the shapes, dtypes and mode that it was captured with. For input k of its `*num_inputs`, `(*arguments)[k]` is a
 * position among the inputs of MXAGCaptureBegin, or -1 if `(*closed_over)[k]` is a handle to an outside array; that
 * entry is otherwise NULL. Such a handle has the array's values at all times, but not the effect of marking it later.
 * After a failure the capture is still open. */
int MXAGCaptureEnd(int num_outputs, NDArrayHandle *outputs, SymbolHandle *symbol, int *num_inputs,
                   const int **arguments, NDArrayHandle **closed_over);

/** Ends the calling thread's innermost capture, if it has one. It cannot fail. */
int MXAGCaptureCancel(void);

/** Returns how many captures the calling thread is inside: 0 if it is not capturing. */
int MXAGIsCapturing(void);

/* ---- Files, in MXNet's formats. A save replaces its file atomically: if it fails, the old file is whole ---- */

/** Writes a .params file. `keys` has a name for each array, or is NULL. If `fname` ends in .safetensors it writes that
 * format, which needs dense arrays with distinct names. */
int MXNDArraySave(const char *fname, uint32_t num_args, NDArrayHandle *args, const char **keys);

/** Reads a .params file of any version, or a safetensors file, onto cpu(0). bfloat16 becomes float32.
 * `*out_name_size` is 0 if the arrays have no names. */
int MXNDArrayLoad(const char *fname, uint32_t *out_size, NDArrayHandle **out_arr, uint32_t *out_name_size,
                  const char ***out_names);

/** The same, from the bytes of such a file. */
int MXNDArrayLoadFromBuffer(const void *ndarray_buffer, size_t size, uint32_t *out_size, NDArrayHandle **out_arr,
                            uint32_t *out_name_size, const char ***out_names);

/** One array as bytes, for MXNDArrayLoadFromRawBytes. */
int MXNDArraySaveRawBytes(NDArrayHandle handle, size_t *out_size, const char **out_buf);

/** The array that MXNDArraySaveRawBytes wrote, on cpu(0). */
int MXNDArrayLoadFromRawBytes(const void *buf, size_t size, NDArrayHandle *out);

/** The Symbol as JSON. */
int MXSymbolSaveToJSON(SymbolHandle symbol, const char **out_json);

/** Writes that JSON to a file, but with control characters unescaped, which is how MXNet reads them. */
int MXSymbolSaveToFile(SymbolHandle symbol, const char *fname);

/** Reads the JSON of a Symbol, as any version of MXNet wrote it. */
int MXSymbolCreateFromJSON(const char *json, SymbolHandle *out);

/** The same, from a file. */
int MXSymbolCreateFromFile(const char *fname, SymbolHandle *out);

/* ---- RecordIO: local files of byte strings. One thread at a time may use a handle ---- */

typedef void *RecordIOHandle;

/** Creates the file, or empties it. */
int MXRecordIOWriterCreate(const char *uri, RecordIOHandle *out);

/** Appends a record of less than 2^29 bytes. */
int MXRecordIOWriterWriteRecord(RecordIOHandle handle, const char *buf, size_t size);

/** Where the next record will start. */
int MXRecordIOWriterTell(RecordIOHandle handle, size_t *pos);

/** Closes the file. */
int MXRecordIOWriterFree(RecordIOHandle handle);

/** Opens a file at its first record. */
int MXRecordIOReaderCreate(const char *uri, RecordIOHandle *out);

/** The next record. At the end of the file, `*buf` is NULL. The bytes last until this reader's next record, whatever
 * other readers and threads do. */
int MXRecordIOReaderReadRecord(RecordIOHandle handle, const char **buf, size_t *size);

/** Where the next record starts. */
int MXRecordIOReaderTell(RecordIOHandle handle, size_t *pos);

/** Goes to such a position. */
int MXRecordIOReaderSeek(RecordIOHandle handle, size_t pos);

/** Closes the file. */
int MXRecordIOReaderFree(RecordIOHandle handle);

/* ---- Custom functions. Callbacks may call the library, nested up to 64 deep ---- */

struct MXCallbackList {
  int num_callbacks;
  int (**callbacks)(void);
  void **contexts;
};

/** `ptrs` holds the outputs' gradients (zeros for an unused output) and then buffers for the inputs' gradients. The
 * callback owns these handles, and runs with recording off. It returns nonzero for success. */
typedef int (*CustomFunctionBwdFunc)(int num_ograds, int num_igrads, void **ptrs, const int *reqs, const int is_train,
                                     void *state);
typedef int (*CustomFunctionDelFunc)(void *state);

/** Records `outputs`, which are in no graph yet, as a function of `inputs`. Recording must be on. Callback 0 is a
 * CustomFunctionBwdFunc. Callback 1 is a CustomFunctionDelFunc, which after a success is called once, when the first is
 * no longer needed. A second derivative through such a function is an error. */
int MXCustomFunctionRecord(int num_inputs, NDArrayHandle *inputs, int num_outputs, NDArrayHandle *outputs,
                           struct MXCallbackList *callbacks);

/** The callback owns the handles in `output_grads` (NULL for an unused output) and `saved`. It stores new handles in
 * `input_grads`, which the library frees, or leaves an entry NULL to stop that gradient. It runs with recording equal
 * to create_graph and training equal to is_train, and returns 0 for success. */
typedef int (*MXAGBackwardCallback)(int num_outputs, NDArrayHandle *output_grads, int num_saved, NDArrayHandle *saved,
                                    int num_inputs, NDArrayHandle *input_grads, void *context);
typedef void (*MXAGReleaseCallback)(void *context);

/** A custom function that is differentiable to any order. `results` are what its forward pass computed from `inputs`,
 * with recording off; `*outputs` gets one new handle for each. The graph keeps the present values of `saved` for the
 * callback: one that is an input or a result comes back with its history, and any other as a constant.
 *
 * After a success, `release` (which may be NULL) is called once, on whichever thread frees the graph, or at once if
 * nothing was recorded. After a failure it is not called. */
int MXAGCustomFunctionRecord(int num_inputs, NDArrayHandle *inputs, int num_results, NDArrayHandle *results,
                             int num_saved, NDArrayHandle *saved, MXAGBackwardCallback backward,
                             MXAGReleaseCallback release, void *context, NDArrayHandle **outputs);

/** The same, with a rule for forward mode, which may be NULL. `jvp` is called as `backward` is, with the two ends
 * changing places: it gets a tangent for each input and the saved arrays, and stores one for each
 * result. Without it, forward mode differentiates `backward`, which must then compute with operators. */
int MXAGCustomFunctionRecordEx(int num_inputs, NDArrayHandle *inputs, int num_results, NDArrayHandle *results,
                               int num_saved, NDArrayHandle *saved, MXAGBackwardCallback backward,
                               MXAGBackwardCallback jvp, MXAGReleaseCallback release, void *context,
                               NDArrayHandle **outputs);

/* ---- Recomputing and compiling a client's function ---- */

/** The callback owns the handles in `inputs`. It points `*outputs` at a list of `*num_outputs` new handles, which the
 * library frees; the list stays the client's, and is read at once. It returns 0 for success. */
typedef int (*MXAGForwardCallback)(int num_inputs, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs,
                                   void *context);

/** Calls `forward` and gives its results. If they are recorded, the graph keeps only the inputs, and backward calls
 * `forward` again, in the same mode, with the same random numbers, and leaving auxiliary states alone. Recorded arrays
 * that it uses beside its inputs get their gradients too. If the second run differs in any operator, parameter or saved
 * value, backward fails. An array that leaves `forward` in another way keeps its own graph. The first run may use the
 * caller's handles in place of the ones that it is given, and must, if it records a write to one. `release` is as for
 * MXAGCustomFunctionRecord. */
int MXAGCheckpoint(int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback forward, MXAGReleaseCallback release,
                   void *context, int *num_outputs, NDArrayHandle **outputs);

/** A jitted function: a cache of captures, each compiled like a CachedOp. Any number of threads may call it at once. */
int MXAGJitCreate(MXAGJitHandle *out);

/** Frees it. NULL is accepted. */
int MXAGJitFree(MXAGJitHandle handle);

/** Gives what `function` gives for these inputs, by running a capture of it. `function` is called only during this
 * call:
 * - On stand-ins, as after MXAGCaptureBegin, if no capture fits. One fits if it has the same mode, `key`, shapes,
 * dtypes and repeated arrays, and the handles of the outside arrays that it used still live. `key` is the client's
 * number for all else that the function depends on. The function should free its temporary handles before it returns.
 * - On the inputs themselves, if no graph would give the same: it asks for the gradient of an array from which another
 *   of its arrays was computed, or it updates a state that overlaps another. Also if the thread is capturing already.
 *
 * The function may run backward into gradient buffers, and call MXAGOptimizerStep and MXAGOptimizerZeroGrad. Every call
 * repeats those after its graph, with the optimizer's settings and parameters of that time. Where that would differ
 * from the function, as when it uses a weight after a step, it is called on the inputs, with one warning.
 *
 * With `function` NULL, those cases do nothing and set `*num_outputs` to -1. A new capture stores `*form` as it is when
 * `function` returns, and running a capture sets `*form` to that: with it a client knows how to arrange the outputs.
 * A function that keeps being captured causes one warning. For that, `names` is NULL, or has a name for each input and
 * then one for whatever has changed the key. */
int MXAGJitCall(MXAGJitHandle handle, int64_t key, int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback function,
                void *context, const char **names, int64_t *form, int *num_outputs, NDArrayHandle **outputs);

/** Drops the captures that have this key, and with them the outside arrays that they hold. */
int MXAGJitForget(MXAGJitHandle handle, int64_t key);

/** Sets `*out` to whether a capture with this key used `array` as an outside array. A client that sees the function's
 * variable for such an array bound to another must forget the key. */
int MXAGJitClosesOver(MXAGJitHandle handle, int64_t key, NDArrayHandle array, int *out);

/* ---- Loops and branches ----
 * Each function is called once, at once, on stand-ins for its arrays, and is captured as MXAGCaptureBegin describes.
 * Its graph is compiled once, whatever the number of steps. The calls work while recording, to any order, and inside
 * captures, where each adds one node. Gradients flow to floating-point arrays, also to those that a function closes
 * over. Loops and branches nest at most 8 deep. */

/** With NUMPY, a row of a vector and a loop's counter have shape (), not (1,). REVERSE is for MXAGScan. */
enum { MXAG_LOOP_NUMPY = 1, MXAG_LOOP_REVERSE = 2 };

/** The first `num_carries` inputs are the carries, and the others are sequences with one length along their first axis.
 * For each of its rows, `body` takes the carries and that row of each sequence, and gives the next carries, of the same
 * shapes and dtypes, and then any results. The outputs are the last carries and then each result, stacked. `length` is
 * the number of steps, or -1 to take it from the sequences. */
int MXAGScan(MXAGForwardCallback body, void *context, int num_inputs, NDArrayHandle *inputs, int num_carries,
             int64_t length, int flags, int *num_outputs, NDArrayHandle **outputs);

/** Replaces the inputs with what `body` gives for them, for as long as `condition` gives one element that is not 0. */
int MXAGWhileLoop(MXAGForwardCallback condition, void *condition_context, MXAGForwardCallback body, void *body_context,
                  int num_inputs, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs);

/** The same for each value of an int64 counter from `lower` up to, but without, `upper`. `body` takes the counter and
 * then the carries. A bound's array, unless it is NULL, holds one integer that is used instead of the number. */
int MXAGForLoop(MXAGForwardCallback body, void *context, int num_inputs, NDArrayHandle *inputs, int64_t lower,
                NDArrayHandle lower_array, int64_t upper, NDArrayHandle upper_array, int flags, int *num_outputs,
                NDArrayHandle **outputs);

/** What `if_true` gives for the inputs if the one element of `condition` is not 0, and otherwise what `if_false` gives.
 * Both are captured and must give the same shapes and dtypes, but only the chosen graph runs. */
int MXAGCond(NDArrayHandle condition, MXAGForwardCallback if_true, void *true_context, MXAGForwardCallback if_false,
             void *false_context, int num_inputs, NDArrayHandle *inputs, int *num_outputs, NDArrayHandle **outputs);

/* ---- Custom operators. All these callbacks return nonzero for success, and get their context last ---- */

/** Releases a context. */
typedef int (*CustomOpDelFunc)(void *state);
/** Gives a list of names that ends with NULL. */
typedef int (*CustomOpListFunc)(char ***args, void *state);
/** These two replace the entries of the arguments, the outputs and the auxiliary states, which come in that order. */
typedef int (*CustomOpInferShapeFunc)(int num_input, int *ndims, int **shapes, void *state);
typedef int (*CustomOpInferTypeFunc)(int num_input, int *types, void *state);
/** Gives those of the numbers in the first three lists that stand for arrays which backward reads. */
typedef int (*CustomOpBwdDepFunc)(const int *out_grad, const int *in_data, const int *out_data, int *num_deps,
                                  int **rdeps, void *state);
/** Forward or backward. It owns the handles, whose tags are 0 (input), 1 (output), 2 (input's gradient), 3 (output's
 * gradient) and 4 (auxiliary state). */
typedef int (*CustomOpFBFunc)(int size, void **ptrs, int *tags, const int *reqs, const int is_train, void *state);
/** Runs before every forward pass, and fills `*ret` with the callbacks delete, forward and backward. */
typedef int (*CustomOpCreateFunc)(const char *ctx, int num_inputs, unsigned **shapes, const int *ndims,
                                  const int *dtypes, struct MXCallbackList *ret, void *state);
/** Fills `*ret` with the callbacks for these parameters: delete; the lists of arguments, outputs and auxiliary states;
 * shapes; dependencies; create; and, optionally, dtypes. */
typedef int (*CustomOpPropCreator)(const char *op_type, int num_kwargs, const char **keys, const char **values,
                                   struct MXCallbackList *ret);

/** Makes `op_type` known to the operator Custom. A second registration replaces the first. */
int MXCustomOpRegister(const char *op_type, CustomOpPropCreator creator);

/* ---- Transforms of a function. Each calls `function` before it returns, on the calling thread and in its training
 * mode. They nest, and all but the check work inside a capture. Their results are recorded if the thread is recording,
 * and are constants otherwise ---- */

enum { MXAG_NO_AXIS = -2147483647 - 1 };

/** Where the items lie in each array of a list. `count` is the length of that list, or 1 for the same axis in all of
 * them. A negative axis counts from the end. MXAG_NO_AXIS marks an array that all items share. `names` is NULL, or has
 * `count` texts by which error messages call the arrays. */
struct MXAGAxes {
  int count;
  const int *axes;
  const char *const *names;
};

/** Gives what calling `function` on each item of the inputs, and stacking its results, would give; but calls it once,
 * in a capture, on stand-ins without the mapped axis. Arrays that it uses beside its inputs are shared by all items,
 * and each item gets its own random numbers. NULL for `in_axes` or `out_axes` means axis 0 of every array. `*out_axes`
 * is read only after `function` has returned, so that may fill it in. */
int MXAGVmap(int num_inputs, NDArrayHandle *inputs, const struct MXAGAxes *in_axes, MXAGForwardCallback function,
             void *context, const struct MXAGAxes *out_axes, int *num_outputs, NDArrayHandle **outputs);

/** Forward mode: gives the results of `function` and their derivatives along `tangents`, of which each is like its
 * input, or NULL for zeros. The inputs are floats. `function` is called once, while recording, on variables of its
 * own; it may read values and branch on them. */
int MXAGJvp(int num_inputs, NDArrayHandle *inputs, NDArrayHandle *tangents, MXAGForwardCallback function, void *context,
            int *num_outputs, NDArrayHandle **outputs, NDArrayHandle **output_tangents);

/** Forward mode costs a pass for each element of the inputs, and reverse mode one for each element of the results. */
enum { MXAG_CHEAPER_MODE, MXAG_FORWARD_MODE, MXAG_REVERSE_MODE };

/** Calls `function` as MXAGJvp does, and gives `*num_outputs * num_inputs` arrays. `(*blocks)[k * num_inputs + i]` is
 * the derivative of result k by input i: it has the result's axes, then the input's, and the input's dtype. */
int MXAGJacobian(int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback function, void *context, int mode,
                 int *num_outputs, NDArrayHandle **blocks);

/** The same for a `function` that gives one number: `(*blocks)[j * num_inputs + i]` is its second derivative by inputs
 * j and i, with the axes of both. */
int MXAGHessian(int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback function, void *context,
                NDArrayHandle **blocks);

/** Compares the derivatives of `function` up to `order` with central differences of step `eps`, on float64 copies of
 * the inputs and along one fixed random direction for each. Usual values are 1e-6 for `eps` and 1e-5 for both
 * tolerances. If one differs by more than `atol + rtol * |the finite difference|`, the call fails with a message that
 * starts with "AssertionError: " and names the order and the array. */
int MXAGGradCheck(int num_inputs, NDArrayHandle *inputs, MXAGForwardCallback function, void *context, int order,
                  double eps, double atol, double rtol);

/* ---- Modules: layers, losses, loaded checkpoints, and containers of those. Names, layouts, defaults and initialisers
 * are PyTorch's. A module follows the caller's array handles as an optimizer does: they stay the caller's, each call
 * looks them up, and it fails if one is freed. Any number of threads may call one module ---- */

/** The names of the layers and losses. The containers "Module" and "Sequential" are types too, but are not listed. */
int MXAGListLayers(int *out_size, const char ***out_names);

/** Describes a type, for generating its class. `options` has four strings for each option, in positional order: its
 * name; its type; its default, which is "" if it is required and "None" if it may be left open; and its doc. The types
 * are "int", "float", "bool", "ints" (one for all axes or a tuple), "dtype", "text" and the like of "choice:a,b".
 * The first `num_required_inputs` of `inputs` must be given to a call. */
int MXAGGetLayerInfo(const char *type, const char **doc, int *num_options, const char ***options, int *num_inputs,
                     int *num_required_inputs, const char ***inputs, int *num_outputs);

/** Makes a module, and new handles for its own arrays in the order of MXAGModuleListArrays. Parameters are marked as
 * variables. Options are written as for operators, and one whose key is NULL is given by position. If those are no more
 * than the required ones, they skip a leading input size: Dense takes {"784", "10"} or {"10"}. Without that size the
 * handles hold no array until the first call or load; an optimizer may be given them all the same.
 * The containers take the option "title", for summaries. "Module" cannot be called: it is for the client's own code. */
int MXAGModuleCreate(const char *type, int num_options, const char **keys, const char **vals, MXAGModuleHandle *out,
                     int *out_size, NDArrayHandle **out_arr);

/** The same for the checkpoint in PREFIX-symbol.json and PREFIX-0007.params (for epoch 7), which runs as a compiled
 * graph. A loss head such as SoftmaxOutput becomes the plain function that it predicts with, so it needs no label.
 * Arrays that are stored as "aux:" or are not floats are states. `input_names` gives the inputs and their order; by
 * default they are the variables that the file lacks, ordered by their attribute "__position__", and several that have
 * none must be passed by name. `output_names` picks nodes or their outputs in place of the graph's own. */
int MXAGModuleLoadCheckpoint(const char *prefix, int epoch, int num_inputs, const char **input_names, int num_outputs,
                             const char **output_names, MXAGModuleHandle *out, int *out_size, NDArrayHandle **out_arr);

/** Frees the module, but not its arrays' handles. One that it is a child of keeps it alive. NULL is accepted. */
int MXAGModuleFree(MXAGModuleHandle module);

/** Replaces all of the module's direct members. A container's array is a parameter if it is a marked variable, and
 * otherwise a state. Modules nest at most 64 deep, and none may contain itself. */
int MXAGModuleSetMembers(MXAGModuleHandle module, int num_arrays, const char **array_names, NDArrayHandle *arrays,
                         int num_children, const char **child_names, MXAGModuleHandle *children);

/** What an array is to its module: a parameter, a parameter that gets no gradient, or a state such as a running mean.
 */
enum { MXAG_PARAMETER, MXAG_FROZEN_PARAMETER, MXAG_STATE };

/** The arrays of the module and of all those in it, with names such as "encoder.0.weight". The handles are the very
 * ones that the modules follow, not new ones. One that is shared comes under each of its names. */
int MXAGModuleListArrays(MXAGModuleHandle module, int *out_size, const char ***out_names, const int **out_kinds,
                         const NDArrayHandle **out_followed);

/** Stops or restarts the gradients of the parameters whose names match `pattern`, in which * stands for any text. */
int MXAGModuleFreeze(MXAGModuleHandle module, const char *pattern, int frozen);

/** A new module follows the calling thread's training flag. */
enum { MXAG_MODULE_FOLLOWS_THREAD = -1, MXAG_MODULE_PREDICTS, MXAG_MODULE_TRAINS };

/** Sets the mode of the module and of all those in it. A jitted function keeps a capture for each mode. */
int MXAGModuleSetMode(MXAGModuleHandle module, int mode);

/** Whether a call from this thread would train now. */
int MXAGModuleIsTraining(MXAGModuleHandle module, int *out);

/** A line for each module and array, and a last one with the count of parameters. */
int MXAGModuleSummary(MXAGModuleHandle module, const char **out);

/** The names of a call's inputs, in order. */
int MXAGModuleListInputs(MXAGModuleHandle module, int *out_size, const char ***out_names);

/** Calls a layer, a loss, a checkpoint, or a "Sequential" of those, as an operator is called: it is recorded or
 * captured. `keys` is NULL, or names the inputs; an input whose key is NULL goes by its position. An optional input may
 * be NULL. `arrays` is empty, or stands in for the module's own arrays, in the order in which they were made. */
int MXAGModuleCall(MXAGModuleHandle module, int num_inputs, const char **keys, NDArrayHandle *inputs, int num_arrays,
                   NDArrayHandle *arrays, int *out_size, NDArrayHandle **out_arr);

/** Saves all the arrays by name, as MXNDArraySave does: as safetensors if `fname` ends in .safetensors. */
int MXAGModuleSave(MXAGModuleHandle module, const char *fname);

/** Copies a file's arrays into the module's, converting between types of floats. A misshapen array is an error, and so
 * are different values for tied arrays, and a missing or extra one if `strict`. The message lists them, and nothing has
 * changed. `out_skipped` describes the missing and extra ones, or is "". A leading "arg:" or "aux:" and PyTorch's
 * num_batches_tracked are ignored. */
int MXAGModuleLoad(MXAGModuleHandle module, const char *fname, int strict, const char **out_skipped);

/** The same from arrays. */
int MXAGModuleLoadArrays(MXAGModuleHandle module, int num_arrays, const char **names, NDArrayHandle *arrays, int strict,
                         const char **out_skipped);

/** Captures `forward`, the module's forward pass, in prediction mode on the shapes and dtypes of `inputs`, and saves it
 * as a checkpoint for MXPredCreate and MXAGModuleLoadCheckpoint. The graph's inputs get `names`. */
int MXAGModuleExport(MXAGModuleHandle module, const char *prefix, int epoch, int num_inputs, const char **names,
                     NDArrayHandle *inputs, MXAGForwardCallback forward, void *context);

/* ---- Finding faults: anomaly mode and the profiler ---- */

/** Switches anomaly mode for the calling thread, and returns its previous state. It cannot fail. In that mode a call
 * fails, naming the operator, once a result holds a NaN, or an infinity that no input had, or a gradient holds either.
 * What the operator wrote in place stays written. CachedOps and Executors run operator by operator. */
int MXAGSetAnomalyMode(int enabled);

/** Sets "filename", where MXDumpProfile writes; the default is profile.json. MXNet's other keys have no effect. */
int MXSetProfilerConfig(int num_params, const char *const *keys, const char *const *vals);

/** With 1, times every operator, gradient rule and step of a plan, on all threads. 0 stops that. */
int MXSetProfilerState(int state);

/** Suspends or resumes a profiler that is running. */
int MXProfilePause(int paused);

/** Saves the events so far, or the first 2^20, as a Chrome trace. `finished` stops the profiler and forgets them. */
int MXDumpProfile(int finished);

/** A table of calls and times for each name, the greatest total first. `reset` then clears those figures. */
int MXAggregateProfileStatsPrint(const char **out_str, int reset);

/** The same, as a table (`format` 0) or JSON (1), by total (`sort_by` 0), average, least, most or count (4). */
int MXAggregateProfileStatsPrintEx(const char **out_str, int reset, int format, int sort_by, int ascending);

/** MXSetProfilerConfig. In this and the next three, `kvstore` is ignored and `profile_process` must be 0. */
int MXSetProcessProfilerConfig(int num_params, const char *const *keys, const char *const *vals, void *kvstore);

/** MXSetProfilerState. */
int MXSetProcessProfilerState(int state, int profile_process, void *kvstore);

/** MXProfilePause. */
int MXProcessProfilePause(int paused, int profile_process, void *kvstore);

/** MXDumpProfile. */
int MXDumpProcessProfile(int finished, int profile_process, void *kvstore);

/** A heading for the client's own entries in the profile. */
int MXProfileCreateDomain(const char *domain, ProfileHandle *out);

/** A duration that the client starts and stops, any number of times. */
int MXProfileCreateTask(ProfileHandle domain, const char *task_name, ProfileHandle *out);

/** The same. */
int MXProfileCreateFrame(ProfileHandle domain, const char *frame_name, ProfileHandle *out);

/** The same, in the domain "event". */
int MXProfileCreateEvent(const char *event_name, ProfileHandle *out);

/** A number, at first 0, whose changes the profile shows. */
int MXProfileCreateCounter(ProfileHandle domain, const char *counter_name, ProfileHandle *out);

/** Frees any of these. NULL is accepted. */
int MXProfileDestroyHandle(ProfileHandle handle);

/** Starts a task, frame or event. */
int MXProfileDurationStart(ProfileHandle duration_handle);

/** Stops one that was started. */
int MXProfileDurationStop(ProfileHandle duration_handle);

/** Gives a counter a value. */
int MXProfileSetCounter(ProfileHandle counter_handle, uint64_t value);

/** Adds to a counter. */
int MXProfileAdjustCounter(ProfileHandle counter_handle, int64_t value);

/** Marks this instant in the trace. `scope` is "global", "process" (or NULL), "thread", "task" or "marker". */
int MXProfileSetMarker(ProfileHandle domain, const char *instant_marker_name, const char *scope);

/* ---- Data iterators. An iterator reads on the thread that calls it, and takes one call at a time ---- */

typedef void *DataIterCreator;
typedef void *DataIterHandle;

/** The kinds of iterator that read files, such as CSVIter, by constant handles. */
int MXListDataIters(uint32_t *out_size, void ***out_array);

/** A kind's name and parameters, as MXSymbolGetAtomicSymbolInfo describes an operator's. The texts are constants. */
int MXDataIterGetIterInfo(void *creator, const char **name, const char **description, uint32_t *num_args,
                          const char ***arg_names, const char ***arg_type_infos, const char ***arg_descriptions);

/** Opens an iterator's files, ready for the first pass. A parameter that the kind does not have gets a warning. */
int MXDataIterCreateIter(DataIterCreator creator, uint32_t num_param, const char **keys, const char **vals,
                         DataIterHandle *out);

/** An iterator over the rows of dense or csr arrays that all have the same number of rows. It keeps the arrays alive,
 * and copies rows out of them as it makes each batch. Its parameters are:
 *   batch_size             required
 *   shuffle                False; if True, each pass has a new order
 *   seed                   of those orders; by default it is drawn from the process's random numbers
 *   last_batch             if that is not full: keep (the default: it is shorter), discard, pad (with zeros) or
 *                          roll_over (it is filled from the next pass, which goes on from there)
 *   num_parts, part_index  1 and 0; cut the rows into runs, and read one of them */
int MXAGDataIterCreateFromArrays(int num_arrays, NDArrayHandle *arrays, int num_params, const char **keys,
                                 const char **vals, DataIterHandle *out);

/** Closes the files. Batches that were handed out stay valid. */
int MXDataIterFree(DataIterHandle handle);

/** Ends the current pass, so that MXDataIterNext starts another. */
int MXDataIterBeforeFirst(DataIterHandle handle);

/** Reads a batch and gives 1, or gives 0 at the end of the pass. After a failure to read, such as a bad line, it fails
 * until MXDataIterBeforeFirst starts another pass. */
int MXDataIterNext(DataIterHandle handle, int *out);

/** The current batch's first array. Each batch has new memory, so its arrays may be kept or changed. */
int MXDataIterGetData(DataIterHandle handle, NDArrayHandle *out);

/** Its second array. Labels of one number each have shape (batch_size,). */
int MXDataIterGetLabel(DataIterHandle handle, NDArrayHandle *out);

/** All its arrays: the data and the label, or one for each array that the iterator was made from. */
int MXAGDataIterGetArrays(DataIterHandle handle, int *out_size, NDArrayHandle **out_arrays);

/** A number for each of its examples: the row, counted from 0, or the id of a picture's record. */
int MXDataIterGetIndex(DataIterHandle handle, uint64_t **out_index, uint64_t *out_size);

/** How many examples at its end are only there to fill it. */
int MXDataIterGetPadNum(DataIterHandle handle, int *pad);

/** How many batches a pass has, or -1 if that takes reading the file or differs from pass to pass. */
int MXAGDataIterGetLength(DataIterHandle handle, int64_t *out);

/* ---- Pictures. The library has no codec of its own, unless it was built with `make IMAGES=system` ---- */

/** The formats that a decoder is asked for. */
enum { MXAG_IMAGE_JPEG, MXAG_IMAGE_PNG };
enum { MXAG_IMAGE_INTERRUPTED = 1, MXAG_IMAGE_MESSAGE_BYTES = 256 };

/** Decodes the `size` bytes of a file, whose header the library has read, into `height` rows of `width` pixels of
 * `channels` bytes: grey (1), RGB (3), or with 4, RGBA from PNG and CMYK as stored from JPEG. It keeps the high byte of
 * 16-bit samples, drops an alpha channel that was not asked for, and ignores gamma, profiles and EXIF data.
 *
 * Returns 0; or -1 with a reason of less than MXAG_IMAGE_MESSAGE_BYTES in `message`; or MXAG_IMAGE_INTERRUPTED if the
 * user pressed Ctrl-C. It runs on several threads at once, the library's own among them. */
typedef int (*MXAGImageDecoder)(int format, const uint8_t *bytes, size_t size, int width, int height, int channels,
                                uint8_t *pixels, char *message, void *context);

/** Lends the process a decoder, which a library with the system's codecs does not use. NULL takes it back, and waits
 * for the calls that are using it, so a decoder must not do that itself. */
int MXAGSetImageDecoder(MXAGImageDecoder callback, void *context);

/* ---- What MXNet's frontends ask at start-up. The rest of MXNet's C API is exported too, but not declared here: those
 * functions fail with "not supported" ---- */

/** MXGetLastError, under NNVM's name. */
const char *NNGetLastError(void);

/** The process's environment. `*value` is NULL for a variable that is not set. */
int MXGetEnv(const char *name, const char **value);

/** Sets a variable, or removes it if `value` is NULL. Like setenv(), this is not thread-safe. */
int MXSetEnv(const char *name, const char *value);

/** Remembers the calling thread's number, which has no effect: there is no engine to batch work for. */
int MXEngineSetBulkSize(int bulk_size, int *prev_bulk_size);

/** Gives 1: a process is always a lone worker. */
int MXKVStoreIsWorkerNode(int *ret);

/** Gives 0. */
int MXKVStoreIsServerNode(int *ret);

/** Gives 0. */
int MXKVStoreIsSchedulerNode(int *ret);

/** Gives an empty list. */
int MXListFunctions(uint32_t *out_size, void ***out_array);

typedef void *MXNetFunctionHandle;
typedef void *MXNetObjectHandle;

/** Gives the names of the packed functions, through which MXNet's frontend calls np.zeros and np.tensordot:
 * `_npi.zeros` (shape, dtype, context), `_npi.tensordot` (a, b, axes), `_Integer` (an integer) and `_ADT` (objects).
 * The last two make the objects that stand for integers and tuples. */
int MXNetFuncListGlobalNames(int *out_size, const char ***out_array);

/** Gives the packed function of that name, or NULL if there is none. It lasts as long as the process. Finding one tells
 * the library that MXNet's frontend is its client. From then on, the calls without MXAG in their names give sparse
 * Executor outputs, and sparse results of `take`, `_square_sum` and `_contrib_quadratic`, where MXNet does. */
int MXNetFuncGetGlobal(const char *name, MXNetFunctionHandle *out);

/** Calls a packed function. Each argument, and the result, takes 8 bytes and has a type code: 0 for an int64_t, 4 for
 * None, 8 for an MXNetObjectHandle, 11 for a string and 14 for an NDArrayHandle. The caller frees the result. */
int MXNetFuncCall(MXNetFunctionHandle func, const int64_t *arg_values, const int *type_codes, int num_args,
                  int64_t *ret_val, int *ret_type_code);

/** Does nothing but check the handle, since every packed function is global. */
int MXNetFuncFree(MXNetFunctionHandle func);

/** Frees what `_Integer` or `_ADT` gave. */
int MXNetObjectFree(MXNetObjectHandle obj);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif /* MXAUTOGRAD_H */
