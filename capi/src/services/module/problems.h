/* The list of stored arrays that do not fit a module or a graph, short enough for one error message. */
#pragma once

#include "base/scope.h"
#include "base/text.h"

typedef enum { MISSING, EXTRA, MISSHAPEN, CONFLICTING, PROBLEM_KINDS } ProblemKind;

typedef struct {
  Scope *scope;
  int counts[PROBLEM_KINDS], shown[PROBLEM_KINDS];
  Text texts[PROBLEM_KINDS];
} Problems;

void note_problem(Problems *p, ProblemKind kind, const char *description);
/* As in "2 missing: a, b; 1 extra: c", or "" if there are none. It frees what the list holds. */
const char *finish_problems(Problems *p);
