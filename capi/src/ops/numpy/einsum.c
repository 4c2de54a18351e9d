/* Reads einsum's subscripts. The letters are labels 0 to 51, in the order of ASCII, and an ellipsis takes the rest. */
#include "ops/numpy/contraction.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/copy.h"

enum { ALPHABET = 26, LETTERS = 2 * ALPHABET };
_Static_assert(LETTERS + MAX_DIMS <= MAX_LABELS, "every axis of an ellipsis has a label");

typedef struct {
  int64_t num_args;
  const char *subscripts;
} EinsumAttrs;
static ATTRS(einsum_attrs, EinsumAttrs, ATTR(EinsumAttrs, num_args, INT, "0", "How many operands there are."),
             ATTR(EinsumAttrs, subscripts, TEXT, "", "A letter for each axis, such as 'ij,jk->ik'."),
             IGNORED_ATTR("optimize"));

static int label_of(char letter) {
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' : letter >= 'a' && letter <= 'z' ? letter - 'a' + ALPHABET : -1;
}
static int letter_of(int64_t label) { return (int)(label < ALPHABET ? 'A' + label : 'a' + label - ALPHABET); }

/* The subscripts of one operand, or of the output. */
typedef struct {
  Shape letters;
  int ellipsis; /* how many letters come before it, or -1 */
} Term;

static Term read_term(Scope *s, const char **text) {
  Term term = {.ellipsis = -1};
  const char *at = *text;
  for (; *at && *at != ',' && strncmp(at, "->", 2) != 0 && !s->failed; at++) {
    if (label_of(*at) >= 0) {
      shape_append(s, &term.letters, label_of(*at));
    } else if (term.ellipsis < 0 && strncmp(at, "...", 3) == 0) {
      term.ellipsis = term.letters.ndim;
      at += 2;
    } else if (*at != ' ') {
      fail(s, "subscripts: expected letters and at most one '...' for each operand, got '%.100s'", *text);
    }
  }
  *text = at;
  return term;
}

/* Ellipses line up at their ends, as shapes do when they broadcast. */
static Shape with_ellipsis(Scope *s, Term term, int axes) {
  for (int i = 1; i <= axes; i++) shape_insert(s, &term.letters, term.ellipsis, MAX_LABELS - i);
  return term.letters;
}

typedef struct {
  int uses[MAX_LABELS];
  int64_t sizes[MAX_LABELS];
  int ellipsis_axes;
} Census;

static void count_labels(Scope *s, Census *census, const Factor *f, int operand) {
  for (int axis = 0; axis < f->labels.ndim && !s->failed; axis++) {
    int64_t label = f->labels.dim[axis], size = dim_of(f->x, axis), *known = &census->sizes[label];
    if (census->uses[label]++ == 0 || *known == 1) *known = size;
    int64_t expected = size == 1 ? 1 : *known;
    for (int earlier = 0; earlier < axis; earlier++)
      if (f->labels.dim[earlier] == label) expected = dim_of(f->x, earlier);
    if (size != expected)
      fail(s, "operand %d: expected size %lld for subscript '%s', got shape %s", operand, (long long)expected,
           label < LETTERS ? (char[]){(char)letter_of(label), 0} : "...", shape_text(shape_of(f->x)).text);
  }
}

static Factor read_operand(const Call *c, int operand, const char **text, Census *census) {
  Scope *s = c->scope;
  Factor f = {.x = c->in[operand]};
  Term term = read_term(s, text);
  int unnamed = ndim_of(f.x) - term.letters.ndim;
  if (!REQUIRE(s, term.ellipsis < 0 ? unnamed == 0 : unnamed >= 0,
               "operand %d: expected an axis for each of its %d subscripts, got shape %s", operand, term.letters.ndim,
               shape_text(shape_of(f.x)).text))
    return f;
  f.labels = with_ellipsis(s, term, unnamed);
  census->ellipsis_axes = MAX(census->ellipsis_axes, unnamed);
  count_labels(s, census, &f, operand);
  if (dtype_of(f.x) == FLOAT16) f.x = Cast(f.x, FLOAT32); /* rounded once, at the end */
  return f;
}

static Shape implicit_output(Scope *s, const Census *census) {
  Term term = {.ellipsis = 0};
  for (int label = 0; label < LETTERS; label++)
    if (census->uses[label] == 1) shape_append(s, &term.letters, label);
  return with_ellipsis(s, term, census->ellipsis_axes);
}

static Shape read_output(Scope *s, const char *text, Census *census) {
  const char *end = text;
  Term term = read_term(s, &end);
  if (*end) fail(s, "subscripts: expected one output after '->', got '%.100s'", text);
  if (term.ellipsis < 0 && census->ellipsis_axes > 0)
    fail(s, "subscripts: expected '...' in the output, since it stands for axes of the operands, got '%.100s'", text);
  for (int axis = 0; axis < term.letters.ndim; axis++) {
    int64_t label = term.letters.dim[axis];
    if (census->uses[label] == 0)
      fail(s, "subscripts: expected each letter of the output once, and in some operand, got '%c' in '%.100s'",
           letter_of(label), text);
    census->uses[label] = 0;
  }
  return s->failed ? SCALAR_SHAPE : with_ellipsis(s, term, census->ellipsis_axes);
}

static Val einsum(const Call *c) {
  Scope *s = c->scope;
  const char *subscripts = ((const EinsumAttrs *)c->attrs)->subscripts, *text = subscripts;
  if (!REQUIRE(s, c->num_in <= MAX_FACTORS, "expected at most %d operands, got %d", MAX_FACTORS, c->num_in))
    return c->in[0];
  Factor few[4], *factors = LOCAL_OR_SCRATCH(s, few, c->num_in);
  Census census = {0};
  for (int i = 0; i < c->num_in && !s->failed; i++) {
    factors[i] = read_operand(c, i, &text, &census);
    if (REQUIRE(s, (*text == ',') == (i + 1 < c->num_in),
                "subscripts: expected a term for each of %d operands, got '%.100s'", c->num_in, subscripts))
      text += *text == ',';
  }
  if (s->failed) return c->in[0];
  Shape output = *text ? read_output(s, text + strlen("->"), &census) : implicit_output(s, &census);
  return s->failed ? c->in[0] : Contract(factors, c->num_in, &output);
}

/* clang-format off */
OPERATORS(numpy_einsum,
  TWINS(einsum, "_npi_einsum", "data", &einsum_attrs, einsum, ANY_TYPE, .op.arity.variadic = true,
        DOC("Sums products over the axes that the output's subscripts leave out, in a cheap order.")));
/* clang-format on */
