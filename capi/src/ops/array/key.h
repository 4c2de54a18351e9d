/* A key is what stands between the brackets of x[...]. This works out what it selects, by NumPy's rules. */
#pragma once

#include "dispatch/op.h"

typedef enum { KEY_INTEGER, KEY_SLICE, KEY_NEW_AXIS, KEY_ELLIPSIS, KEY_ARRAY } KeyKind;

typedef struct {
  KeyKind kind;
  int64_t start, stop, step; /* of a slice, where each may be NONE. An integer is its `start`. */
  Val array;                 /* positions, or a mask if it is bool */
} KeyItem;

#define WHOLE_AXIS ((KeyItem){KEY_SLICE, NONE, NONE, NONE, NO_VAL})

/* Enough to index every axis, to add as many new ones, and for an ellipsis. */
enum { MAX_KEY_ITEMS = 2 * MAX_DIMS + 1 };

/* An array in a key, and the axes [axis, end) that it indexes: one, or as many as a mask has. */
typedef struct {
  Val array;
  int axis, end;
} KeyArray;

/* The positions first, first + step... of one axis. An axis that an array indexes counts as whole. */
typedef struct {
  int64_t first, count, step;
  int place; /* the axis of the selection that a slice becomes; NOT_SLICED under an integer or an array */
} AxisRange;
enum { NOT_SLICED = -1 };

typedef struct {
  Shape whole; /* of the array that is indexed */
  AxisRange ranges[MAX_DIMS];
  Shape shape; /* of the selection, without the axes that the arrays give it */
  KeyArray arrays[MAX_KEY_ITEMS];
  int num_arrays;
  int arrays_place; /* those axes come before this one of `shape` */
  bool has_ellipsis;
} Key;

/* Fails with an IndexError, and returns false, if the items do not fit the shape. It reads no array's values. */
bool resolve_key(Scope *s, const Shape *whole, const KeyItem *items, int count, Key *key);

static inline bool takes_whole_axis(const Key *key, int axis) {
  return key->ranges[axis].count == key->whole.dim[axis] && key->ranges[axis].step == 1;
}

/* The same for every axis from `begin` on. */
bool takes_whole_axes(const Key *key, int begin);

/* Whether the key has no array, and selects consecutive whole rows. */
bool selects_rows(const Key *key);

/* Fails with an IndexError unless `index` lies in [-size, size). */
bool check_index(Scope *s, int64_t index, int axis, int64_t size);
