#include "ops/primitive/window.h"

#include "dispatch/kernel.h"
#include "dispatch/registry.h"
#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/cursor.h"
#include "ops/elementwise/arithmetic.h"

Window whole_window(const Shape *whole) {
  Window window = {*whole, *whole, *whole, 0};
  shape_strides(whole, window.stride.dim);
  return window;
}

Window diagonal_window(Scope *s, const Shape *whole, int rows, int columns, int64_t k) {
  Window window = whole_window(whole);
  int64_t first_row = MAX(-k, 0), first_column = MAX(k, 0);
  int64_t length = MAX(0, MIN(whole->dim[rows] - first_row, whole->dim[columns] - first_column));
  narrow_window(&window, rows, first_row, length, 1);
  narrow_window(&window, columns, first_column, length, 1);
  int64_t stride = window.stride.dim[rows] + window.stride.dim[columns];
  Shape *lists[] = {&window.extent, &window.stride};
  for (int i = 0; i < COUNT_OF(lists); i++) {
    shape_remove(lists[i], MAX(rows, columns));
    shape_remove(lists[i], MIN(rows, columns));
    shape_append(s, lists[i], i == 0 ? length : stride);
  }
  return window;
}

/* A walk between the window, on the given side, and a dense array of its extent. */
static StridedWalk window_walk(const Window *window, bool into_window) {
  StridedWalk walk = {.ndim = window->extent.ndim};
  memcpy(walk.extent, window->extent.dim, sizeof walk.extent);
  memcpy(into_window ? walk.to_stride : walk.from_stride, window->stride.dim, sizeof walk.extent);
  shape_strides(&window->extent, into_window ? walk.from_stride : walk.to_stride);
  return walk;
}

static char *first_element(Val whole, const Window *window) {
  return (char *)data_of(whole) + (size_t)window->offset * dtype_bytes(dtype_of(whole));
}

void write_window(Val whole, const Window *window, Val part) {
  if (whole.scope->failed || shape_size(&window->extent) == 0) return;
  StridedWalk walk = window_walk(window, true);
  if (size_of(part) == 1) memset(walk.from_stride, 0, sizeof walk.from_stride);
  copy_strided(walk, first_element(whole, window), data_of(part), dtype_of(whole));
}

/* Whether the window is long runs of elements, in rising order. */
static bool is_rising_runs(const StridedWalk *walk) {
  enum { LEAST_RUN = 64 };
  int last = walk->ndim - 1;
  int64_t reach = walk->extent[last];
  for (int axis = last - 1; axis >= 0; reach += (walk->extent[axis] - 1) * walk->to_stride[axis], axis--)
    if (walk->to_stride[axis] < reach) return false;
  return walk->to_stride[last] == 1 && walk->extent[last] >= LEAST_RUN;
}

void fill_around_window(Val whole, const Window *window, double value) {
  StridedWalk walk = window_walk(window, true);
  int64_t inside = shape_size(&window->extent);
  if (inside > 0) simplify_walk(&walk);
  if (inside == 0 || inside < size_of(whole) / 2 || !is_rising_runs(&walk)) {
    fill_values(whole, value);
    return;
  }
  if (!prepare_write(whole)) return;
  _Alignas(int64_t) char element[sizeof(int64_t)];
  write_element(element, dtype_of(whole), 0, value);
  int last = walk.ndim - 1;
  int64_t run = walk.extent[last], filled = 0;
  Cursor at = {0};
  for (int64_t done = 0; done <= inside; done += run, advance(&at, &walk, last)) {
    int64_t next = done < inside ? window->offset + at.to : size_of(whole);
    fill_elements((size_t)(next - filled), (char *)data_of(whole) + (size_t)filled * dtype_bytes(dtype_of(whole)),
                  dtype_of(whole), element);
    filled = next + run;
  }
}

void copy_within(Val whole, const Window *to, const Window *from) {
  if (whole.scope->failed || shape_size(&to->extent) == 0) return;
  StridedWalk walk = window_walk(to, true);
  memcpy(walk.from_stride, from->stride.dim, sizeof walk.from_stride);
  copy_strided(walk, first_element(whole, to), first_element(whole, from), dtype_of(whole));
}

static Window locate(const Op *op, const Val *in, const void *attrs) {
  return ((const WindowOp *)op)->locate(in, attrs);
}

void window_shape(const Call *c, Shape *out) { out[0] = locate(c->op, c->in, c->attrs).extent; }

int64_t window_view(const Call *c) {
  Window window = locate(c->op, c->in, c->attrs);
  if (shape_size(&window.extent) == 0) return 0;
  int64_t run = 1;
  for (int axis = window.extent.ndim - 1; axis >= 0; run *= window.extent.dim[axis--])
    if (window.extent.dim[axis] > 1 && window.stride.dim[axis] != run) return NOT_A_VIEW;
  return window.offset;
}

void window_kernel(const Call *c) {
  Window window = locate(c->op, c->in, c->attrs);
  copy_strided(window_walk(&window, false), data_of(c->out[0]), first_element(c->in[0], &window), dtype_of(c->in[0]));
}

typedef struct {
  Window window;
  double background;
} EmbedAttrs;

#define WINDOW_ATTRS(Struct, prefix)                                                                   \
  NAMED_ATTR("whole", Struct, prefix whole, TUPLE, REQUIRED, "The shape of the whole array."),         \
      NAMED_ATTR("extent", Struct, prefix extent, TUPLE, REQUIRED, "The shape of the window."),        \
      NAMED_ATTR("stride", Struct, prefix stride, TUPLE, REQUIRED, "Its step per axis, in elements."), \
      NAMED_ATTR("offset", Struct, prefix offset, INT, "0", "Where its first element is in the whole array.")

static ATTRS(window_attrs, Window, WINDOW_ATTRS(Window, ));
static ATTRS(embed_attrs, EmbedAttrs, WINDOW_ATTRS(EmbedAttrs, window.),
             ATTR(EmbedAttrs, background, FLOAT, "0", "The value outside the window."));

/* In doubles, which hold every sum exactly until it is far out of range. */
static bool stays_inside(const Window *window) {
  double lowest = (double)window->offset, highest = lowest;
  for (int axis = 0; axis < window->extent.ndim; axis++) {
    double reach = (double)(window->extent.dim[axis] - 1) * (double)window->stride.dim[axis];
    *(reach < 0 ? &lowest : &highest) += reach;
  }
  return lowest >= 0 && highest < (double)shape_size(&window->whole);
}

static bool check_window(Scope *s, const Window *window) {
  return check_shape(s, &window->whole) && check_shape(s, &window->extent) &&
         REQUIRE(
             s,
             window->stride.ndim == window->extent.ndim && (shape_size(&window->extent) == 0 || stays_inside(window)),
             "expected a window inside shape %s, got extent %s with stride %s from offset %lld",
             shape_text(&window->whole).text, shape_text(&window->extent).text, shape_text(&window->stride).text,
             (long long)window->offset);
}

static void require_size_of(Val x, const Shape *shape) {
  if (size_of(x) != shape_size(shape))
    fail(x.scope, "data: expected as many elements as shape %s, got shape %s", shape_text(shape).text,
         shape_text(shape_of(x)).text);
}

static Window given_window(const Val *in, const void *attrs) {
  const Window *window = attrs;
  if (check_window(in[0].scope, window)) require_size_of(in[0], &window->whole);
  return *window;
}

const WindowOp op_window = {{"_window", .attrs = &window_attrs, .inputs = "data", READS_WINDOW,
                             .doc = "A box of evenly spaced elements of the input."},
                            given_window};

static void embed_shape(const Call *c, Shape *out) {
  const Window *window = &((const EmbedAttrs *)c->attrs)->window;
  if (check_window(c->scope, window)) require_size_of(c->in[0], &window->extent);
  out[0] = window->whole;
}

/* A background other than 0 adds to the sum too, so the whole result is made apart first. */
static void add_with_background(const Call *c) {
  Val term = new_array(c->scope, shape_of(c->out[0]), dtype_of(c->out[0]));
  if (!c->scope->failed) run_kernel(&(Call){c->scope, c->op, c->attrs, c->in, c->num_in, 1, .out = &term});
  add_in_place(c->out[0], term);
}

static void embed_kernel(const Call *c) {
  const EmbedAttrs *a = c->attrs;
  if (c->accumulate && a->background != 0) {
    add_with_background(c);
    return;
  }
  Val part = c->in[0], whole = c->out[0];
  StridedWalk walk = window_walk(&a->window, true);
  bool overwrites = !c->accumulate && size_of(part) > 0 && writes_each_once(&walk);
  if (dtype_of(whole) == FLOAT16 && size_of(part) > 0 && !writes_each_once(&walk)) {
    run_converted(c, FLOAT32); /* in float16, a count would stop at 2048 */
    return;
  }
  if (overwrites && size_of(part) < size_of(whole)) fill_around_window(whole, &a->window, a->background);
  if (!overwrites && !c->accumulate) fill_values(whole, a->background);
  if (size_of(part) > 0)
    (overwrites ? copy_strided : add_strided)(walk, first_element(whole, &a->window), data_of(part), dtype_of(part));
}

static void embed_vjp(const Backward *b) {
  Val gradient = ReadWindow(b->out_grad[0], &((const EmbedAttrs *)b->attrs)->window);
  b->in_grad[0] = Reshape(gradient, shape_of(b->in[0]));
}

/* The same window in each item of a stack. */
static Window stacked_window(Scope *s, Window window, int64_t size) {
  window.whole = SHAPE(size, shape_size(&window.whole));
  shape_insert(s, &window.extent, 0, size);
  shape_insert(s, &window.stride, 0, window.whole.dim[1]);
  return window;
}

static bool embed_batch(const Batch *b) {
  const EmbedAttrs *a = b->attrs;
  Window window = stacked_window(b->scope, a->window, b->size);
  b->out[0] = Embed(b->in[0], &window, a->background);
  return true;
}

static void embed_jvp(const Forward *f) {
  f->out_tangent[0] = Embed(f->in_tangent[0], &((const EmbedAttrs *)f->attrs)->window, 0);
}

static const Op op_embed = {"_embed",
                            .attrs = &embed_attrs,
                            .inputs = "data",
                            .shape = embed_shape,
                            .kernel = embed_kernel,
                            .dtypes.kernel = ANY_DTYPE,
                            .shortcuts.accumulates = true,
                            .vjp = embed_vjp,
                            .batch = embed_batch,
                            .jvp = embed_jvp,
                            .doc = "Places the input in a window of a larger array, summing values that meet."};

void window_vjp(const Backward *b) {
  apply_as_gradient(b, 0, &op_embed, &(EmbedAttrs){locate(b->op, b->in, b->attrs), 0}, b->out_grad, 1);
}

bool window_batch(const Batch *b) {
  Window window = locate(b->op, b->item_in, b->attrs);
  if (b->in_batched[0]) window = stacked_window(b->scope, window, b->size);
  b->out[0] = ReadWindow(b->in[0], &window);
  b->out_batched[0] = b->in_batched[0];
  return true;
}

void window_jvp(const Forward *f) {
  Window window = locate(f->op, f->in, f->attrs);
  f->out_tangent[0] = ReadWindow(f->in_tangent[0], &window);
}

Val ReadWindow(Val x, const Window *window) { return APPLY(&op_window.op, window, x); }

Val Embed(Val part, const Window *window, double background) {
  return APPLY(&op_embed, (&(EmbedAttrs){*window, background}), part);
}

Val DiagonalMatrix(Val x, int64_t k) {
  Scope *s = x.scope;
  Shape shape = *shape_of(x);
  int64_t side = dim_of(x, -1) + MAX(k, -k);
  shape.dim[shape.ndim - 1] = side;
  shape_append(s, &shape, side);
  if (!check_shape(s, &shape)) return poison(s);
  Window window = diagonal_window(s, &shape, shape.ndim - 2, shape.ndim - 1, k);
  return Embed(x, &window, 0);
}

OPERATORS(window, &op_window.op, &op_embed);
