/* Symbols as MXNet's JSON. docs/files.md has the format. */
#pragma once

#include "formats/stream.h"
#include "symbol/graph.h"

/* Versions are numbered as MXGetVersion() does. */
enum { MXNET_VERSION = 10901 };

/* Reads any version. Owned by the scope; NULL on failure. `source` may be NULL if the scope has failed. */
Symbol *read_symbol(Source *source);

/* The setting in which MXNet keeps the graph of a `_CachedOp`, as JSON. */
#define GRAPH_AS_TEXT "subgraph"

/* As new_label(), without a name, but it also reads such a graph. */
Label *label_from_client(Scope *s, const Op *op, const Setting *settings, int count);

/* As scratch. `graph` may be NULL if the scope has failed. */
const char *symbol_json(Scope *s, const SymbolGraph *graph);

void save_symbol(Scope *s, const char *path, const SymbolGraph *graph);
