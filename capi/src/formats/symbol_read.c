#include "dispatch/registry.h"
#include "formats/foreign.h"
#include "formats/json.h"
#include "formats/symbol_json.h"
#include "formats/symbol_upgrade.h"
#include "symbol/subgraphs.h"

enum { MAX_JSON_BYTES = 1 << 30 };

typedef struct {
  Scope *scope;
  Provenance provenance;
  int depth; /* how many graphs this one lies in */
  VECTOR(SymbolNode *) nodes;
  VECTOR(Setting) settings;    /* of the node being read */
  VECTOR(SymbolEntry) entries; /* its inputs, or the heads */
  Handovers handovers;
} Reader;

/* [node, output], and since 0.9 a version, which tells us nothing. Only earlier nodes exist yet, so there is no cycle.
 */
static void read_entry(Reader *r, Json *json) {
  Scope *s = r->scope;
  int fields[2] = {0}, count = 0;
  for (bool more = json_open(json, '['); more; more = json_next(json, ']'), count++) {
    int field = json_index(json);
    if (count < COUNT_OF(fields)) fields[count] = field;
  }
  if (!REQUIRE(s, count == 2 || count == 3, "expected [node, output] or [node, output, version], got %d numbers",
               count) ||
      !REQUIRE(s, (size_t)fields[0] < r->nodes.count,
               "expected a reference to one of the %zu nodes before, got node %d", r->nodes.count, fields[0]))
    return;
  SymbolNode *node = r->nodes.items[fields[0]];
  if (REQUIRE(s, fields[1] < node->num_out, "expected one of the %d outputs of node %d, got output %d", node->num_out,
              fields[0], fields[1]))
    (void)VECTOR_PUSH(s, &r->entries, (SymbolEntry){node, fields[1]});
}

static void read_entries(Reader *r, Json *json) {
  r->entries.count = 0;
  for (bool more = json->at && json_open(json, '['); more; more = json_next(json, ']')) read_entry(r, json);
}

static void read_settings(Reader *r, Json *json) {
  for (bool more = json_open(json, '{'); more; more = json_next(json, '}')) {
    const char *key = json_key(json);
    (void)VECTOR_PUSH(r->scope, &r->settings, (Setting){key, json_string(json)});
  }
}

typedef struct {
  const char *op, *name;
  Json inputs, subgraphs; /* read last, when messages can name the node */
} NodeFields;

static NodeFields read_fields(Reader *r, Json *json) {
  NodeFields fields = {0};
  r->settings.count = 0;
  for (bool more = json_open(json, '{'); more; more = json_next(json, '}')) {
    const char *key = json_key(json);
    if (strcmp(key, "op") == 0) {
      fields.op = json_string(json);
    } else if (strcmp(key, "name") == 0) {
      fields.name = json_string(json);
    } else if (find_word("attrs,attr,param", key) >= 0) {
      read_settings(r, json);
    } else {
      Json value = *json;
      if (strcmp(key, "inputs") == 0) fields.inputs = value;
      if (strcmp(key, "subgraphs") == 0) fields.subgraphs = value;
      json_skip(json);
    }
  }
  return fields;
}

/* NOLINTBEGIN(misc-no-recursion): subgraphs nest at most MAX_SUBGRAPH_DEPTH deep */
static Symbol *read_graph(Json *json, Provenance provenance, int depth);

/* `_CachedOp` has its graph as the text of a setting. NULL if there is none. */
static Symbol *graph_in_settings(Scope *s, const Op *op, const Setting *settings, int count, int depth) {
  for (int i = count; find_attr(op->attrs, GRAPH_AS_TEXT) && i-- > 0;) {
    const char *text = settings[i].value;
    if (strcmp(settings[i].key, GRAPH_AS_TEXT) == 0)
      return read_graph(&(Json){s, text, text}, (Provenance){.version = UNVERSIONED}, depth + 1);
  }
  return NULL;
}

Label *label_from_client(Scope *s, const Op *op, const Setting *settings, int count) {
  Symbol *graph = graph_in_settings(s, op, settings, count, 0);
  Object *graphs = graph ? (Object *)new_subgraphs(s, &graph, 1) : NULL;
  return label_with_graphs(s, new_label(s, op, "", settings, count), graphs);
}

static void read_subgraphs(Reader *r, Json *json, StoredNode *node) {
  Scope *s = r->scope;
  Symbol *graphs[MAX_SUBGRAPHS];
  int count = 0, most = node->op && node->op->attrs ? node->op->attrs->num_graphs : 0;
  graphs[0] = most ? graph_in_settings(s, node->op, node->settings, node->num_settings, r->depth) : NULL;
  count += graphs[0] != NULL;
  for (bool more = json->at && json_open(json, '['); more; more = json_next(json, ']'))
    if (REQUIRE(s, count < most, "expected at most %d subgraphs, got more", most))
      graphs[count++] = read_graph(json, r->provenance, r->depth + 1);
  if (count > 0) node->graphs = (Object *)new_subgraphs(s, graphs, count);
}

static SymbolNode *read_node(Reader *r, Json *json) {
  Scope *s = r->scope;
  NodeFields fields = read_fields(r, json);
  if (!REQUIRE(s, fields.op && fields.name, "node %zu: expected an \"op\" and a \"name\", got no %s", r->nodes.count,
               fields.op ? "name" : "op"))
    return NULL;
  s->subject = scope_print(s, "%.150s%snode %zu, '%.100s'", s->subject ? s->subject : "", s->subject ? ": " : "",
                           r->nodes.count, fields.name);
  const Op *op = find_op(fields.op);
  bool is_variable = strcmp(fields.op, "null") == 0;
  if (!REQUIRE(s, op || is_variable, "expected an operator that this library has, got '%.200s'", fields.op))
    return NULL;
  read_entries(r, &fields.inputs);
  if (!REQUIRE(s, op || r->entries.count == 0, "expected no inputs for a variable, got %zu", r->entries.count))
    return NULL;
  if (op) s->subject = scope_print(s, "%s (%s)", s->subject, op->name);
  if (op) op = specialized_op(s, op, r->settings.items, (int)r->settings.count);
  StoredNode stored = {
      op, fields.name, r->settings.items, (int)r->settings.count, r->entries.items, .num_in = (int)r->entries.count};
  read_subgraphs(r, &fields.subgraphs, &stored);
  return upgraded_node(s, r->provenance, &stored, &r->handovers);
}

static void read_nodes(Reader *r, Json *json) {
  Scope *s = r->scope;
  const char *subject = s->subject;
  for (bool more = json_open(json, '['); more; more = json_next(json, ']')) {
    size_t mark = scope_mark(s);
    SymbolNode *node = scope_unwind_keeping(s, mark, read_node(r, json));
    s->subject = subject;
    (void)VECTOR_PUSH(s, &r->nodes, node);
  }
  finish_handovers(s, &r->handovers);
}

/* ["int", 10901] */
static int read_typed_number(Json *json) {
  if (!json_open(json, '[')) return 0;
  json_skip(json);
  int number = json_next(json, ']') ? json_index(json) : 0;
  while (json_next(json, ']')) json_skip(json);
  return number;
}

static void read_provenance(Json *json, Provenance *provenance) {
  for (bool more = json_open(json, '{'); more; more = json_next(json, '}')) {
    size_t mark = scope_mark(json->scope);
    const char *key = json_key(json);
    if (strcmp(key, "mxnet_version") == 0)
      provenance->version = read_typed_number(json);
    else if (strcmp(key, "is_np_shape") == 0)
      provenance->numpy_shapes = read_typed_number(json) != 0;
    else
      json_skip(json);
    scope_unwind(json->scope, mark);
  }
}

/* The version comes after the nodes and says how to read them, so a first pass only finds the parts. */
static Symbol *read_document(Reader *r, Json *json) {
  Scope *s = r->scope;
  Json nodes = {0}, heads = {0};
  for (bool more = json_open(json, '{'); more; more = json_next(json, '}')) {
    size_t mark = scope_mark(s);
    const char *key = json_key(json);
    if (strcmp(key, "nodes") == 0) nodes = *json;
    if (strcmp(key, "heads") == 0) heads = *json;
    if (strcmp(key, "attrs") == 0)
      read_provenance(json, &r->provenance);
    else
      json_skip(json);
    scope_unwind(s, mark);
  }
  if (r->depth == 0 && json_peek(json)) json_unexpected(json, "the end of the text");
  if (!REQUIRE(s, nodes.at && heads.at, "expected the JSON of a Symbol, got JSON without \"%s\"",
               nodes.at ? "heads" : "nodes"))
    return NULL;
  read_nodes(r, &nodes);
  const char *subject = s->subject;
  s->subject = scope_print(s, "%.200s%sheads", subject ? subject : "", subject ? ": " : "");
  read_entries(r, &heads);
  s->subject = subject;
  return new_symbol(s, r->entries.items, (int)r->entries.count);
}

static Symbol *read_graph(Json *json, Provenance provenance, int depth) {
  Scope *s = json->scope;
  if (!REQUIRE(s, depth <= MAX_SUBGRAPH_DEPTH, "expected subgraphs nested at most %d deep, got more",
               MAX_SUBGRAPH_DEPTH))
    return NULL;
  Reader reader = {s, provenance, .depth = depth};
  Symbol *symbol = read_document(&reader, json);
  VECTOR_FREE(&reader.nodes);
  VECTOR_FREE(&reader.settings);
  VECTOR_FREE(&reader.entries);
  return symbol;
}

/* NOLINTEND(misc-no-recursion) */

static size_t mark_length(const char *text) { return starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0; }

/* Looks at the opening alone, so that a large file of another kind is not read. */
static bool may_be_json(const Source *source) {
  char opening[OPENING_BYTES + 1] = "";
  memcpy(opening, source->opening, OPENING_BYTES);
  Json json = {source->scope, opening, opening + mark_length(opening)};
  return json_peek(&json) == '{' || json.at == opening + OPENING_BYTES;
}

Symbol *read_symbol(Source *source) {
  if (!source) return NULL;
  Scope *s = source->scope;
  if (!REQUIRE(s, may_be_json(source), "expected the JSON of a Symbol, got %s", describe_content(source)) ||
      !REQUIRE(s, source->size <= MAX_JSON_BYTES, "expected at most %d bytes of JSON, got %llu", MAX_JSON_BYTES,
               (unsigned long long)source->size))
    return NULL;
  size_t mark = scope_mark(s);
  const char *text = read_text(source, source->size, "JSON");
  if (!text) return NULL;
  text += mark_length(text);
  return scope_unwind_keeping(s, mark, read_graph(&(Json){s, text, text}, (Provenance){.version = UNVERSIONED}, 0));
}
