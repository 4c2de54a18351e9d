/* What every entry point is made of: unwrap the arguments, make one call, publish the results.
 *
 *   Scope s;
 *   api_enter(&s, __func__);
 *   ret_array(&s, out, Detach(arg_array(&s, handle, "handle")));
 *   return api_leave(&s);
 *
 * All of these do nothing once the scope has failed, and none writes through a pointer that it has not checked. */
#pragma once

#include "abi/old_clients.h"
#include "dispatch/op.h"
#include "mxautograd.h"
#include "tensor/sparse.h"

void api_enter(Scope *s, const char *call);
/* Closes the scope. Returns 0, or sets the thread's last error, frees the handle lists that were made and returns -1.
 */
int api_leave(Scope *s);

/* The calling thread's flags, which each of its calls starts from. */
ClientMode *client_mode(void);
static inline Mode *thread_mode(void) { return &client_mode()->mode; }

/* Runs the whole body of a *Free function. */
int api_free(const char *call, const void *handle, const ObjectType *type);

/* Brackets a call into a client, which sees `mode`, and is captured if that has a trace. Fails if callbacks are nested
 * too deeply. Leaving ends any capture that the callback left open. */
bool enter_callback(Scope *s, Mode mode, ClientMode *outer);
void leave_callback(ClientMode outer);
/* Makes handles that the callback will own, and enters it. NULL, with none made, on failure. */
NDArrayHandle *enter_with_handles(Scope *s, Mode mode, const Val *values, int count, ClientMode *outer);
/* Frees handles to arrays, also in a failed scope. */
void free_handles(Scope *s, const NDArrayHandle *handles, int count);

/* Arguments. */
bool arg_pointer(Scope *s, const void *pointer, const char *name);
#define ARG_POINTER(s, pointer) arg_pointer(s, (const void *)(pointer), #pointer)
/* Checks the length of a list, and that the list is there unless it is empty. Returns the length, or 0 on failure. */
int arg_count(Scope *s, int64_t count, const void *list, const char *name);
/* Also checks that no entry is NULL. */
int arg_strings(Scope *s, int64_t count, const char *const *list, const char *name);
/* Two such lists of one length, which messages call "keys" and "vals". */
int arg_pairs(Scope *s, int64_t count, const char *const *keys, const char *const *vals);
const Op *arg_op(Scope *s, const void *handle, const char *name);
/* FLOAT32 on failure. */
DType arg_dtype(Scope *s, int code);
Val arg_array(Scope *s, NDArrayHandle handle, const char *name);
/* `count` comes from arg_count(). NULL on failure. In the second, a NULL handle gives an absent Val. */
Val *arg_arrays(Scope *s, int count, const NDArrayHandle *handles, const char *name);
Val *arg_optional_arrays(Scope *s, int count, const NDArrayHandle *handles, const char *name);
StorageType arg_storage_type(Scope *s, int code, const char *name);
/* The client's buffer of `size` elements as an array like `x`, for the length of the call. */
Val arg_buffer_like(Val x, const void *data, size_t size);
/* `dims` holds integers of `dim_bytes` bytes, 4 or 8, signed or not. */
Shape arg_shape(Scope *s, int64_t ndim, const void *dims, size_t dim_bytes, bool is_signed, const char *name);

/* Results. RET stores a plain value. */
#define RET(s, out, value) ((void)(ARG_POINTER(s, out) && (*(out) = (value), true)))

/* A new handle, or NULL for a NULL object. Nothing that can fail may follow it; use a list if something must. */
void ret_handle(Scope *s, void **out, void *object);
static inline void ret_array(Scope *s, NDArrayHandle *out, Val x) { ret_handle(s, out, x.t); }

/* Memory that is handed to the client stays on a shelf until a later call fills the same shelf. Each thread has these
 * shelves once for every entry point, so a result outlives all calls of other functions. MXNet shares its buffers among
 * functions, and so never keeps a result for longer. */
typedef enum { SHELF_HANDLES, SHELF_TEXT, SHELF_SHAPES, SHELF_CODES, SHELF_COUNT } Shelf;
void *ret_buffer(Scope *s, Shelf shelf, size_t count, size_t item_bytes);
/* The object to retain, to keep a buffer from ret_buffer() after it has left its shelf. */
Object *buffer_owner(void *buffer);
const char *ret_text(Scope *s, const char *text);
const char **ret_texts(Scope *s, const char *const *texts, size_t count);
/* A list of new handles, NULL for absent values. They are freed again if the call fails later. */
NDArrayHandle *ret_arrays(Scope *s, const Val *values, int count);
/* Stores such a list and its length, through pointers that the caller has checked. */
void ret_array_list(Scope *s, const Val *values, int count, int *out_count, NDArrayHandle **out_list);
void **ret_handles(Scope *s, const ObjectType *type, void *const *objects, int count);
static inline int storage_type_code(Val x) { return is_unset(x) ? MXAG_STORAGE_UNDEFINED : (int)storage_type_of(x); }
const int *ret_storage_types(Scope *s, const Val *values, int count);
