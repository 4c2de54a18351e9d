/* An operator's attributes: a plain structure, and a table that describes it for parsing, printing, comparing and docs.
 *
 *   typedef struct { int64_t axis; bool keepdims; } ArgmaxAttrs;
 *   ATTRS(argmax_attrs, ArgmaxAttrs,
 *         ATTR(ArgmaxAttrs, axis, OPTIONAL_INT, "None", "The axis to search."),
 *         ATTR(ArgmaxAttrs, keepdims, BOOL, "False", "Keep that axis, with size 1."));
 *
 * The table's order is the positional signature. Internal operators have tables too, so that any graph can be saved. */
#pragma once

#include <math.h>

#include "tensor/shape.h"

/* None, as an OPTIONAL_INT or inside a TUPLE. */
#define NONE INT64_MIN
/* None as an OPTIONAL_FLOAT is NAN. A NaN that the client gave, as in nan_to_num(x, posinf=nan), is held as -NAN. */
static inline bool is_none(double number) { return isnan(number) && !signbit(number); }
#define REQUIRED NULL

/* Larger integers are refused when parsed, so sums and small multiples of attributes cannot overflow. */
#define MAX_ATTR_INT ((int64_t)1 << 53)

typedef struct {
  int64_t count;
  const double *items;
} Numbers;

/* Each kind, and the type of its field. */
typedef enum {
  ATTR_INT,            /* int64_t */
  ATTR_OPTIONAL_INT,   /* int64_t; NONE */
  ATTR_FLOAT,          /* double */
  ATTR_OPTIONAL_FLOAT, /* double; see is_none() */
  ATTR_BOOL,           /* bool */
  ATTR_OPTIONAL_BOOL,  /* int; None is -1 */
  ATTR_CHOICE,         /* int: a position in `choices` */
  ATTR_DTYPE,          /* DType; None is DTYPE_UNKNOWN */
  ATTR_TUPLE,          /* Shape; None has UNKNOWN rank */
  ATTR_SLICE_TUPLE,    /* the same, and an entry may be NONE */
  ATTR_NUMBERS,        /* Numbers: a list of any length */
  ATTR_TEXT,           /* const char *, never NULL */
  ATTR_CONTEXT,        /* no field: labels the outputs */
  ATTR_IGNORED,        /* no field: accepted because MXNet's clients send it */
} AttrKind;

#define FIELD_INT int64_t
#define FIELD_OPTIONAL_INT int64_t
#define FIELD_FLOAT double
#define FIELD_OPTIONAL_FLOAT double
#define FIELD_BOOL bool
#define FIELD_OPTIONAL_BOOL int
#define FIELD_CHOICE int
#define FIELD_DTYPE DType
#define FIELD_TUPLE Shape
#define FIELD_SLICE_TUPLE Shape
#define FIELD_NUMBERS Numbers
#define FIELD_TEXT const char *

typedef struct {
  const char *name;
  AttrKind kind : 16;
  unsigned exact_offset : 16; /* see EXACT_ATTR; 0 for any other */
  uint32_t offset;
  const char *fallback; /* the default, as a client would write it, or REQUIRED */
  const char *doc;
  const char *choices;
} Attr;

typedef struct AttrTable {
  size_t bytes;
  int count;
  const Attr *attrs;
  /* How many graphs the operator holds, as a loop holds its body. Unless this is 0, the structure starts with a pointer
   * to the Object that has them, which whatever keeps a copy of the structure retains. */
  int num_graphs;
} AttrTable;

/* Does not compile if the field's type is not the kind's. */
#define CHECKED_OFFSET(Struct, field, kind) _Generic(((Struct *)0)->field, FIELD_##kind : offsetof(Struct, field))

#define NAMED_ATTR(name, Struct, field, kind, fallback, doc) \
  { name, ATTR_##kind, 0, CHECKED_OFFSET(Struct, field, kind), fallback, doc, NULL }
#define ATTR(Struct, field, kind, fallback, doc) NAMED_ATTR(#field, Struct, field, kind, fallback, doc)
#define NAMED_CHOICE_ATTR(name, Struct, field, choices, fallback, doc) \
  { name, ATTR_CHOICE, 0, CHECKED_OFFSET(Struct, field, CHOICE), fallback, doc, choices }
#define CHOICE_ATTR(Struct, field, choices, fallback, doc) \
  NAMED_CHOICE_ATTR(#field, Struct, field, choices, fallback, doc)
/* A FLOAT or OPTIONAL_FLOAT that may stand for an element of an int64 array. A double rounds integers from 2^53 on, so
 * such a one is also kept in the int64_t field `exact`, which is 0 otherwise. */
#define EXACT_ATTR(name, Struct, field, exact, kind, fallback, doc) \
  { name, ATTR_##kind, CHECKED_OFFSET(Struct, exact, INT), CHECKED_OFFSET(Struct, field, kind), fallback, doc, NULL }
#define CONTEXT_ATTR \
  { "ctx", ATTR_CONTEXT, .fallback = "", .doc = "The context of the result, such as cpu(0)." }
#define IGNORED_ATTR(name) \
  { name, ATTR_IGNORED, .fallback = "None", .doc = "Accepted for compatibility; has no effect." }

/* Defines `const AttrTable name`. Put `static` before it unless other families share it. */
#define ATTRS(name, Struct, ...) GRAPH_ATTRS(name, Struct, 0, __VA_ARGS__)
#define GRAPH_ATTRS(name, Struct, num_graphs, ...)                                             \
  const AttrTable name = {sizeof(Struct), (int)(sizeof((Attr[]){__VA_ARGS__}) / sizeof(Attr)), \
                          (const Attr[]){__VA_ARGS__}, num_graphs}

/* See AttrTable.num_graphs. NULL if there are none. */
static inline Object *attrs_graphs(const AttrTable *table, const void *attrs) {
  return table && UNLIKELY(table->num_graphs) ? *(Object *const *)attrs : NULL;
}

static inline void *attr_field(const Attr *attr, const void *attrs) { return (char *)attrs + attr->offset; }

/* The `exact` field of an EXACT_ATTR, and 0 for any other. */
static inline int64_t attr_exact(const Attr *attr, const void *attrs) {
  return attr->exact_offset ? *(const int64_t *)((const char *)attrs + attr->exact_offset) : 0;
}

/* NULL if the table, which may be NULL, has no such attribute. */
const Attr *find_attr(const AttrTable *table, const char *name);

/* The size of a copy that holds its own lists and texts, as a multiple of 8; and that copy, made in `to`. */
size_t attrs_copy_bytes(const AttrTable *table, const void *attrs);
void *attrs_copy(const AttrTable *table, void *to, const void *attrs);

bool attrs_equal(const AttrTable *table, const void *a, const void *b);

/* The bytes that say a field's value: for a tuple, a list or a text, its items. A tuple that is None has a negative
 * length. */
typedef struct {
  const void *data;
  int64_t length;
} AttrBytes;
AttrBytes attr_bytes(const Attr *attr, const void *attrs);
