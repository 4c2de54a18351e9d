/* The casts that automatic mixed precision inserts. They leave integers and booleans alone. */
#include "dispatch/registry.h"
#include "ops/primitive/copy.h"

typedef struct {
  DType dtype;
  int64_t num_outputs;
  bool cast_narrow;
} AmpAttrs;
static ATTRS(cast_attrs, AmpAttrs, ATTR(AmpAttrs, dtype, DTYPE, REQUIRED, "The type of the result."));
static ATTRS(multicast_attrs, AmpAttrs, ATTR(AmpAttrs, num_outputs, INT, REQUIRED, "How many arrays there are."),
             ATTR(AmpAttrs, cast_narrow, BOOL, "False", "Choose the narrowest type instead of the widest."));

static void cast_floats(const Call *c, DType dtype) {
  for (int i = 0; i < c->num_in; i++) c->out[i] = dtype_is_float(dtype_of(c->in[i])) ? Cast(c->in[i], dtype) : c->in[i];
}

static void cast_body(const Call *c) { cast_floats(c, ((const AmpAttrs *)c->attrs)->dtype); }

static DType cast_dtype(const Op *op, const void *attrs, DType input, int output) {
  return dtype_is_float(input) ? dtype_from_attr(op, attrs, input, output) : input;
}

static const Op op_amp_cast = {"amp_cast",
                               .attrs = &cast_attrs,
                               .inputs = "data",
                               .infer = infer_like_first,
                               .dtypes.output = cast_dtype,
                               .body = cast_body,
                               .doc = "Converts an array of floats to another dtype."};

static int count_arrays(const void *attrs) { return as_count(((const AmpAttrs *)attrs)->num_outputs); }

/* The wider of two dtypes, or the narrower if the attributes say so. Only floats count. */
static DType preferred(const AmpAttrs *a, DType chosen, DType other) {
  if (!dtype_is_float(chosen)) return other;
  return dtype_is_float(other) && (dtype_bytes(other) < dtype_bytes(chosen)) == a->cast_narrow ? other : chosen;
}

static void multicast_body(const Call *c) {
  DType chosen = DTYPE_UNKNOWN;
  for (int i = 0; i < c->num_in; i++) chosen = preferred(c->attrs, chosen, dtype_of(c->in[i]));
  cast_floats(c, chosen);
}

static void multicast_dtypes(Scope *s UNUSED, const Op *op UNUSED, const void *attrs, const DType *in, int num_in,
                             DType *out) {
  DType chosen = DTYPE_UNKNOWN;
  for (int i = 0; i < num_in; i++) chosen = preferred(attrs, chosen, in[i]);
  for (int i = 0; i < num_in; i++) out[i] = dtype_is_float(in[i]) ? chosen : in[i];
}

static void multicast_infer(const Inference *i) {
  for (int k = 0; k < i->num_in; k++) unify_input(i, k, &i->out[k]);
}

static const Op op_amp_multicast = {"amp_multicast",
                                    .attrs = &multicast_attrs,
                                    .inputs = "data",
                                    .arity.variadic = true,
                                    .arity.count_inputs = count_arrays,
                                    .arity.count_outputs = count_arrays,
                                    .dtypes.free_inputs = ALL_POSITIONS,
                                    .infer = multicast_infer,
                                    .dtypes.choose = multicast_dtypes,
                                    .body = multicast_body,
                                    .doc = "Converts the arrays of floats to the widest of their types."};

OPERATORS(mixed_precision, &op_amp_cast, &op_amp_multicast);
