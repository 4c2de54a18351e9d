/* Saving a module's arrays, and loading them: all of them or none. */
#include "base/handle.h"
#include "services/module/layer.h"
#include "services/module/problems.h"
#include "tensor/sparse.h"

void save_module(Scope *s, Module *root, const char *path) {
  Entries entries = list_arrays(s, root);
  Val *arrays = SCRATCH(s, Val, entries.count);
  const char **names = SCRATCH(s, const char *, entries.count);
  for (int i = 0; i < entries.count && !s->failed; i++) {
    arrays[i] = entries.items[i].array;
    names[i] = entries.items[i].path;
    if (is_unset(arrays[i]))
      fail(s, "%.200s does not exist yet; call the module once, or give the layer its input's size", names[i]);
  }
  save_params(s, path, &(Params){entries.count, arrays, names});
}

/* ---- What does not fit ---- */

static DType dtype_to_load(const Entry *entry) {
  return is_unset(entry->array) ? layer_dtype(entry->module) : dtype_of(entry->array);
}

static bool check_fit(Problems *p, const Entry *entry, Val stored) {
  Scope *s = p->scope;
  Shape wanted = is_unset(entry->array) ? open_shape(s, entry->module, entry->name) : *shape_of(entry->array);
  DType dtype = dtype_to_load(entry);
  bool fits = wanted.ndim == ndim_of(stored) && dtype_is_float(dtype) == dtype_is_float(dtype_of(stored));
  for (int axis = 0; fits && axis < wanted.ndim; axis++)
    fits = wanted.dim[axis] == UNKNOWN || wanted.dim[axis] == dim_of(stored, axis);
  if (require_array(stored, entry->path) && !fits)
    note_problem(
        p, MISSHAPEN,
        scope_print(s, "%.100s (expected %s %s, got %s %s)", entry->path, dtype_name(dtype), shape_text(&wanted).text,
                    dtype_name(dtype_of(stored)), shape_text(shape_of(stored)).text));
  return fits && !s->failed;
}

/* The same for tied arrays: one handle under two names, or two handles over the same elements. */
static const void *tie_key(const Entry *entry) {
  return data_of(entry->array) && size_of(entry->array) > 0 ? data_of(entry->array) : entry->handle;
}

/* Whether two stored arrays would give a tied array the same values. They differ in size if it is tied to a part of
 * itself, such as its first row. */
static bool agree(const Entry *entry, Val first, Val second) {
  Scope *s = first.scope;
  size_t mark = scope_mark(s);
  first = in_dtype(densified(first), dtype_to_load(entry));
  second = in_dtype(densified(second), dtype_to_load(entry));
  size_t bytes = MIN(bytes_of(first), bytes_of(second));
  bool same = !s->failed && (!is_unset(entry->array) || shape_equal(shape_of(first), shape_of(second))) &&
              (bytes == 0 || memcmp(data_of(first), data_of(second), bytes) == 0);
  scope_unwind(s, mark);
  return same;
}

/* PyTorch's BatchNorm counts its batches, but reads the count only if it has no momentum. Ours always has one. */
static bool is_batch_count(const char *name) {
  const char *dot = strrchr(name, '.');
  return strcmp(dot ? dot + 1 : name, "num_batches_tracked") == 0;
}

/* The stored array for each entry, or an absent one. An array with several names needs only one of them stored,
 * and if more are, they must agree. */
static Val *match_stored(Problems *p, const Entries *entries, const Params *stored) {
  Scope *s = p->scope;
  NameMap positions = {0};
  PointerMap stored_at = {0}; /* by tie_key() */
  Val *sources = ZEROED_SCRATCH(s, Val, entries->count);
  for (int i = 0; i < entries->count && !s->failed; i++) name_map_put(s, &positions, entries->items[i].path, i);
  for (int k = 0; k < stored->count && !s->failed; k++) {
    const char *name = bare_name(stored->names[k]);
    int64_t i = name_map_get(&positions, name);
    if (i == NOT_FOUND) {
      if (!is_batch_count(name)) note_problem(p, EXTRA, scope_print(s, "%.100s", name));
      continue;
    }
    const Entry *entry = &entries->items[i];
    sources[entry->first_seen_at] = stored->arrays[k];
    if (!check_fit(p, entry, stored->arrays[k])) continue;
    int64_t twin = pointer_map_get(&stored_at, tie_key(entry));
    if (twin != NOT_FOUND && !agree(entry, stored->arrays[twin], stored->arrays[k]))
      note_problem(p, CONFLICTING,
                   scope_print(s, "%.100s (tied to %.100s, whose values differ)", name, stored->names[twin]));
    if (twin == NOT_FOUND || size_of(stored->arrays[k]) > size_of(stored->arrays[twin]))
      pointer_map_put(s, &stored_at, tie_key(entry), k);
  }
  name_map_free(&positions);
  pointer_map_free(&stored_at);
  for (int i = 0; i < entries->count && !s->failed; i++)
    if (entries->items[i].first_seen_at == i && !present(sources[i]))
      note_problem(p, MISSING, scope_print(s, "%.100s", entries->items[i].path));
  return sources;
}

/* ---- Loading ---- */

/* Does all that can fail. A source that others can see is copied, as it may be another of the module's own arrays. */
static Val prepare_to_load(const Entry *entry, Val source) {
  Val target = entry->array;
  if (!REQUIRE(source.scope, !is_sparse(target), "%.200s: expected a dense array to load into, got a sparse one",
               entry->path))
    return source;
  DType dtype = dtype_to_load(entry);
  if (!is_unshared(source.t) || dtype_of(source) != dtype) source = converted_copy(source, dtype);
  if (is_unset(target)) return entry->kind == STATE ? source : new_parameter(source, entry->kind == FROZEN);
  prepare_write(target);
  return source;
}

const char *load_module(Scope *s, Module *root, const Params *stored, bool strict) {
  if (!REQUIRE(s, !s->mode.trace, "a captured function cannot load a module; do so between calls") ||
      !REQUIRE(s, stored->names || stored->count == 0, "expected named arrays, got a list"))
    return "";
  Entries entries = list_arrays(s, root);
  Problems problems = {.scope = s};
  Val *sources = match_stored(&problems, &entries, stored);
  const char *report = finish_problems(&problems);
  if (problems.counts[MISSHAPEN] > 0 || problems.counts[CONFLICTING] > 0 || (strict && *report))
    fail_as(s, "ValueError", "the arrays do not fit the module, which is unchanged. %s", report);
  for (int i = 0; i < entries.count && !s->failed; i++)
    if (present(sources[i])) sources[i] = prepare_to_load(&entries.items[i], sources[i]);
  for (int i = 0; i < entries.count && !s->failed; i++) {
    if (!present(sources[i])) continue;
    if (is_unset(entries.items[i].array))
      handle_rebind(entries.items[i].handle, sources[i].t);
    else
      copy_values(entries.items[i].array, sources[i]);
  }
  return report;
}
