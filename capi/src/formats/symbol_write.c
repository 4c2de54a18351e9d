#include <stdlib.h>

#include "formats/json.h"
#include "formats/save.h"
#include "formats/symbol_json.h"
#include "symbol/subgraphs.h"

/* The third number counts the writes that the input has had, which MXNet sets for auxiliary states. */
static void put_entry(Scope *s, Text *out, const SymbolGraph *graph, int position, int value, bool mutated) {
  const GraphNode *producer = graph_producer(graph, value);
  text_print(s, out, "%s[%d, %d, %d]", position ? ", " : "", graph->producers.items[value], value - producer->first_out,
             mutated && !producer->op);
}

static void put_settings(Scope *s, Text *out, const Label *label) {
  for (int i = 0; i < label->count; i++) {
    text_print(s, out, i ? ", " : "\"attrs\": {");
    json_quote(s, out, label->settings[i].key);
    text_print(s, out, ": ");
    json_quote(s, out, label->settings[i].value);
  }
  if (label->count > 0) text_print(s, out, "}, ");
}

/* NOLINTBEGIN(misc-no-recursion): subgraphs nest at most MAX_SUBGRAPH_DEPTH deep */
static void put_graph(Scope *s, Text *out, const SymbolGraph *graph);

static void put_node(Scope *s, Text *out, const SymbolGraph *graph, const GraphNode *node) {
  text_print(s, out, "    {\"op\": \"%s\", \"name\": ", node->op ? node->op->name : "null");
  json_quote(s, out, node->name);
  text_print(s, out, ", ");
  put_settings(s, out, node->label);
  text_print(s, out, "\"inputs\": [");
  const Subgraphs *subgraphs = subgraphs_of(node);
  for (int k = 0; k < node->num_in; k++) {
    bool mutated =
        subgraphs ? graph_producer(graph, node->in[k])->is_auxiliary : has_position(node->op->effects.mutates, k);
    put_entry(s, out, graph, k, node->in[k], mutated);
  }
  for (int k = 0; subgraphs && k < subgraphs->count && !label_get(node->label, GRAPH_AS_TEXT); k++) {
    text_print(s, out, k ? ", {" : "], \"subgraphs\": [{");
    put_graph(s, out, subgraphs->graphs[k]);
    text_print(s, out, "}");
  }
  text_print(s, out, "]}");
}

static void put_graph(Scope *s, Text *out, const SymbolGraph *graph) {
  text_print(s, out, "\n  \"nodes\": [");
  for (size_t i = 0; i < graph->nodes.count; i++) {
    text_print(s, out, i ? ",\n" : "\n");
    put_node(s, out, graph, &graph->nodes.items[i]);
  }
  text_print(s, out, "\n  ],\n  \"arg_nodes\": [");
  for (size_t i = 0; i < graph->inputs.count; i++) text_print(s, out, i ? ", %d" : "%d", graph->inputs.items[i]);
  text_print(s, out, "],\n  \"node_row_ptr\": [");
  for (size_t i = 0; i < graph->nodes.count; i++) text_print(s, out, "%d, ", graph->nodes.items[i].first_out);
  text_print(s, out, "%zu],\n  \"heads\": [", graph->producers.count);
  for (size_t i = 0; i < graph->heads.count; i++) put_entry(s, out, graph, (int)i, graph->heads.items[i], false);
  text_print(s, out, "]");
}

/* NOLINTEND(misc-no-recursion) */

const char *symbol_json(Scope *s, const SymbolGraph *graph) {
  if (!graph) return "";
  Text out = {0};
  text_print(s, &out, "{");
  put_graph(s, &out, graph);
  text_print(s, &out, ",\n  \"attrs\": {%s\"mxnet_version\": [\"int\", %d]}\n}\n",
             s->mode.numpy_shapes ? "\"is_np_shape\": [\"int\", 1], " : "", MXNET_VERSION);
  return text_finish(s, &out);
}

/* JSON spells a control character as \u0001, but MXNet's reader knows no \u and takes the character itself. */
static void write_for_mxnet(Sink *sink, const void *json) {
  const char *text = json;
  for (const char *escape; (escape = strchr(text, '\\'));) {
    bool is_control = escape[1] == 'u';
    sink_write(sink, text, (size_t)(escape - text) + (is_control ? 0 : 2));
    text = escape + 2;
    if (!is_control) continue;
    char digits[] = {text[2], text[3], '\0'};
    sink_write(sink, &(char){(char)strtol(digits, NULL, 16)}, 1);
    text += strlen("0001");
  }
  sink_write(sink, text, strlen(text));
}

void save_symbol(Scope *s, const char *path, const SymbolGraph *graph) {
  save_file(s, path, write_for_mxnet, symbol_json(s, graph));
}
