#include "dispatch/registry.h"

#include <stdlib.h>

#include "base/text.h"

extern const Op *const *const operator_families[];

/* Fixed tables, so that looking an operator up can never fail for want of memory. A test checks that all names fit. */
enum { MAX_OPS = 2048, MAX_NAMES = 3072, NAME_BYTES = 64 << 10 };

typedef struct {
  const char *name;
  int op;
} Name;

static const Op *ops[MAX_OPS];
static void *handles[MAX_OPS];
static Name names[MAX_NAMES];
static const char *sorted_names[MAX_NAMES];
static char name_bytes[NAME_BYTES];
static int num_ops, num_names;
static size_t name_bytes_used;

static void add_names(const char *list) {
  for (Words words = {.rest = list}; next_word(&words);) {
    if (num_names == MAX_NAMES || name_bytes_used + (size_t)words.length >= NAME_BYTES) return;
    names[num_names++] = (Name){memcpy(name_bytes + name_bytes_used, words.word, (size_t)words.length), num_ops};
    name_bytes_used += (size_t)words.length + 1;
  }
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const Name *)a)->name, ((const Name *)b)->name);
}

__attribute__((constructor)) static void index_operators(void) {
  for (const Op *const *const *family = operator_families; *family; family++)
    for (const Op *const *op = *family; *op && num_ops < MAX_OPS; op++) {
      add_names((*op)->name);
      add_names((*op)->aliases);
      handles[num_ops] = (void *)&ops[num_ops];
      ops[num_ops++] = *op;
    }
  qsort(names, (size_t)num_names, sizeof(Name), compare_names);
  for (int i = 0; i < num_names; i++) sorted_names[i] = names[i].name;
}

int op_count(void) { return num_ops; }

static const Name *find_name(const char *name) {
  return bsearch(&(Name){name, 0}, names, (size_t)num_names, sizeof(Name), compare_names);
}

const Op *find_op(const char *name) {
  const Name *found = find_name(name);
  return found ? ops[found->op] : NULL;
}

const char *const *op_names(int *count) {
  *count = num_names;
  return sorted_names;
}

void *op_handle(const Op *op) { return (void *)&ops[find_name(op->name)->op]; }

void **op_handles(void) { return handles; }

const Op *op_of_handle(const void *handle) {
  uintptr_t offset = (uintptr_t)handle - (uintptr_t)ops;
  return offset < sizeof ops && offset % sizeof(Op *) == 0 ? ops[offset / sizeof(Op *)] : NULL;
}
