/* The tree of modules: members, their paths, freezing and modes. */
#include "services/module/module.h"

#include "base/handle.h"
#include "base/pattern.h"
#include "services/gradient_status.h"
#include "tensor/sparse.h"

static void members_destroy(void *self) {
  Members *members = self;
  for (int i = 0; i < members->count; i++) object_release(members->items[i].child);
  mem_free(members, members->bytes);
}

static void module_destroy(void *self) {
  Module *module = self;
  void *held[] = {module->options, module->declared, module->members.object,
                  module->mode,    module->freezes,  module->network};
  for (int i = 0; i < COUNT_OF(held); i++) object_release(held[i]);
  mem_free(module, sizeof *module);
}

static const ObjectType members_type = {"a module's members", members_destroy};
const ObjectType module_type = {"a module", module_destroy};

static Members *new_members(Scope *s, const Member *given, int count) {
  size_t bytes = sizeof(Members) + (size_t)count * sizeof(Member);
  for (int i = 0; i < count && !s->failed; i++) bytes += strlen(given[i].name) + 1;
  Members *members = scope_new_object(s, &members_type, bytes);
  if (!members) return NULL;
  members->bytes = bytes;
  members->count = count;
  char *room = (char *)&members->items[count];
  for (int i = 0; i < count; i++)
    members->items[i] = (Member){store_text(&room, given[i].name), object_retain(given[i].child), given[i].handle,
                                 .is_state = given[i].is_state};
  return members;
}

Module *new_module(Scope *s, const struct LayerType *type, ParsedAttrs *options, const Member *arrays, int count) {
  if (count > 0 && s->mode.trace)
    fail(s, "a captured function cannot make a module that has arrays, as later calls would not; make it beforehand");
  Members *declared = new_members(s, arrays, count);
  Switch *mode = new_switch(s, FOLLOWS_THREAD), *freezes = new_switch(s, 0);
  Module *module = scope_new_object(s, &module_type, sizeof *module);
  if (!module) return NULL;
  module->type = type;
  module->options = object_retain(options);
  module->declared = object_retain(declared);
  module->mode = object_retain(mode);
  module->freezes = object_retain(freezes);
  shared_set(&module->members, declared);
  return module;
}

void follow_handles(Module *module, void *const *handles) {
  for (int i = 0; i < module->declared->count; i++) module->declared->items[i].handle = handles[i];
}

/* ---- Listing ---- */

typedef VECTOR(Entry) EntryList;

/* Adds the members, and theirs in turn. It looks at no array. */
static void walk_members(Scope *s, EntryList *list, Module *root, const Members *members) {
  struct Level {
    Module *module;
    const Members *members;
    const char *path;
    int next;
  } levels[MAX_MODULE_DEPTH] = {{root, members, "", 0}};
  for (int depth = 0; depth >= 0 && !s->failed;) {
    struct Level *level = &levels[depth];
    if (level->next == level->members->count) {
      depth--;
      continue;
    }
    const Member *member = &level->members->items[level->next++];
    const char *path = depth == 0 ? member->name : scope_print(s, "%s.%s", level->path, member->name);
    Entry entry = {path, member->name, depth + 1, member->child ? member->child : level->module,
                   .handle = member->handle};
    if (REQUIRE(s, list->count < MAX_MODULE_ENTRIES, "expected at most %d modules and arrays, got more",
                MAX_MODULE_ENTRIES) &&
        VECTOR_PUSH(s, list, entry) && member->child &&
        REQUIRE(s, member->child != root, "%.200s: expected another module, got the one that contains it", path) &&
        REQUIRE(s, depth + 1 < MAX_MODULE_DEPTH, "expected modules nested at most %d deep, got more", MAX_MODULE_DEPTH))
      levels[++depth] = (struct Level){member->child, shared_get(s, &member->child->members), path, 0};
  }
}

void set_members(Scope *s, Module *module, const Member *members, int count) {
  NameMap seen = {0};
  for (int i = 0; i < count && !s->failed; i++)
    if (REQUIRE(s, name_map_get(&seen, members[i].name) == NOT_FOUND, "names: expected each once, got '%.100s' twice",
                members[i].name))
      name_map_put(s, &seen, members[i].name, i);
  name_map_free(&seen);
  Members *replacement = new_members(s, members, count);
  EntryList cycle_check = {0};
  walk_members(s, &cycle_check, module, replacement);
  VECTOR_FREE(&cycle_check);
  if (!s->failed) shared_set(&module->members, replacement);
}

/* `guess` is tried first: a checkpoint has thousands of arrays, which mostly come in the declared order. */
static Member *find_declared(const Module *module, const char *name, Member *guess) {
  Member *begin = module->declared->items, *end = begin + module->declared->count;
  if (guess && guess < end && strcmp(guess->name, name) == 0) return guess;
  for (Member *member = begin; member < end; member++)
    if (strcmp(member->name, name) == 0) return member;
  return NULL;
}

static void look_at_array(Scope *s, Entry *entry) {
  const Entry *before = entry - 1;
  bool follows_sibling = before->declared && before->module == entry->module;
  entry->declared = find_declared(entry->module, entry->name, follows_sibling ? before->declared + 1 : NULL);
  entry->array = (Val){s, handle_pin(s, entry->handle, &tensor_type, entry->path, -1)};
  if (s->failed) return;
  const Variable *variable = variable_of(entry->array.t->node);
  const Member *declared = entry->declared;
  read_switch(s, entry->module->freezes);
  bool is_frozen = variable ? variable->request == GRAD_NULL : declared && declared->starts_frozen;
  entry->kind = (declared ? declared->is_state : !variable) ? STATE : is_frozen ? FROZEN : TRAINABLE;
}

static Entries list_tree(Scope *s, Module *root, bool with_modules) {
  EntryList list = {0};
  PointerMap seen = {0};
  if (!s->failed && VECTOR_PUSH(s, &list, (Entry){"", "", .module = root}))
    walk_members(s, &list, root, shared_get(s, &root->members));
  Entries entries = {0, SCRATCH(s, Entry, list.count)};
  for (size_t i = 0; i < list.count && !s->failed; i++) {
    Entry *entry = &list.items[i];
    if (entry->handle) {
      look_at_array(s, entry);
      if (pointer_map_get(&seen, entry->handle) == NOT_FOUND) pointer_map_put(s, &seen, entry->handle, entries.count);
      entry->first_seen_at = (int)pointer_map_get(&seen, entry->handle);
    }
    if (entry->handle || with_modules) entries.items[entries.count++] = *entry;
  }
  pointer_map_free(&seen);
  VECTOR_FREE(&list);
  return s->failed ? (Entries){0} : entries;
}

Entries list_entries(Scope *s, Module *root) { return list_tree(s, root, true); }
Entries list_arrays(Scope *s, Module *root) { return list_tree(s, root, false); }

/* ---- Freezing ---- */

static Val marked(Val x, Val buffer, bool is_frozen) {
  Val leaf = mark_variable(x, buffer, is_frozen ? GRAD_NULL : GRAD_WRITE);
  if (!x.scope->failed) note_gradient_gone(x.scope, variable_of(leaf.t->node));
  return leaf;
}

Val new_parameter(Val x, bool is_frozen) {
  return marked(x, new_zeros(x.scope, DENSE, shape_of(x), dtype_of(x)), is_frozen);
}

static bool refuse_in_capture(Scope *s, const char *action) {
  return REQUIRE(s, !s->mode.trace, "a captured function cannot %s, as later calls would not; do so between calls",
                 action);
}

void freeze_module(Scope *s, Module *root, const char *pattern, bool frozen) {
  refuse_in_capture(s, "freeze or unfreeze a module");
  Entries arrays = list_arrays(s, root);
  Val *successors = ZEROED_SCRATCH(s, Val, arrays.count);
  bool any = false;
  for (int i = 0; i < arrays.count && !s->failed; i++) {
    const Entry *entry = &arrays.items[i];
    if (entry->kind == STATE || !matches_pattern(pattern, entry->path)) continue;
    any = true;
    if ((entry->kind == FROZEN) == frozen) continue;
    const Variable *variable = variable_of(entry->array.t->node);
    successors[i] = is_unset(entry->array) ? entry->array
                    : variable             ? marked(entry->array, (Val){s, variable->gradient}, frozen)
                                           : new_parameter(entry->array, frozen);
  }
  if (!REQUIRE(s, any || strcmp(pattern, "*") == 0, "pattern: expected one that matches a parameter, got '%.100s'",
               pattern))
    return;
  for (int i = 0; i < arrays.count; i++) {
    if (!present(successors[i])) continue;
    arrays.items[i].module->freezes->value++;
    if (arrays.items[i].declared) arrays.items[i].declared->starts_frozen = frozen;
    if (!is_unset(successors[i])) handle_rebind(arrays.items[i].handle, successors[i].t);
  }
}

/* ---- Modes ---- */

static _Thread_local bool modes_are_overridden;

bool override_module_modes(bool overrides) {
  bool previous = modes_are_overridden;
  modes_are_overridden = overrides;
  return previous;
}

void set_module_mode(Scope *s, Module *root, int mode) {
  if (!REQUIRE(s, mode >= FOLLOWS_THREAD && mode <= TRAINS, "mode: expected -1, 0 or 1, got %d", mode)) return;
  refuse_in_capture(s, "set a module's mode");
  EntryList list = {0};
  if (!s->failed) walk_members(s, &list, root, shared_get(s, &root->members));
  for (size_t i = 0; i < list.count && !s->failed; i++) list.items[i].module->mode->value = mode;
  if (!s->failed) root->mode->value = mode;
  VECTOR_FREE(&list);
}

bool module_is_training(Scope *s, const Module *module) {
  int mode = modes_are_overridden ? FOLLOWS_THREAD : read_switch(s, module->mode);
  return mode == FOLLOWS_THREAD ? s->mode.training : mode == TRAINS;
}
