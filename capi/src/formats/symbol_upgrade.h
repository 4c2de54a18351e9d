/* What the nodes of older symbol files mean today. */
#pragma once

#include "base/text.h"
#include "symbol/symbol.h"

enum { UNVERSIONED = 800 }; /* files have said their version since 0.9 */

typedef struct {
  int version;
  bool numpy_shapes;
} Provenance;

typedef struct {
  const Op *op; /* NULL for a variable */
  const char *name;
  Setting *settings; /* which upgrading rewrites */
  int num_settings;
  const SymbolEntry *in;
  int num_in;
  Object *graphs; /* NULL, or its Subgraphs */
} StoredNode;

typedef struct {
  SymbolNode *variable; /* borrowed */
  int key;              /* its position in TWO_WAY_KEYS */
  size_t value;         /* where it starts in Handovers.values */
} Handover;

/* Settings that operators carry for their variables. They wait until the whole file is read, because each one that is
 * set copies the variable's label, and a variable may have any number of users. A zeroed one is empty. */
typedef struct {
  VECTOR(Handover) list;
  Text values;
} Handovers;

/* Owned by the scope; NULL on failure. */
SymbolNode *upgraded_node(Scope *s, Provenance provenance, const StoredNode *stored, Handovers *handovers);

/* Gives each variable the last value for each key. Frees `handovers`, also once the scope has failed. */
void finish_handovers(Scope *s, Handovers *handovers);
