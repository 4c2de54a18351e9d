/* Every operator, by name. */
#pragma once

#include "dispatch/op.h"

/* Ends a family's file and lists its operators, internal ones too: OPERATORS(family, &op_a, &op_b);
 * The build gathers these lines, so `OPERATORS(family,` must start a line. */
#define OPERATORS(family, ...) const Op *const family##_operators[] = {__VA_ARGS__, NULL}

#define DECLARE_FAMILY(family) extern const Op *const family##_operators[];
#define NAME_FAMILY(family) family##_operators,
#define FAMILY_TABLE(each) each(DECLARE_FAMILY) const Op *const *const operator_families[] = {each(NAME_FAMILY) NULL}

/* A name or an alias; NULL if there is none. */
const Op *find_op(const char *name);

/* Names and aliases, sorted. They live as long as the process. */
const char *const *op_names(int *count);

int op_count(void);

/* The handle that clients know a listed operator by, and the way back: NULL if it is no such handle. */
void *op_handle(const Op *op);
/* The handles of all op_count() operators, in a list that lasts. */
void **op_handles(void);
const Op *op_of_handle(const void *handle);
