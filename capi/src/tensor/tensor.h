/* Tensors, and Val, the form in which code passes them around.
 *
 * A Tensor is a contiguous view of storage, or a sparse array, with a place in a graph. Only its elements change once
 * it is shared: marking a variable or recording into `out=` points the handle at a new Tensor. */
#pragma once

#include "tensor/shape.h"
#include "tensor/storage.h"

typedef struct Tensor {
  Object object;
  char *data;       /* NULL if there is no value: in a trace, or for an input that a rule did not ask to save */
  Storage *storage; /* NULL along with `data` */
  struct SparseCell *sparse; /* set in their place on a sparse array: see tensor/sparse.h */
  int64_t size;              /* elements */
  DType dtype;
  bool is_literal;          /* the library filled it with one number and nobody else can write to it */
  bool is_comparison;       /* a user's comparison made it, so its zeros and ones may be meant as a mask */
  uint16_t writes_seen;     /* the Storage.recorded_writes that its history accounts for */
  struct Node *node;        /* the operator or variable that it comes from; NULL for a constant */
  int output;               /* which of the node's outputs */
  _Atomic uint32_t serial;  /* tells constants apart on a tape; 0 until one records it */
  Object *gradient_history; /* on a marked variable: see autograd/variable.h */
  Device device;
  Shape shape; /* of UNKNOWN rank for a handle that holds no array yet */
} Tensor;

extern const ObjectType tensor_type;

/* A tensor that its scope keeps alive. After an error it is the poison value, a float32 of shape (1,) without data. */
typedef struct {
  Scope *scope;
  Tensor *t;
} Val;

/* See guard_allows(). */
typedef struct ElementGuard {
  bool (*allows)(Val x); /* fails the scope if not */
  uint32_t stamp;        /* marks the storage and the sparse arrays that are made while it stands guard; never 0 */
} ElementGuard;

static inline uint32_t guard_stamp(const Scope *s) { return UNLIKELY(s->mode.guard) ? s->mode.guard->stamp : 0; }

/* An absent value, such as a gradient that is zero. */
#define NO_VAL ((Val){NULL, NULL})
static inline bool present(Val x) { return x.t != NULL; }

Val poison(Scope *s);

static inline const Shape *shape_of(Val x) { return &x.t->shape; }
static inline int ndim_of(Val x) { return x.t->shape.ndim; }
static inline int64_t size_of(Val x) { return x.t->size; }
static inline DType dtype_of(Val x) { return x.t->dtype; }
static inline bool is_sparse(Val x) { return x.t->sparse != NULL; }
static inline void *data_of(Val x) { return x.t->data; }
static inline size_t bytes_of(Val x) { return (size_t)x.t->size * dtype_bytes(x.t->dtype); }

/* Negative axes count from the end. An axis that does not exist has size 1. */
static inline int64_t dim_of(Val x, int axis) {
  if (axis < 0) axis += ndim_of(x);
  return axis >= 0 && axis < ndim_of(x) ? x.t->shape.dim[axis] : 1;
}

/* Uninitialised elements. */
Val new_array(Scope *s, const Shape *shape, DType dtype);
/* A shape and a type, with no value. */
Val new_placeholder(Scope *s, const Shape *shape, DType dtype);
/* What a handle holds before an operator's result is written to it. */
Val new_unset(Scope *s);
static inline bool is_unset(Val x) { return ndim_of(x) == UNKNOWN; }

/* A constant over `data`, which lies in `storage`. With NULL for both it is a placeholder. */
Val new_view(Scope *s, Storage *storage, char *data, const Shape *shape, DType dtype);
/* A constant over the elements of `x` from `offset` on. The caller has checked that they are enough. */
Val view_of(Val x, const Shape *shape, int64_t offset);
/* A constant over all of `x`, which may be sparse. */
static inline Val alias_of(Val x) { return view_of(x, shape_of(x), 0); }

/* A tensor over the elements of `x` that has the place of `source` in a graph. */
Val with_history_of(Val x, Val source);

/* Has the scope hold a tensor that something else owns. */
Val hold(Scope *s, Tensor *tensor);
/* Unwinds to `mark`, keeping the `count` survivors alive. Absent ones are skipped. */
void unwind_keeping(Scope *s, size_t mark, Val *survivors, int count);

/* Every way to an array's elements leads through require_value() or a sparse array's parts, and both ask the mode's
 * guard if there is one. */
static inline bool guard_allows(Val x) { return LIKELY(!x.scope->mode.guard) || x.scope->mode.guard->allows(x); }

/* Fails, naming `argument`, if `x` has no elements to read. */
bool require_value(Val x, const char *argument);
/* The same, but a sparse array will do. */
static inline bool require_array(Val x, const char *argument) {
  return is_sparse(x) ? !x.scope->failed : require_value(x, argument);
}

/* Whether nothing else can see the elements of `x`, so that its one holder may overwrite them. */
static inline bool has_private_elements(const Tensor *x) {
  return x->storage && object_is_unshared(x) && object_is_unshared(x->storage) && !x->storage->is_borrowed &&
         !x->storage->is_watched && !x->is_literal;
}

/* The same, and it has no history. */
static inline bool is_unshared(const Tensor *x) { return has_private_elements(x) && !x->node; }

static inline bool overlaps(Val a, Val b) {
  if (UNLIKELY(is_sparse(a) || is_sparse(b))) return a.t->sparse == b.t->sparse;
  return (uintptr_t)a.t->data < (uintptr_t)b.t->data + bytes_of(b) &&
         (uintptr_t)b.t->data < (uintptr_t)a.t->data + bytes_of(a);
}

/* Call before changing the elements of an array that already has a value. */
bool prepare_write(Val x);

/* These write raw elements, outside any tape or trace, and call prepare_write() themselves. copy_values() converts
 * between types, and takes two arrays of one size, which may overlap. Any of them may be sparse. */
void copy_values(Val to, Val from);
void fill_values(Val to, double value);
/* A new constant with the values of `x`. */
Val converted_copy(Val x, DType dtype);
/* `x` itself if it has that dtype, to read. */
static inline Val in_dtype(Val x, DType dtype) { return dtype_of(x) == dtype ? x : converted_copy(x, dtype); }
