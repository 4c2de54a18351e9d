#include "autograd/summary.h"

#include "dispatch/intrinsics.h"

/* `from` was computed from `to`. */
typedef struct Link {
  int32_t from, to;
} Link;

static void skeleton_destroy(void *self) {
  Skeleton *skeleton = self;
  VECTOR_FREE(&skeleton->links);
  VECTOR_FREE(&skeleton->outputs);
  mem_free(skeleton, sizeof *skeleton);
}

static const ObjectType skeleton_type = {"a graph's skeleton", skeleton_destroy};

typedef struct {
  Scope *scope;
  const Walk *walk;
  Skeleton *skeleton;
  int32_t *first_vertex; /* per visit */
  PointerMap inputs;     /* by output_slot() */
} Builder;

/* An operator has one vertex, followed by one for each output if it has several. A summary has its own skeleton's. */
static int32_t vertex_of(const Builder *b, int32_t v, uint32_t output) {
  const Visit *visit = &b->walk->visits.items[v];
  int64_t input = pointer_map_get(&b->inputs, output_slot(visit->node, output));
  if (input != NOT_FOUND) return (int32_t)input;
  const Skeleton *inner = skeleton_of(visit);
  if (!inner) return b->first_vertex[v] + (visit->node->num_out > 1 ? 1 + (int32_t)output : 0);
  return inner->outputs.items[output] == NOT_FOUND ? NOT_FOUND : b->first_vertex[v] + inner->outputs.items[output];
}

static void add_link(const Builder *b, int32_t from, int32_t to) {
  if (to != NOT_FOUND) (void)VECTOR_PUSH(b->scope, &b->skeleton->links, (Link){from, to});
}

static void add_visit(Builder *b, int32_t v) {
  const Visit *visit = &b->walk->visits.items[v];
  const Node *node = visit->node;
  const Skeleton *inner = skeleton_of(visit);
  int32_t first = b->first_vertex[v] = b->skeleton->num_vertices;
  int32_t count = inner ? inner->num_vertices : 1 + (node->num_out > 1 ? (int32_t)node->num_out : 0);
  if (!REQUIRE(b->scope, count < INT32_MAX - first, "the graph has too many nodes")) return;
  b->skeleton->num_vertices += count;
  /* A tracked _detach is what marking a variable leaves in a trace, and that cuts the history. */
  for (uint32_t i = 0; i < node->num_in && node->op != &op_detach; i++) {
    int32_t producer = walk_producer(b->walk, visit, i);
    if (producer != NOT_FOUND)
      add_link(b, first + (inner ? (int32_t)i : 0), vertex_of(b, producer, node->slots[i].output));
  }
  for (size_t k = 0; inner && k < inner->links.count; k++)
    add_link(b, first + inner->links.items[k].from, first + inner->links.items[k].to);
  for (int32_t k = 1; !inner && k < count; k++) add_link(b, first + k, first);
}

/* Per vertex, along how many links and from how many of the chosen outputs it is reached, counted up to 2. */
static uint8_t *count_arrivals(Scope *s, const Skeleton *skeleton, const bool *chosen) {
  uint8_t *arrivals = ZEROED_SCRATCH(s, uint8_t, skeleton->num_vertices);
  if (!arrivals) return NULL;
  for (size_t k = 0; k < skeleton->outputs.count; k++) {
    int32_t vertex = skeleton->outputs.items[k];
    if (chosen[k] && vertex != NOT_FOUND) arrivals[vertex] += arrivals[vertex] < 2;
  }
  for (size_t k = skeleton->links.count; k-- > 0;) {
    Link link = skeleton->links.items[k];
    arrivals[link.to] += arrivals[link.from] && arrivals[link.to] < 2;
  }
  return arrivals;
}

static bool says_nothing(Scope *s, const Skeleton *skeleton, int num_in) {
  const uint8_t *arrivals = skeleton->outputs.count == 1 ? count_arrivals(s, skeleton, &(bool){true}) : NULL;
  return arrivals && !memchr(arrivals, 0, (size_t)num_in);
}

Skeleton *new_skeleton(Scope *s, const Walk *walk, const Val *in, int num_in, const Val *out, int num_out) {
  Builder b = {s, walk, scope_new_object(s, &skeleton_type, sizeof(Skeleton)), .inputs = {0}};
  if (!(b.first_vertex = SCRATCH(s, int32_t, walk->visits.count))) return NULL;
  b.skeleton->num_vertices = num_in;
  for (int i = 0; i < num_in; i++) pointer_map_put(s, &b.inputs, place_in_graph(in[i]), i);
  for (size_t v = 0; v < walk->visits.count && !s->failed; v++) add_visit(&b, (int32_t)v);
  for (int k = 0; k < num_out && !s->failed; k++) {
    int32_t v = is_tracked(out[k]) ? walk_find(walk, out[k].t->node) : NOT_FOUND;
    int32_t vertex = v == NOT_FOUND ? NOT_FOUND : vertex_of(&b, v, (uint32_t)out[k].t->output);
    (void)VECTOR_PUSH(s, &b.skeleton->outputs, vertex);
  }
  pointer_map_free(&b.inputs);
  return s->failed || says_nothing(s, b.skeleton, num_in) ? NULL : b.skeleton;
}

/* Per vertex, whether it follows from an input that was tracked in this call. */
static bool *find_histories(Scope *s, const Skeleton *skeleton, const Node *node) {
  bool *has_history = ZEROED_SCRATCH(s, bool, skeleton->num_vertices);
  if (!has_history) return NULL;
  for (uint32_t i = 0; i < node->num_in; i++) has_history[i] = node->slots[i].producer != NULL;
  for (size_t k = 0; k < skeleton->links.count; k++)
    has_history[skeleton->links.items[k].from] |= has_history[skeleton->links.items[k].to];
  return has_history;
}

Passage find_passage(Scope *s, const Visit *visit, const bool *starts_at_output) {
  const Node *node = visit->node;
  const Skeleton *skeleton = skeleton_of(visit);
  const uint8_t *arrivals = count_arrivals(s, skeleton, starts_at_output);
  const bool *has_history = find_histories(s, skeleton, node);
  bool *flags = SCRATCH(s, bool, node->num_in + (size_t)2 * node->num_out);
  if (!flags) return (Passage){0};
  Passage passage = {flags, flags + node->num_in, flags + node->num_in + node->num_out};
  for (uint32_t i = 0; i < node->num_in; i++) passage.reaches_input[i] = arrivals[i] > 0;
  for (uint32_t k = 0; k < node->num_out; k++) {
    int32_t vertex = skeleton->outputs.items[k];
    passage.passes_output[k] = vertex != NOT_FOUND && arrivals[vertex] > starts_at_output[k];
    passage.spares_output[k] = vertex != NOT_FOUND && arrivals[vertex] == 0 && has_history[vertex];
  }
  return passage;
}
