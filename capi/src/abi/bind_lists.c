#include "abi/bind_lists.h"

#include "base/text.h"
#include "compile/replay.h"

const int *arg_positions(Scope *s, const SymbolGraph *graph, Named list, const char *name, bool strict) {
  int count = arg_strings(s, arg_count(s, list.count, list.values, name), list.names, name);
  return (strict ? match_inputs : match_known_inputs)(s, graph, list.names, count);
}

static InputRole role_of(const SymbolGraph *graph, int input) {
  return input_node(graph, input)->is_auxiliary ? AUXILIARY_STATES : ARGUMENTS;
}

const int *arg_positions_for(Scope *s, const SymbolGraph *graph, InputRole role, Named list, const char *name,
                             bool strict) {
  const int *by_name = list.names ? arg_positions(s, graph, list, name, strict) : NULL;
  int count = arg_count(s, list.count, list.values, name);
  int *positions = s->failed ? NULL : SCRATCH(s, int, input_count(graph));
  if (!positions) return NULL;
  size_t expected = (role == ARGUMENTS ? graph->arguments : graph->auxiliaries).count;
  if (!by_name && count > 0 && (size_t)count != expected)
    fail_as(s, "ValueError", "%s: expected %zu entries, got %d", name, expected, count);
  for (int i = 0, next = 0; i < input_count(graph); i++) {
    bool belongs = role_of(graph, i) == role;
    positions[i] = !belongs || count == 0 ? NOT_FOUND : by_name ? by_name[i] : next++;
    if (strict && !belongs && by_name && by_name[i] != NOT_FOUND)
      fail_as(s, "ValueError", "%s: expected the name of %s, got '%.200s'", name,
              role == ARGUMENTS ? "an argument" : "an auxiliary state", input_name(graph, i));
  }
  return s->failed ? NULL : positions;
}

static GradRequest parse_request(Scope *s, const char *word) {
  int request = find_word("null,write,inplace,add", word);
  if (request < 0) fail_as(s, "ValueError", "grad_req: expected 'null', 'write' or 'add', got '%.100s'", word);
  return (GradRequest)MAX(request, GRAD_NULL);
}

const GradRequest *arg_requests(Scope *s, const SymbolGraph *graph, Named list, bool strict) {
  const char *const *words = list.values;
  if (!words) list = (Named){0};
  bool is_one_for_all = words && !list.names && list.count == 0;
  arg_strings(s, is_one_for_all ? 1 : list.count, words, "grad_req");
  const int *positions = arg_positions_for(s, graph, ARGUMENTS, list, "grad_req", strict);
  GradRequest *requests = positions ? ZEROED_SCRATCH(s, GradRequest, input_count(graph)) : NULL;
  for (int i = 0; requests && words && i < input_count(graph); i++) {
    int position = is_one_for_all && role_of(graph, i) == ARGUMENTS ? 0 : positions[i];
    if (position != NOT_FOUND) requests[i] = parse_request(s, words[position]);
  }
  return requests;
}

const bool *arg_shared_names(Scope *s, const SymbolGraph *graph, Named list) {
  const int *positions = arg_positions(s, graph, list, "shared_arg_name_list", false);
  bool *shared = positions ? SCRATCH(s, bool, input_count(graph)) : NULL;
  for (int i = 0; shared && i < input_count(graph); i++) shared[i] = positions[i] != NOT_FOUND;
  return shared;
}

NDArrayHandle *ret_bound_arrays(Scope *s, const Executor *executor) {
  if (s->failed) return NULL;
  const SymbolGraph *graph = executor->cache->graph;
  int num_args = (int)graph->arguments.count, count = num_args + input_count(graph);
  Val *arrays = SCRATCH(s, Val, count);
  if (!arrays) return NULL;
  Val *argument = arrays, *state = arrays + num_args + num_args;
  for (int i = 0; i < input_count(graph); i++) {
    const Binding *input = &executor->inputs.items[i];
    if (role_of(graph, i) == AUXILIARY_STATES) {
      *state++ = (Val){s, input->array};
    } else {
      argument[num_args] = (Val){s, input->gradient};
      *argument++ = (Val){s, input->array};
    }
  }
  return ret_arrays(s, arrays, count);
}
