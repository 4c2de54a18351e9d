/* A Module is a layer, a loaded checkpoint or a container, with named arrays and named Modules inside it.
 *
 * Like an optimizer, it follows the client's handles and holds no claim on them. Marking a variable points its handle
 * at a new tensor, and so does the first call of a layer whose input size was left open: until then its handles hold no
 * array. Whoever has such a handle, such as an optimizer, sees the array as soon as it exists.
 *
 * module.c has the tree, layer.c makes layers, call.c calls modules, state.c saves and loads, problems.c lists what
 * does not fit, and summary.c prints. checkpoint.c makes a module of a Symbol, and export.c a Symbol of a module. The
 * other files hold the table of layers, a family each, and spelling.c has what their rows are written with. */
#pragma once

#include "autograd/segment.h"
#include "base/shared.h"
#include "compile/closure.h"
#include "dispatch/attr_text.h"
#include "dispatch/random_stream.h"
#include "formats/params.h"

typedef struct Module Module;

enum { MAX_MODULE_DEPTH = 64, MAX_MODULE_ENTRIES = 1 << 18 };
/* The codes of the public header. */
enum { FOLLOWS_THREAD = -1, PREDICTS, TRAINS };
typedef enum { TRAINABLE, FROZEN, STATE } ArrayKind;

typedef struct {
  const char *name;
  Module *child; /* NULL for an array */
  void *handle;
  bool is_state;             /* this and the next are only for Module.declared */
  atomic_bool starts_frozen; /* it was frozen before it existed */
} Member;

/* It is replaced whole, so a reader never sees one that another thread is changing. The names follow the items. */
typedef struct {
  Object object;
  size_t bytes;
  int count;
  Member items[];
} Members;

struct Module {
  Object object;
  const struct LayerType *type;
  ParsedAttrs *options;
  Members *declared; /* the arrays that a call needs, in the order in which it takes them */
  Shared members;    /* at first, those same ones */
  Switch *mode;
  Switch *freezes;   /* rises with each freeze, so that jit captures anew when the frozen parameters change */
  RandomStream keys; /* one for each declared array, so its first values do not depend on when it is made */
  Object *network;   /* of a checkpoint */
};

extern const ObjectType module_type;

/* ---- The tree. Whatever these return is owned by the scope, and NULL or empty on failure ---- */

Module *new_module(Scope *s, const struct LayerType *type, ParsedAttrs *options, const Member *arrays, int count);

/* Has a new module follow these handles, one for each declared array. */
void follow_handles(Module *module, void *const *handles);

void set_members(Scope *s, Module *module, const Member *members, int count);

/* A module or an array, somewhere in a tree. */
typedef struct {
  const char *path, *name; /* "encoder.0.weight" and "weight"; both "" for the root */
  int depth;
  Module *module; /* an array's is the one that holds it */
  void *handle;   /* NULL for a module, which has none of the rest */
  Val array;
  Member *declared; /* NULL unless the module's own call needs it */
  ArrayKind kind;
  int first_seen_at; /* the first entry with the same handle */
} Entry;

typedef struct {
  int count;
  Entry *items;
} Entries;

/* Each module is followed by its members, in their order. */
Entries list_entries(Scope *s, Module *root);
/* The arrays alone. */
Entries list_arrays(Scope *s, Module *root);

/* A variable over the elements of `x`, with a new gradient buffer. */
Val new_parameter(Val x, bool is_frozen);
/* `pattern` must match the path of at least one parameter; in it, * stands for any text. */
void freeze_module(Scope *s, Module *root, const char *pattern, bool frozen);

void set_module_mode(Scope *s, Module *root, int mode);
bool module_is_training(Scope *s, const Module *module);
/* While it is set, the calling thread's modules follow its mode, whatever their own. Returns the previous setting. */
bool override_module_modes(bool overrides);

const char *module_summary(Scope *s, Module *root);

/* ---- Making and calling ---- */

/* `keys` has NULL for an option that is given by position. `*arrays` gets a value for each declared array. */
Module *new_layer(Scope *s, const char *type, int count, const char *const *keys, const char *const *values,
                  Val **arrays);

typedef struct {
  int count, num_required;
  const char *const *names;
  bool need_names; /* they have no agreed order */
} ModuleInputs;
ModuleInputs module_inputs(Scope *s, const Module *module);

typedef struct {
  int num_in;
  const char *const *keys; /* NULL, or with NULL for an input that is given by position */
  const Val *in;           /* an optional one may be absent */
  void *const *handles;    /* of the declared arrays; NULL for the members that have their names */
} ModuleCall;
Val *call_module(Scope *s, Module *module, const ModuleCall *call, int *num_out);

/* ---- Files ---- */

void save_module(Scope *s, Module *root, const char *path);
/* Changes all or nothing. Returns a sentence about what is missing or left over, which is an error if `strict`. */
const char *load_module(Scope *s, Module *root, const Params *stored, bool strict);

typedef struct {
  const char *prefix;
  int epoch;
} CheckpointName;
typedef struct {
  int count;
  const char *const *items;
} Names;

Module *load_checkpoint(Scope *s, CheckpointName name, Names inputs, Names outputs, Val **arrays);
void export_module(Scope *s, Module *root, CheckpointName name, Segment *forward, Names inputs, const Val *examples);
